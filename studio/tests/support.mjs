// The real binary, a real nats-server and a real browser, each ended when its test is.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import axe from "axe-core";
import { cell, launch, link, settled } from "../tools/browser.mjs";
import { pointsman, repository, start, startStudio } from "../tools/processes.mjs";

export const SECRET = "a-secret-of-32-bytes-or-more-for-tests";
const JARGON =
  /\b(pid|digest|sha256|JSONPath|_next_filter|_exception|scopes?|tenant|JetStream|NATS|undefined|NaN)\b|\[object|\s--[a-z]/;

const browser = await launch();
after(() => browser.close());

export function scratch(t, example) {
  const folder = mkdtempSync(join(tmpdir(), "studio-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  // `make demo` leaves a package among the examples, which a fresh clone does not have.
  const filter = (path) => !path.endsWith(".wasm");
  if (example) cpSync(join(repository, "examples", example), folder, { recursive: true, filter });
  return {
    folder,
    path: (name) => join(folder, name),
    read: (name) => readFileSync(join(folder, name), "utf8"),
    write: (name, text) => writeFileSync(join(folder, name), text),
    run(line, status = 0) {
      const ran = spawnSync(pointsman, line.split(" "), { cwd: folder, encoding: "utf8" });
      assert.equal(ran.status, status, ran.stdout + ran.stderr);
      return ran.stdout.trim();
    },
  };
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await new Promise((listening) => server.on("listening", listening));
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
}

/** A browser of one person's own. Its test fails if the page throws, breaks its policy, or asks another machine. */
export async function visit(t, address, device = { viewport: { width: 1280, height: 800 } }) {
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({ ...device, permissions });
  const faults = [];
  context.setDefaultTimeout(Number(process.env.PATIENCE ?? 90) * 1000);
  // A screen that throws is replaced by a message, and its error is then only logged.
  context.on("console", (line) => /^(Type|Range|Reference)Error/.test(line.text()) && faults.push(line.text()));
  context.on("weberror", (event) => faults.push(event.error().stack));
  context.on(
    "console",
    (line) =>
      /Content Security Policy/.test(line.text()) &&
      !/frame-ancestors/.test(line.text()) &&
      faults.push(line.text(), line.location()),
  );
  context.on(
    "request",
    (request) => /^(http:\/\/127\.0\.0\.1:|blob:)/.test(request.url()) || faults.push(request.url()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(address);
  return page;
}

/** `pointsman studio` on a folder, and a browser that has opened one of its files. */
export async function onFolder(t, files, name) {
  const studio = await startStudio(files.folder);
  t.after(studio.stop);
  const page = await visit(t, studio.address);
  if (name) await link(page, name).click();
  await settled(page);
  return { studio, page };
}

export async function onTable(t, text) {
  const files = scratch(t);
  files.write("rule.csv", text);
  return { files, ...(await onFolder(t, files, "rule.csv")) };
}

/** A server and a host, whose tenant `acme` needs a second person for each release. */
export async function site(t, flags = [], terms = "") {
  const files = scratch(t, "expenses");
  const program = execFileSync(`${repository}/scripts/find-nats-server`, { encoding: "utf8" }).trim();
  const server = await start(
    program,
    ["-a", "127.0.0.1", "-p", "-1", "-js", "-sd", files.path("store")],
    /client connections on (\S+)/,
  );
  files.write("tenants.toml", `version = 1\n[tenants.acme]\nreview = true\n${terms}\n[tenants.globex]\n`);
  const own = { files, server, origin: `http://127.0.0.1:${await freePort()}` };
  const more = typeof flags === "function" ? await flags(own.origin) : flags;
  const settings = [
    "--nats",
    `nats://${server.found[1]}`,
    "--jwt-secret",
    SECRET,
    "--tenants",
    files.path("tenants.toml"),
  ];
  own.startHost = async () => {
    own.host = await start(pointsman, ["serve", "--http", own.origin.slice(7), ...settings, ...more], /^ready/);
  };
  await own.startHost();
  t.after(() => Promise.all([own.host.stop(), server.stop()]));
  own.token = (who, roles, rest = "--tenant acme") =>
    files.run(`token --jwt-secret ${SECRET} --sub ${who} --role ${roles} ${rest}`);
  own.address = (...grant) => `${own.origin}/studio/#token=${own.token(...grant)}`;
  own.as = (who, line) => files.run(`${line} --url ${own.origin} --bearer ${own.token(who, "view,edit,release")}`);
  own.release = (file, version) => {
    own.as("colleague", `push ${file} --name acme.policy --version ${version} --hold`);
    own.as("reviewer", `release acme.policy@${version}`);
  };
  const caller = own.token("application", "call");
  own.decide = async (scope, reference) => {
    const headers = { authorization: `Bearer ${caller}`, ...(reference && { "pointsman-ref": reference }) };
    const body = JSON.stringify({ scope, want: "value" });
    return (await (await fetch(`${own.origin}/v1/rules/acme.policy`, { method: "POST", headers, body })).json()).value;
  };
  own.ask = async (token, route, request = {}) => {
    const headers = { authorization: `Bearer ${token}`, ...request.headers };
    return (await fetch(`${own.origin}/v1/${route}`, { ...request, headers })).json();
  };
  own.submit = async (flow, context, reference) => {
    const request = {
      method: "POST",
      body: JSON.stringify(context),
      headers: reference && { "pointsman-ref": reference },
    };
    const { pid, error } = await own.ask(caller, `flows/${flow}/runs`, request);
    assert.equal(error, undefined);
    return pid;
  };
  own.until = async (pid, status) => {
    for (let tries = 0; ; tries += 1) {
      const run = await own.ask(caller, `runs/${pid}`);
      if (run.status === status) return run;
      assert.ok(tries < 1200, JSON.stringify(run));
      await new Promise((later) => setTimeout(later, 50));
    }
  };
  return own;
}

export const PHONE = { viewport: { width: 375, height: 720 }, hasTouch: true, isMobile: true };

export const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

export async function textsOf(page, names) {
  await settled(page);
  return Promise.all(names.split(" ").map((name) => cell(page, name).innerText()));
}

/** The page warns her against leaving while a draft is being stored. She would heed that, but Playwright does not. */
export async function reload(page) {
  await page.waitForFunction(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
  await page.reload();
}

export async function paste(page, text) {
  await page.evaluate((own) => navigator.clipboard.writeText(own), text);
  await page.keyboard.press("Control+v");
}

/** Holds a screen to axe in both themes, and to her words. With `PICTURES` set to a folder, it leaves pictures there. */
export async function inspect(page, name) {
  await settled(page);
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await page.waitForFunction((own) => document.documentElement.style.colorScheme === own, colorScheme);
    await page.evaluate(() => Promise.all(document.getAnimations().map((own) => own.finished.catch(() => {}))));
    if (process.env.PICTURES) await page.screenshot({ path: join(process.env.PICTURES, `${name}-${colorScheme}.png`) });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    assert.deepEqual(found, [], `${name}, ${colorScheme}`);
  }
  assert.doesNotMatch(await page.locator("body").innerText(), JARGON);
}
