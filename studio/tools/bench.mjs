// The browser's part of the benchmark `studio`. It prints each figure by its name, in seconds or bytes.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { build } from "esbuild";
import { cell, launch, settled } from "./browser.mjs";

const [address, cellsFile, peers] = process.argv.slice(2);
const ROUNDS = 5;
const BETWEEN_KEYS = 60;
const cells = readFileSync(cellsFile, "utf8");
const pasted = JSON.parse(cells)
  .slice(1)
  .map((row) => ["pasted", ...row.slice(1)].join("\t"))
  .join("\n");

const [script] = (
  await build({
    entryPoints: [`${peers}/bare-grid.js`],
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
    logLevel: "error",
  })
).outputFiles;
const pages = { "/cells.json": ["application/json", cells], "/grid.js": ["text/javascript", script.text] };
const server = createServer(({ url }, response) => {
  const [kind, body] = pages[url] ?? ["text/html", '<!doctype html><script type="module" src="grid.js"></script>'];
  response.writeHead(200, { "content-type": kind }).end(body);
}).listen(0, "127.0.0.1");
await new Promise((listening) => server.on("listening", listening));
const bare = `http://127.0.0.1:${server.address().port}/`;

const browser = await launch();
const figures = {};

/** A browser with an empty cache and no draft. `window.shown` times from the last key, or else from the page's start. */
async function measure(name, work) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await context.addInitScript((token) => {
    sessionStorage.setItem("pointsman.token", token);
    let start = 0;
    addEventListener(
      "keydown",
      ({ timeStamp }) => {
        start = timeStamp;
      },
      true,
    );
    window.shown = (selector, text) =>
      new Promise((done) => {
        const look = () => {
          const isThere = [...document.querySelectorAll(selector)].some((own) => own.textContent.includes(text));
          // A task that is queued in a frame runs once that frame has been drawn.
          if (isThere) setTimeout(() => done((performance.now() - start) / 1000));
          else requestAnimationFrame(look);
        };
        requestAnimationFrame(look);
      });
  }, address.split("=")[1]);
  const page = await context.newPage();
  figures[name] = Math.min(figures[name] ?? Number.POSITIVE_INFINITY, await work(page));
  await settled(page);
  await context.close();
}

const shown = (page, selector, text) => page.evaluate((own) => window.shown(...own), [selector, text]);
const ruleAt = (file) => address.replace(/#.*/, `#id=${file}`);

async function open(page, url) {
  await page.goto(url, { waitUntil: "commit" });
  return shown(page, '[role="gridcell"]', "[0..5)");
}

async function ready(page, file, name) {
  await open(page, ruleAt(file));
  await settled(page);
  // The fields are asked for a moment after the table opens.
  await page.waitForTimeout(2_000);
  await cell(page, name).click();
}

async function after(page, key, selector, text) {
  const [seconds] = await Promise.all([shown(page, selector, text), page.keyboard.press(key)]);
  return seconds;
}

async function paste(page) {
  await page.evaluate((text) => navigator.clipboard.writeText(text), pasted);
  return after(page, "Control+v", '[role="gridcell"]', "pasted");
}

/** All the page's work while she types eight rates, with keeping the draft and taking the server's answers, for each key. */
async function keystroke(page, file) {
  await ready(page, file, "H2");
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const worked = async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const [before, keys] = [await worked(), "12.75\n".repeat(8)];
  await page.keyboard.type(keys, { delay: BETWEEN_KEYS });
  const seconds = (await worked()) - before;
  if ((await cell(page, "H9").innerText()) !== "12.75") throw new Error("a key was lost");
  return seconds / keys.length;
}

for (let round = 0; round < ROUNDS; round += 1) {
  await measure("open bare", (page) => open(page, bare));
  await measure("paste bare", async (page) => {
    await page.goto(`${bare}?empty`);
    await page.locator('[role="gridcell"][data-rgrow="0"][data-rgcol="0"]').click();
    return paste(page);
  });
  for (const kind of ["csv", "xlsx"]) {
    await measure(`open ${kind}`, (page) => open(page, ruleAt(`large.${kind}`)));
    await measure(`paste ${kind}`, (page) => ready(page, `small.${kind}`, "A2").then(() => paste(page)));
    for (const size of ["small", "large"])
      await measure(`key ${size} ${kind}`, (page) => keystroke(page, `${size}.${kind}`));
    await measure(`findings ${kind}`, async (page) => {
      // Row 3 becomes the same as row 2, which only the whole proof can find.
      await ready(page, `large.${kind}`, "F3");
      await page.keyboard.type("[0..60)");
      return after(page, "Enter", ".findings strong", "This row never decides");
    });
  }
}
await measure("first screen", async (page) => {
  await page.goto(address);
  await settled(page);
  return page.evaluate(() => performance.getEntries().reduce((sum, entry) => sum + (entry.encodedBodySize ?? 0), 0));
});
await browser.close();
server.close();
console.log(JSON.stringify(figures));
