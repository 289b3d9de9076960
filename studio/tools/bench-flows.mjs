// The browser's part of the benchmark `following`. It prints each figure by its name, in seconds.

import { button, launch, section, settled, step } from "./browser.mjs";

const [part, ...addresses] = process.argv.slice(2);
const ROUNDS = 11;
const MOVES = 60;
const HERS = 25;
const SIZES = ["small", "large"];

const browser = await launch();
const figures = {};
const note = (name, seconds) => {
  figures[name] = Math.min(figures[name] ?? Number.POSITIVE_INFINITY, seconds);
};

async function open(address) {
  const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
  await page.goto(address);
  await settled(page);
  return page;
}

/** The page's own work for each move, and for the whole drag up to the frame after its drop. A move waits for its frame. */
async function drag(page, session) {
  const worked = async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const frame = () => page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
  const { x, y, width } = await step(page, "Step 6").boundingBox();
  await page.mouse.move(x + width / 2, y + 3);
  const before = await worked();
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + 8, y + 3);
  await frame();
  const lifted = await worked();
  for (let move = 1; move <= MOVES; move += 1) await page.mouse.move(x + width / 2 + 8 + move / 2, y + 3 + move / 2);
  await frame();
  const moved = await worked();
  await page.mouse.up();
  await frame();
  const dropped = await worked();
  if ((await step(page, "Step 6").boundingBox()).x === x) throw new Error("the step has not moved");
  return { move: (moved - lifted) / MOVES, whole: dropped - before };
}

async function canvas(size) {
  const page = await open(addresses[0]);
  await page.goto(addresses[0].replace(/#.*/, `#id=${size}.json`));
  await step(page, "Step 6").getByRole("button").click();
  await settled(page);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const { move, whole } = await drag(page, session);
  note(`move ${size}`, move);
  note(`drag ${size}`, whole);
  await button(page, "Show all of it").click();
  await settled(page);
  note(`overview ${size}`, (await drag(page, session)).move);
  await page.context().close();
}

async function ask(address, route) {
  const [origin, token] = address.split("/studio/#token=");
  const reply = await fetch(`${origin}/v1/${route}`, { headers: { authorization: `Bearer ${token}` } });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function findAll(address) {
  let [count, after] = [0, ""];
  do {
    const { approvals, next } = await ask(address, `approvals?after=${after}`);
    [count, after] = [count + approvals.length, next];
  } while (after);
  if (count !== HERS) throw new Error(`${count} approvals were found`);
}

/** From her click to the frame that has the whole page. */
async function firstPage(page, name, selector, count) {
  const seconds = await section(page, name).evaluate(
    (link, [rows, wanted]) =>
      new Promise((done) => {
        const start = performance.now();
        const look = () =>
          document.querySelectorAll(rows).length === wanted
            ? setTimeout(() => done((performance.now() - start) / 1000))
            : requestAnimationFrame(look);
        link.click();
        look();
      }),
    [selector, count],
  );
  await section(page, "Rules").click();
  await settled(page);
  return seconds;
}

async function pages(size, address) {
  const page = await open(address);
  note(`runs ${size}`, await firstPage(page, "Runs", ".listing a[href*='run=']", 25));
  note(`approvals ${size}`, await firstPage(page, "Approvals", ".approval", 20));
  await page.context().close();
  for (const route of ["activity", "approvals"]) {
    const start = performance.now();
    await ask(address, route);
    note(`${route} request ${size}`, (performance.now() - start) / 1000);
  }
}

if (part !== "canvas") for (const address of addresses) await findAll(address);
for (let round = 0; round < ROUNDS && part !== "all"; round += 1) {
  for (const [place, size] of SIZES.entries()) await (part === "canvas" ? canvas(size) : pages(size, addresses[place]));
}
await browser.close();
console.log(JSON.stringify(figures));
