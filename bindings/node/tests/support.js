// These tests run on the installed package, outside the checkout: see scripts/test-bindings.

const { execFileSync } = require("node:child_process");
const { mkdtempSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");

const repository = (path) => join(process.env.POINTSMAN_REPOSITORY, path);

/** A folder that `pointsman init` made, which goes when the test ends. */
function starter(context) {
  const folder = mkdtempSync(join(tmpdir(), "pointsman-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const path = (name) => join(folder, name);
  const command = (line) =>
    execFileSync(process.env.POINTSMAN, line.split(" "), { cwd: folder, encoding: "utf8", stdio: "pipe" }).trim();
  const write = (name, text) => {
    writeFileSync(path(name), text);
    return path(name);
  };
  command("init");
  return { path, command, write, writeFlow: (...nodes) => write("own.json", JSON.stringify({ nodes })) };
}

module.exports = { repository, starter };
