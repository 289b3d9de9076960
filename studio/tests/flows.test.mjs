// A flow on a host, from the first step that is drawn to the question of why a claim went where it did.

import assert from "node:assert/strict";
import { test } from "node:test";
import { addStep, button, confirm, fillIn, join, link, section, settled, step, tab } from "../tools/browser.mjs";
import { inspect, PHONE, sees, site, visit } from "./support.mjs";

const LARGE = { kind: "hotel", amount: 9000, receipt: true, claims_this_month: 1 };
const DOUBTFUL = { kind: "travel", amount: 640, receipt: false, claims_this_month: 12 };
const DINNER = { kind: "meal", amount: 180, receipt: true, claims_this_month: 3 };

const cards = (page) => page.locator(".approval");
const rows = async (page) => {
  await settled(page);
  return page.locator("tbody th").allInnerTexts();
};

/** A host with the expenses policy and its flow, in which only the group `finance` answers for the CFO. */
async function withClaims(t, change = (text) => text) {
  const acme = await site(t);
  acme.release("policy.xlsx", 1);
  const flow = acme.files.read("flow.json").replace('"claims"', '"acme.claims"').replace("policy.xlsx", "acme.policy");
  acme.files.write("claims.json", change(flow.replace('"signal": "cfo"', '"signal": "cfo", "from": "finance"')));
  acme.as("colleague", "push claims.json --version 1 --hold");
  acme.as("reviewer", "release acme.claims@1");
  return acme;
}

test("she draws the expenses flow, tests it and has it released, a claim is approved on a phone, and she finds why another went to the CFO", async (t) => {
  const acme = await site(t);
  acme.release("policy.xlsx", 1);
  const page = await visit(t, acme.address("editor", "view,edit"));
  await confirm(page, /^Draw a flow/, { Name: "claims" });
  await sees(page, "Draw your flow");
  await inspect(page, "canvas-new");

  await addStep(page, "policy", { Name: "Expenses policy" });
  await join(page, "Start", "", "Expenses policy");
  await step(page, "Expenses policy").getByText("1 warning").click();
  await sees(page, "No arrow leaves this step");
  await inspect(page, "canvas-rule");
  await addStep(page, "Approval", { Name: "A manager decides", "Who may answer": "managers" });
  await step(page, "Expenses policy").getByRole("button").click();
  await addStep(page, "Approval", { Name: "The CFO decides", "Who may answer": "finance" });
  await inspect(page, "canvas-approval");
  await addStep(page, "End", { Name: "Paid" });
  await addStep(page, "End", { Name: "Rejected" });
  for (const [route, to] of Object.entries({ pay: "Paid", manager: "A manager decides", cfo: "The CFO decides" })) {
    await join(page, "Expenses policy", route, to);
  }
  await join(page, "A manager decides", "approve", "Paid");
  await join(page, "A manager decides", "reject", "Rejected");
  await step(page, "The CFO decides").getByRole("button").click();
  await fillIn(page, { Approve: "Paid", Reject: "Rejected" });

  // One route still leads nowhere, and until it does the flow cannot be sent on.
  await tab(page, "Review").click();
  await sees(page, "The route reject leads nowhere");
  assert.ok(await button(page, "Ask for a review").isDisabled());
  await tab(page, "Canvas").click();
  await join(page, "Expenses policy", "reject", "Rejected");
  await button(page, "Tidy up").click();
  await page.keyboard.press("Escape");
  await sees(page, "Every route leads somewhere");
  await inspect(page, "canvas-done");

  await link(page, "Run a case").click();
  await sees(page, "Fill in the facts of a case");
  await fillIn(page, { Kind: "hotel", Amount: "9000", Receipt: "Yes", "Claims this month": "1" });
  await sees(page, "The case has come to The CFO decides");
  await inspect(page, "try-flow-asks");
  await button(page, "Approve").click();
  await sees(page, "The case has reached its end");
  assert.equal(await page.locator(".graph .taken").count(), 3);
  await button(page, "Keep as a test").click();
  await sees(page, "The test passes");
  await inspect(page, "try-flow");

  await tab(page, "Review").click();
  await page.getByLabel("What did you change, and why?").fill("Claims, as we decide them");
  await inspect(page, "review-flow-first");
  await button(page, "Ask for a review").click();
  await sees(page, "Sent as version 1");
  const reviewer = await visit(t, acme.address("reviewer", "view,release"));
  await link(reviewer, "Review").click();
  await step(reviewer, "The CFO decides").waitFor();
  await confirm(reviewer, "Release");
  await sees(reviewer, "This version is live");

  const [large, doubtful] = [
    await acme.submit("acme.claims", LARGE, "4711"),
    await acme.submit("acme.claims", DOUBTFUL, "4712"),
  ];
  await Promise.all([large, doubtful].map((pid) => acme.until(pid, "waiting")));
  const phone = await visit(t, acme.address("manager", "signal", "--tenant acme --group managers"), PHONE);
  await sees(phone, "Case 4712: A manager decides");
  assert.equal(await cards(phone).count(), 1);
  assert.match(await cards(phone).innerText(), /Amount\s+640[\s\S]*Refund\s+640/);
  assert.ok(await phone.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await inspect(phone, "approvals");
  await button(phone, "Approve").tap();
  await phone.getByText("Add a note").tap();
  await phone.getByLabel("A note").fill("The receipt came by post");
  await inspect(phone, "approvals-confirm");
  await phone.getByRole("dialog").getByRole("button", { name: "Approve" }).tap();
  await sees(phone, "You answered Approve");
  assert.equal((await acme.until(doubtful, "completed")).context.approval.note, "The receipt came by post");

  await section(page, "Runs").click();
  await sees(page, "4711");
  await inspect(page, "runs");
  await page.getByLabel("Reference").fill("4711");
  await link(page, "4712").waitFor({ state: "detached" });
  await link(page, "4711").click();
  await sees(page, "It waits at The CFO decides for an answer from finance");
  assert.match(
    await page.locator(".steps").innerText(),
    /version 1[\s\S]*It gave cfo[\s\S]*Row 4 of Route[\s\S]*9000, which fits > CfoLimit/,
  );
  await inspect(page, "run-waiting");

  // The page follows the run by itself.
  acme.files.run(
    `signal ${large} approval-2 --tags reject --url ${acme.origin} --bearer ${acme.token("cfo", "signal", "--tenant acme --group finance")}`,
  );
  await sees(page, "Answered by cfo");
  await sees(page, "Finished");
  await inspect(page, "run-finished");
  await confirm(page, "Make it a test");
  await sees(page, "All 2 tests pass");
});

test("a change shows on the graph, with the past cases that it would reroute, and an old run stays on its own version", async (t) => {
  const acme = await withClaims(t);
  const pids = [await acme.submit("acme.claims", DINNER, "1"), await acme.submit("acme.claims", LARGE, "2")];
  await acme.until(pids[0], "completed");
  await acme.until(pids[1], "waiting");
  const page = await visit(t, acme.address("editor", "view,edit"));
  await link(page, "claims").click();
  await step(page, "Expenses policy").getByRole("button").click();
  await fillIn(page, { Pay: "A manager decides" });
  await step(page, "The CFO decides").getByRole("button").click();
  await fillIn(page, { Name: "Finance decides", "Who may answer": "finance, board" });
  await addStep(page, "Delay", { Name: "Cool off", "Wait for": "2 days", Then: "Paid" });
  await step(page, "Finance decides").getByRole("button").click();
  await fillIn(page, { Approve: "Cool off" });
  await tab(page, "Review").click();
  await sees(page, "Of 2 past cases, 1 would take another route");
  await sees(page, "After Expenses policy");
  await settled(page);
  assert.deepEqual(
    [await page.locator(".graph .added").count(), await page.locator(".graph .removed").count()],
    [3, 2],
  );
  assert.match(await step(page, "Cool off").innerText(), /New/);
  assert.match(
    await page.locator("#changes").innerText(),
    /On “pay”, goes to\s+Paid A manager decides[\s\S]*Who may answer\s+finance finance, board/,
  );
  await inspect(page, "review-flow");
  await page.locator("#changes").scrollIntoViewIfNeeded();
  await inspect(page, "review-flow-changes");
  await page.getByLabel("What did you change, and why?").fill("Every claim is seen");
  await button(page, "Ask for a review").click();
  await sees(page, "Sent as version 2");
  acme.as("reviewer", "release acme.claims@2");

  await section(page, "Runs").click();
  await link(page, "2").click();
  await step(page, "The CFO decides").waitFor();
  assert.equal(await step(page, "Cool off").count(), 0);

  // Someone who only reads sees the drawing and its forms, and can change neither.
  const auditor = await visit(t, acme.address("auditor", "view"));
  await link(auditor, "claims").click();
  await step(auditor, "Finance decides").getByRole("button").click();
  assert.equal(await auditor.getByLabel("Who may answer").inputValue(), "finance, board");
  assert.ok(await auditor.getByLabel("Who may answer").isDisabled());
  await inspect(auditor, "canvas-read-only");
});

test("runs are found by state, flow and day, a page at a time, and one can be stopped", async (t) => {
  const acme = await withClaims(t);
  const pids = [];
  for (let claim = 1; claim <= 30; claim += 1) {
    pids.push(await acme.submit("acme.claims", claim % 10 ? DINNER : LARGE, `claim-${claim}`));
    await acme.until(pids.at(-1), claim % 10 ? "completed" : "waiting");
  }
  await acme.until(await acme.submit("acme.claims", { amount: "<img src=x>" }), "failed");
  const page = await visit(t, acme.address("support", "view,manage"));
  await section(page, "Runs").click();
  await button(page, "Show older runs").click();
  await sees(page, /^claim-1$/);
  assert.deepEqual(
    (await rows(page)).toSorted(),
    ["No reference", ...pids.map((_, place) => `claim-${place + 1}`)].toSorted(),
  );

  await fillIn(page, { State: "Failed" });
  await link(page, "claim-29").waitFor({ state: "detached" });
  await link(page, "No reference").click();
  await sees(page, "This step failed");
  await sees(page, "<img src=x>");
  await inspect(page, "run-failed");
  await page.goBack();
  await fillIn(page, { State: "Waiting", Flow: "claims" });
  await sees(page, "claim-10");
  assert.deepEqual(await rows(page), ["claim-30", "claim-20", "claim-10"]);
  await fillIn(page, { To: "2020-01-01" });
  await sees(page, "No run fits that");
  await fillIn(page, { To: "", From: "2020-01-01" });
  await link(page, "claim-20").click();
  await confirm(page, "Stop this run");
  await sees(page, "The run was stopped here");
  await acme.until(pids[19], "stopped");

  const other = await visit(t, `${acme.origin}/studio/#token=${acme.token("owner", "view", "--tenant globex")}`);
  await section(other, "Runs").click();
  await sees(other, "There are no runs yet");
  await other.goto(`${acme.origin}/studio/#section=runs&run=${pids[9]}`);
  await sees(other, "This run is not kept");
});

test("a double click answers one wait, and a stale page answers none", async (t) => {
  // A manager who asks again gets another wait at the same step, for the same signal.
  const loops = (text) =>
    text.replace('{ "nodeId": "paid", "tags": ["approve"] },', '$& { "nodeId": "manager", "tags": ["ask_again"] },');
  const acme = await withClaims(t, loops);
  const pids = [];
  for (const reference of ["1", "2"]) {
    pids.push(await acme.submit("acme.claims", DOUBTFUL, reference));
    await acme.until(pids.at(-1), "waiting");
  }
  await acme.until(await acme.submit("acme.claims", LARGE, "3"), "waiting");
  const [page, stale] = await Promise.all(
    ["first", "second"].map((who) => visit(t, acme.address(who, "signal"), PHONE)),
  );
  await Promise.all([page, stale].map((own) => sees(own, "Case 2")));
  assert.deepEqual(await page.locator(".approval h2").allInnerTexts(), [
    "Case 1: A manager decides",
    "Case 2: A manager decides",
  ]);

  await cards(page).first().getByRole("button", { name: "Ask again" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Ask again" }).dblclick();
  await sees(page, "You answered Ask again");
  await cards(stale).first().getByRole("button", { name: "Approve" }).click();
  await stale.getByRole("dialog").getByRole("button", { name: "Approve" }).click();
  await sees(stale, "This has been answered already");
  await inspect(stale, "approvals-stale");

  const auditor = acme.token("auditor", "view");
  await acme.until(pids[0], "waiting");
  const answers = async (pid) =>
    (await acme.ask(auditor, `history/${pid}`)).steps.map((own) => own.answered_by).slice(1);
  assert.deepEqual(await answers(pids[0]), ["first", undefined]);
  assert.deepEqual(await answers(pids[1]), [undefined]);
  await button(stale, "Look again").click();
  await stale.getByText("This has been answered already").waitFor({ state: "detached" });
  assert.equal(await button(stale, "Approve").count(), 2);
});
