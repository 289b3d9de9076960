// The canvas: what can be drawn on it, and what it leaves as it was.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  addStep,
  button,
  chooseFile,
  confirm,
  fillIn,
  join,
  link,
  section,
  settled,
  step,
  tab,
} from "../tools/browser.mjs";
import { pointsman, repository, start } from "../tools/processes.mjs";
import { generated } from "./canvases.mjs";
import { inspect, onFolder, reload, scratch, sees, site, visit } from "./support.mjs";

const panel = (page) => page.getByRole("complementary", { name: "This step" });
const choose = (page, title) => step(page, title).getByRole("button").click();
const routes = async (page, title) => {
  await settled(page);
  return step(page, title).locator("div.outlet").allInnerTexts();
};

async function save(page) {
  await button(page, "Save").click();
  await sees(page, /^Saved$/);
}

async function newFlow(page, name) {
  await confirm(page, /^Draw a flow/, { Name: name });
  await step(page, "Start").waitFor();
}

/** Moves a step by a key, which writes the file anew and changes nothing that runs. */
async function nudgeAndSave(page, title) {
  await step(page, title).getByRole("button").press("Enter");
  await page.keyboard.press("ArrowDown");
  await save(page);
}

const visited = (files, line) =>
  files.run(`${line} --events events.jsonl`) &&
  files
    .read("events.jsonl")
    .trim()
    .split("\n")
    .map(JSON.parse)
    .filter(({ kind }) => kind === "node.enter")
    .map(({ detail }) => detail.title);

test("a canvas that is opened and saved compiles to the same flow, and keeps all that the studio does not know", async (t) => {
  const files = scratch(t);
  const seeds = Array.from({ length: Number(process.env.CANVASES ?? 12) }, (_, place) => place + 1);
  for (const seed of seeds) files.write(`c${seed}.json`, generated(seed));
  const { page } = await onFolder(t, files);
  // Numbers are compared as they are spelt.
  const quoted = (token) => (token.startsWith('"') ? token : `"number ${token}"`);
  const withoutPlaces = (text) =>
    JSON.parse(text.replace("\uFEFF", "").replace(/"(\\.|[^"\\])*"|-?\d[\d.e]*/g, quoted), (key, value) =>
      key === "position" ? undefined : value,
    );
  for (const name of seeds.map((seed) => `c${seed}.json`)) {
    const [text, compiled] = [files.read(name), files.run(`compile ${name}`)];
    await link(page, name).click();
    await step(page, "Unfinished").waitFor();
    const lists = withoutPlaces(text).view_flow ?? withoutPlaces(text);
    assert.equal(await page.locator(".box").count(), lists.nodes.length);
    assert.equal(await page.locator("[data-arrow] .reach:not([d=''])").count(), lists.edges.length);
    assert.ok(await button(page, "Save").isDisabled());
    await nudgeAndSave(page, "First");
    assert.notEqual(files.read(name), text);
    assert.deepEqual(withoutPlaces(files.read(name)), withoutPlaces(text), name);
    assert.equal(files.run(`compile ${name}`), compiled, name);
    await link(page, "All rules").click();
  }
});

test("a broken or unknown step is shown with its finding, and so is an arrow that leads to none", async (t) => {
  const files = scratch(t);
  const nodes = [
    { id: "s", type: "startNode", data: { title: "Start" } },
    { id: "x", type: "llm_v9", data: { title: "<img src=x>", prompt: "kept" } },
    { id: "g", type: "op_gt", data: { title: "Large?", field: "total", value: "1,5" } },
  ];
  const edges = [
    ["s", "x"],
    ["x", "g", "done"],
    ["g", "gone", "true"],
    ["g", "x", "maybe"],
  ];
  files.write(
    "odd.json",
    JSON.stringify({
      nodes,
      edges: edges.map(([source, target, sourceHandle], id) => ({ id, source, target, sourceHandle })),
    }),
  );
  files.write(
    "typo.json",
    JSON.stringify({
      nodes: [
        { uuid: "a", type: "voidNodeType", next: [{ nodeId: "b", tag: ["x"] }] },
        { uuid: "b", type: "fooNodeType" },
      ],
    }),
  );
  const { page } = await onFolder(t, files, "odd.json");
  await sees(page, "This server does not know steps of the kind llm_v9");
  assert.match(await step(page, "gone").innerText(), /There is no such step/);
  assert.deepEqual(await routes(page, "Large?"), ["yes", "no", "maybe"]);
  await inspect(page, "canvas-broken");
  await choose(page, "<img src=x>");
  assert.match(await panel(page).getByLabel("All of it").inputValue(), /"prompt": "kept"/);
  await nudgeAndSave(page, "Start");
  const saved = JSON.parse(files.read("odd.json"));
  assert.deepEqual([saved.nodes.map(({ data }) => data), saved.edges.length], [nodes.map(({ data }) => data), 4]);

  // A drawing of this would lose its misspelt tag, and make that arrow the else.
  await link(page, "All rules").click();
  await link(page, "typo.json").click();
  await sees(page, "a drawing cannot say all that it does");
  await step(page, "b").waitFor();
  assert.equal(await button(page, "Tidy up").count(), 0);
});

test("a flow that was written as text opens laid out, and runs and passes its tests as before once it is a drawing", async (t) => {
  for (const [example, title] of [
    ["expenses", "Paid"],
    ["approval", undefined],
    ["orders", undefined],
  ]) {
    const files = scratch(t, example);
    if (example === "orders") files.run("build shipping.js -o shipping.wasm");
    const before = files.run("graph flow.json");
    const { page } = await onFolder(t, files, "flow.json");
    const boxes = await page
      .locator(".box")
      .evaluateAll((all) => all.map((own) => own.getBoundingClientRect().toJSON()));
    const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    assert.ok(boxes.length >= 5 && !boxes.some((own) => boxes.some((other) => overlap(own, other))));
    await inspect(page, `canvas-${example}`);
    await nudgeAndSave(page, title ?? (await page.locator(".box strong").first().innerText()));
    assert.ok("edges" in JSON.parse(files.read("flow.json")));
    assert.equal(files.run("graph flow.json"), before);
    files.run("test flow.test.yaml");
  }
});

test("comparisons are filled in, copied, pasted, deleted and undone, and a route that is renamed keeps its arrow", async (t) => {
  const files = scratch(t);
  const { page } = await onFolder(t, files);
  await newFlow(page, "orders");
  await addStep(page, "Greater than", { Name: "Large?", Fact: "total", Value: "1,500" });
  await sees(page, "with no unit and no mark for thousands");
  await fillIn(page, { Value: "1500" });
  await addStep(page, "Switch", { Fact: "country" });
  await button(page, "Add a case").click();
  await fillIn(page, { "If it is": "DE", "Take the route": "home" });
  await page.keyboard.press("Tab");
  assert.deepEqual(await routes(page, "Switch"), ["anything else", "home"]);
  await button(page, "End").dragTo(page.getByRole("region", { name: "Canvas" }), {
    targetPosition: { x: 400, y: 520 },
  });
  await fillIn(page, { Name: "Ship" });
  await addStep(page, "End", { Name: "Review" });
  await button(page, "Show all of it").click();
  for (const arrow of ["Start  Large?", "Large? yes Review", "Large? no Switch", "Switch home Ship"])
    await join(page, ...arrow.split(" "));
  await sees(page, "The route anything else leads nowhere");
  await fillIn(page, { "Anything else": "Review", "Take the route": "domestic" });
  await page.keyboard.press("Tab");
  await step(page, "Switch").getByText("domestic").waitFor();
  await inspect(page, "canvas-switch");
  await save(page);
  const route = (context) => {
    files.write("case.txt", JSON.stringify(context));
    return visited(files, "run orders.flow.json --context case.txt").at(-1);
  };
  assert.deepEqual([{ total: 1501 }, { total: 1500, country: "DE" }, { total: 2, country: "FR" }].map(route), [
    "Review",
    "Ship",
    "Review",
  ]);

  const [saved, count] = [files.read("orders.flow.json"), (selector) => page.locator(selector).count()];
  await choose(page, "Large?");
  await step(page, "Switch")
    .getByRole("button")
    .click({ modifiers: ["Shift"] });
  await page.keyboard.press("Control+c");
  await page.keyboard.press("Control+v");
  assert.deepEqual([await count(".box"), await count("[data-arrow]")], [7, 6]);
  await page.keyboard.press("Control+a");
  await page.keyboard.press("Delete");
  assert.equal(await count(".box"), 0);
  await page.keyboard.press("Control+z");
  await page.keyboard.press("Control+z");
  await sees(page, /^Saved$/);
  await button(page, "Redo").click();
  assert.equal(await count(".box"), 7);
  await reload(page);
  await settled(page);
  assert.deepEqual([await count(".box"), files.read("orders.flow.json")], [7, saved]);
});

test("a step is moved by the pointer with its arrows, and a copied approval gets an answer of its own", async (t) => {
  const files = scratch(t);
  const { page } = await onFolder(t, files);
  await newFlow(page, "twice");
  await addStep(page, "Approval", { Name: "First", "Wait at most": "3 days" });
  assert.deepEqual(await routes(page, "First"), ["approve", "reject", "no answer in time"]);
  await join(page, "Start", "", "First");
  const [arrow, { x, y }] = [page.locator("[data-arrow] .reach"), await step(page, "First").boundingBox()];
  const before = await arrow.getAttribute("d");
  await page.mouse.move(x + 90, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + 90, y + 116, { steps: 4 });
  await page.mouse.up();
  assert.equal((await step(page, "First").boundingBox()).y, y + 96);
  assert.notEqual(await arrow.getAttribute("d"), before);
  await button(page, "Duplicate").click();
  await save(page);
  const signals = JSON.parse(files.read("twice.flow.json"))
    .nodes.slice(1)
    .map(({ data }) => data.signal);
  assert.equal(new Set(signals).size, 2);
});

test("a package that is dropped on the palette becomes a step with its fields and ports, and one that is none is refused", async (t) => {
  const [files, elsewhere] = [scratch(t), scratch(t)];
  elsewhere.write("risk.js", "while (input.spin) {}\n[input.total > data.limit ? 'risky' : 'safe'].map(String)");
  elsewhere.run("build risk.js --tags risky,safe --field limit:number=100 -o risk.wasm");
  const { page } = await onFolder(t, files);
  await newFlow(page, "risks");
  await chooseFile(page, "Add a packaged rule", {
    name: "junk.wasm",
    mimeType: "application/wasm",
    buffer: Buffer.from("no component"),
  });
  await page.getByRole("alert").waitFor();
  const dataTransfer = await page.evaluateHandle(
    (base64) => {
      const own = new DataTransfer();
      own.items.add(new File([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], "risk.wasm"));
      return own;
    },
    readFileSync(elsewhere.path("risk.wasm"), "base64"),
  );
  await page.getByRole("complementary", { name: "Steps to add" }).dispatchEvent("drop", { dataTransfer });
  await addStep(page, "risk", { Limit: "500" });
  assert.deepEqual(await routes(page, "risk"), ["risky", "safe"]);
  for (const Name of ["Hold", "Ship"]) await addStep(page, "End", { Name });
  for (const arrow of ["Start  risk", "risk risky Hold", "risk safe Ship"]) await join(page, ...arrow.split(" "));
  await inspect(page, "canvas-package");
  await save(page);
  files.write("case.txt", '{"total": 400}');
  assert.deepEqual(visited(files, "run risks.flow.json --context case.txt"), ["risk", "Ship"]);

  // Nobody has vouched for it, so it runs under the limits.
  await tab(page, "Try").click();
  await fillIn(page, { Spin: "true", Total: "1" });
  await sees(page, "This step failed");
});

test("a folder's flow uses the operator's entries, its tables, a service, a join and another flow", async (t) => {
  const files = scratch(t, "expenses");
  mkdirSync(files.path("palette"));
  writeFileSync(
    files.path("palette/vip.yaml"),
    "title: Is a VIP?\nfields: [{name: names, type: array, title: Names}]\nports: [vip, other]\nlang: js\nsource: 'data.names.includes(input.who) ? `vip` : `other`'",
  );
  files.write("services.txt", '{"ledger": "svc.ledger.{BOOK}"}');
  const flags = ["--palette", files.path("palette"), "--services", files.path("services.txt")];
  const studio = await start(pointsman, ["studio", files.folder, "--http", "0", ...flags], /^http.*/);
  t.after(studio.stop);
  const page = await visit(t, studio.found[0]);
  await newFlow(page, "outer");
  await addStep(page, "Is a VIP?");
  await button(page, "Add an item").click();
  await fillIn(page, { "Names 1": "kim" });
  await addStep(page, "ledger", { Value: "main" });
  for (const answer of ["booked", "locked"]) {
    await panel(page).getByLabel("The answers that it gives").fill(answer);
    await page.keyboard.press("Enter");
  }
  await inspect(page, "canvas-service");
  await addStep(page, "Another flow", { Flow: "flow.json", "Begin at": "Expenses policy", "Come back after": "Paid" });
  await addStep(page, "Wait for all");
  await addStep(page, "End", { Name: "Done" });
  const wiring = {
    Start: { Then: "Is a VIP?" },
    "Is a VIP?": { Vip: "ledger", Other: "Done" },
    ledger: { Booked: "Wait for all", Locked: "Done" },
    "Another flow": { Then: "Wait for all" },
    "Wait for all": { Then: "Done" },
  };
  for (const [title, targets] of Object.entries(wiring)) {
    await step(page, title).getByRole("button").press("Enter");
    await fillIn(panel(page), targets);
  }
  await step(page, "Another flow").getByRole("button").press("Enter");
  await fillIn(panel(page), { "Come back after": "Never come back" });
  await sees(page, "No case comes back to take this step's arrows");
  await fillIn(panel(page), { "Come back after": "Paid" });
  await step(page, "Is a VIP?").getByRole("button").press("Enter");
  await panel(page).getByText("More routes").click();
  await fillIn(panel(page), { "Vip, also": "Another flow" });
  await button(page, "Tidy up").click();

  await tab(page, "Try").click();
  await button(page, "Paste JSON").click();
  await page
    .getByLabel("Its facts, as JSON")
    .fill('{"who": "kim", "kind": "hotel", "amount": 9000, "receipt": true, "claims_this_month": 1}');
  await button(page, "Booked").click();
  await sees(page, "The case has come to The CFO decides");
  await button(page, "Approve").click();
  await sees(page, "The case has reached its end");
  assert.match((await page.locator(".steps h3").allInnerTexts()).join(), /Paid,Wait for all,Done$/);
  await button(page, "Keep as a test").click();
  await sees(page, "The test passes");
  await inspect(page, "try-flow-call");
  await save(page);
  files.run(`test outer.flow.test.yaml ${flags.join(" ")}`);
  const ledger = JSON.parse(files.run(`compile outer.flow.json ${flags.join(" ")}`)).nodes.find(
    ({ title }) => title === "ledger",
  );
  assert.deepEqual([ledger.extrinsic.subject, ledger.meta.must_route], ["svc.ledger.main", true]);
});

test("in a folder, a step opens its table, a test follows a changed route, and records are runs", async (t) => {
  const files = scratch(t, "expenses");
  files.write(
    "large.txt",
    '{"claim": "E-17", "kind": "hotel", "amount": 9000, "receipt": true, "claims_this_month": 1}',
  );
  files.write("mocks.txt", '{"services": {"pointsman.wait.cfo": {"tags": ["approve"]}}}');
  files.run("run flow.json --context dinner.json --record runs.jsonl");
  files.run("run flow.json --context large.txt --mock mocks.txt --record runs.jsonl");
  const { page } = await onFolder(t, files, "flow.json");
  await choose(page, "Expenses policy");
  await link(page, "Open the rule").click();
  await page.getByRole("grid").waitFor();
  await page.goBack();
  await choose(page, "The CFO decides");
  await fillIn(page, { Approve: "Rejected" });
  await tab(page, "Review").click();
  await sees(page, "Of 2 past cases, 1 would take another route");
  await sees(page, "1 of 3 tests fails");
  assert.match(await page.locator("#tests").innerText(), /Goes through\s+Paid\s+Rejected/);
  await inspect(page, "review-flow-folder");
  await button(page, "The new answer is right").click();
  await sees(page, "All 3 tests pass");
  await save(page);
  assert.match(files.read("flow.test.yaml"), /after: 3h }\n {4}visited: \["policy","cfo","rejected"\]\n/);

  files.write("more.jsonl", `${files.read("runs.jsonl").split("\n")[0]}\n`.repeat(201).concat("{oops\n"));
  await section(page, "Runs").click();
  await sees(page, /In more.jsonl, 1 line could not be read as a run. See line 202/);
  await sees(page, "These are the last 200 of 201 runs in more.jsonl");
  await page.getByLabel("A value in the case").fill("E-17");
  await page.waitForFunction(() => document.querySelectorAll("tbody tr").length === 1);
  await inspect(page, "runs-folder");
  await page.locator("tbody a").click();
  await sees(page, "Row 4 of Route");
  assert.match(await step(page, "Paid").getAttribute("class"), /info/);
  await confirm(page, "Make it a test");
  await sees(page, "1 of 4 tests fails");
  await section(page, "Approvals").click();
  await sees(page, "Nothing waits in a folder");
  await inspect(page, "approvals-folder");
});

test("a plugin on the makers' SDK gives the canvas its form and its ports, and gets what was filled in", async (t) => {
  const acme = await site(t, [], 'allow-subject = ["inflow.cpu.stock.reserve"]');
  const nats = acme.server.found[1];
  const plugin = await start(
    `${repository}/.tools/venv/bin/python`,
    [`${repository}/tests/peers/form_plugin.py`, nats],
    /^ready/,
  );
  t.after(plugin.stop);
  const page = await visit(t, acme.address("editor", "view,edit"));
  await newFlow(page, "orders");
  await addStep(page, "Reserve stock", { "Article <b>number</b>": "007", "How many": "12", Warehouse: "south" });
  assert.equal(await button(page, "Wipe the stock").count(), 0);
  assert.equal(await page.getByLabel("Why it is urgent").count(), 0);
  await fillIn(page, { Urgent: "Yes", "Why it is urgent": "A fair" });
  await inspect(page, "canvas-plugin");
  for (const Name of ["Ship", "Refund"]) await addStep(page, "End", { Name });
  await join(page, "Start", "", "Reserve stock");
  await join(page, "Reserve stock", "In stock", "Ship");
  await sees(page, "leads nowhere");
  await join(page, "Reserve stock", "Sold out", "Refund");
  await tab(page, "Review").click();
  await page.getByLabel("What did you change, and why?").fill("New");
  await button(page, "Ask for a review").click();
  await sees(page, "Sent as version 1");
  acme.as("reviewer", "release acme.orders@1");
  const pid = await acme.submit("acme.orders", {});
  const asked = { sku: "007", quantity: 12, store: "south", urgent: true, reason: "A fair" };
  assert.deepEqual((await acme.until(pid, "completed")).context, { reserve: { asked } });
  assert.equal((await acme.ask(acme.token("auditor", "view"), `history/${pid}`)).steps.at(-1).title, "Refund");
  const stranger = acme.token("owner", "edit", "--tenant globex");
  assert.equal((await acme.ask(stranger, "plugins/stock")).error.kind, "forbidden");

  // In a folder she names the plugin, as no list does.
  const studio = await start(
    pointsman,
    ["studio", scratch(t).folder, "--http", "0", "--nats", `nats://${nats}`],
    /^http.*/,
  );
  t.after(studio.stop);
  const local = await visit(t, studio.found[0]);
  await newFlow(local, "orders");
  await local.getByLabel("Find a plugin by its name").fill("stock");
  await local.keyboard.press("Enter");
  await addStep(local, "Reserve stock", { "How many": "2" });
  assert.deepEqual(await routes(local, "Reserve stock"), ["In stock", "Sold out"]);
});
