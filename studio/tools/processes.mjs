// Starts the programs that the studio's tests and tools need, each on a free port of the loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const pointsman = resolve(repository, process.env.POINTSMAN ?? "target/debug/pointsman");

const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** Resolves once a line of the program's output matches, with that match, all of its output so far, and a way to end it. */
export function start(program, parameters, pattern, options = {}) {
  const child = spawn(program, parameters, { stdio: ["ignore", "pipe", "pipe"], ...options });
  const lines = [];
  running.add(child);
  const stop = async (signal) => {
    if (running.delete(child) && child.kill(typeof signal === "string" ? signal : "SIGKILL")) await once(child, "exit");
  };
  return new Promise((started, failed) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        lines.push(line);
        const found = line.match(pattern);
        if (found) started({ found, lines, stop });
      });
    }
    child.on("error", failed);
    child.on("close", () => {
      running.delete(child);
      failed(new Error(`${program} has ended:\n${lines.join("\n")}`));
    });
  });
}

export async function startStudio(folder, port = 0) {
  const { found, ...studio } = await start(
    pointsman,
    ["studio", folder, "--http", `${port}`],
    /^(.+)\/studio\/#token=(.+)/,
  );
  return { ...studio, address: found[0], origin: found[1], token: found[2] };
}
