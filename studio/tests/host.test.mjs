// Whole tasks on a host, with an editor and a reviewer in browsers of their own.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, cell, chooseFile, confirm, link, settled, tab, typeIn } from "../tools/browser.mjs";
import { repository, start } from "../tools/processes.mjs";
import { inspect, reload, sees, site, textsOf, visit } from "./support.mjs";

const DINNER = { kind: "meal", amount: 180, receipt: true, claims_this_month: 3 };

async function changeCap(page, cap) {
  await button(page, "Settings").click();
  await typeIn(page, "B1", cap);
  await link(page, "See what changes").click();
}

async function ask(page, reason) {
  await page.getByLabel("What did you change, and why?").fill(reason);
  await button(page, "Ask for a review").click();
}

test("she brings a workbook, changes a rate, sees last month's cost, and a colleague releases it", async (t) => {
  const own = await site(t);
  const editor = await visit(t, own.address("editor", "view,edit"));
  await chooseFile(editor, /Bring a workbook/, own.files.path("policy.xlsx"));
  await button(editor, "Create").click();
  await changeCap(editor, "100");
  await sees(editor, "compared with the rule as you began it");
  await inspect(editor, "first-draft");
  await chooseFile(editor, "Use a file of cases", own.files.path("last-month.csv"));
  await sees(editor, "−63.70");
  await ask(editor, "Meals are capped at 100");
  await sees(editor, "You wrote it, so a colleague has to release it");
  assert.equal(await button(editor, "Release").count(), 0);
  assert.equal(await own.decide(DINNER), undefined);

  const reviewer = await visit(t, own.address("reviewer", "view,release"));
  await sees(reviewer, "From editor: Meals are capped at 100");
  await inspect(reviewer, "home-waiting");
  await link(reviewer, "Review").click();
  await sees(reviewer, "MealCap");
  await inspect(reviewer, "first-version");
  await confirm(reviewer, "Release", { note: "Agreed" });
  await sees(reviewer, "This version is live");
  assert.equal((await own.decide(DINNER)).refund, 100);
  await sees(editor, "Released by reviewer");
  await button(editor, "Discard draft").waitFor({ state: "detached" });
  assert.match(
    own.as("auditor", "audit"),
    /editor +push +acme.policy@1 .*Meals are capped at 100\n.*reviewer +release .*Agreed/,
  );
});

test("a change is weighed on history, shadowed, given a share, released and rolled back", async (t) => {
  const own = await site(t);
  own.release("policy.xlsx", 1);
  for (const amount of [50, 140, 180]) await own.decide({ ...DINNER, amount }, `claim-${amount}`);
  const editor = await visit(t, own.address("editor", "view,edit"));
  await link(editor, "policy").click();
  await changeCap(editor, "100");
  await sees(editor, "−12% in the last 30 days");
  await editor.getByText("Refund differs in 2 cases").click();
  await sees(editor, "Case claim-180");
  await inspect(editor, "draft");
  await ask(editor, "Lower cap");
  await button(editor, "Copy a link for a colleague").click();

  const reviewer = await visit(t, own.address("reviewer", "view,release"));
  await reviewer.goto(await editor.evaluate(() => navigator.clipboard.readText()));
  await sees(reviewer, "−32");
  await sees(reviewer, "1 test fails.");
  await confirm(reviewer, "Run it beside the live one");
  await sees(reviewer, "No new case has come to it yet");
  assert.equal((await own.decide(DINNER)).refund, 120);
  await own.decide({ ...DINNER, kind: "hotel" });
  await sees(reviewer, "1 of 2 new cases");
  await inspect(reviewer, "shadow");
  await confirm(reviewer, "Give it a share of cases", { "Its share": "100" });
  assert.equal((await own.decide(DINNER)).refund, 100);
  await sees(reviewer, "It has decided 1 case");
  await confirm(reviewer, "End the trial");
  assert.equal((await own.decide(DINNER)).refund, 120);
  await button(reviewer, "Release").click();
  await inspect(reviewer, "release");
  await button(reviewer.getByRole("dialog"), "Release").click();
  await confirm(reviewer, "Roll back to version 1", { note: "Too soon" });
  await sees(reviewer, "An earlier version");
  assert.equal((await own.decide(DINNER)).refund, 120);
  const deeds = await reviewer.locator(".versions > li").first().locator("p").allInnerTexts();
  assert.deepEqual(
    deeds.map((deed) => deed.split(",")[0]),
    [
      "Written by editor",
      ...["Run beside the live one", "Given 100% of cases", "Trial ended", "Released", "Rolled back"].map(
        (deed) => `${deed} by reviewer`,
      ),
    ],
  );
  await inspect(reviewer, "rolled-back");
});

test("a version that is turned down leaves her the draft, and the reason", async (t) => {
  const own = await site(t);
  own.release("policy.xlsx", 1);
  const editor = await visit(t, own.address("editor", "view,edit"));
  await link(editor, "policy").click();
  await changeCap(editor, "10");
  await ask(editor, "Far lower");
  await sees(editor, "Sent as version 2");
  const reviewer = await visit(t, own.address("reviewer", "view,release"));
  await link(reviewer, "Review").click();
  await confirm(reviewer, "Turn it down", { Why: "A nought is missing" });
  await reload(editor);
  await sees(editor, "A nought is missing");
  await tab(editor, "Table").click();
  assert.deepEqual(await textsOf(editor, "B1"), ["10"]);
  await changeCap(editor, "100");
  await ask(editor, "With the nought");
  await sees(editor, "Sent as version 3");
});

test("neither a draft nor a release goes over a version that went live meanwhile", async (t) => {
  const own = await site(t);
  own.release("policy.xlsx", 1);
  const editor = await visit(t, own.address("editor", "view,edit"));
  await link(editor, "policy").click();
  await typeIn(editor, "B5", "1");
  await link(editor, "See what changes").click();
  await settled(editor);
  own.release("new-policy.xlsx", 2);
  await ask(editor, "Gifts get something");
  await sees(editor, "What colleague changed, in version 2");
  await button(editor, "Keep both changes").click();
  await sees(editor, "compared with version 2");
  await ask(editor, "Gifts get something");
  await sees(editor, "Sent as version 3");

  const reviewer = await visit(t, own.address("reviewer", "view,release"));
  await link(reviewer, "Review").click();
  await button(reviewer, "Release").click();
  const form = await reviewer.locator("dialog form").elementHandle();
  own.release("policy.xlsx", 4);
  // The page looks for changes now and then, and closes the dialog by itself if it has seen this one.
  await form.evaluate((own) => own.requestSubmit());
  await sees(reviewer, /nothing was changed|compared with version 4/);
  assert.equal((await own.decide(DINNER)).refund, 120);
  await reviewer.reload();
  await sees(reviewer, "It was written before version 4 went live");
  await confirm(reviewer, "Release");
  assert.deepEqual(
    [(await own.decide(DINNER)).refund, (await own.decide({ ...DINNER, kind: "gift" })).refund],
    [100, 1],
  );
});

test("`make studio` serves the example, where each role is offered only what it may do", async (t) => {
  const script = await start(`${repository}/scripts/studio`, [], /^Ctrl-C/, { env: { ...process.env, PORT: "0" } });
  t.after(() => script.stop("SIGTERM"));
  const [editor, , auditor, stranger, manager, cfo] = await Promise.all(
    script.lines
      .join("\n")
      .match(/http:\S+/g)
      .map((address) => visit(t, address)),
  );
  await inspect(editor, "home");
  await link(editor, "claims").click();
  await inspect(editor, "flow");
  await link(editor, "All rules").click();
  await link(editor, "policy").click();
  await changeCap(editor, "100");
  await sees(editor, "of 240 past cases");

  assert.equal(await button(auditor, /Bring a workbook/).count(), 0);
  await link(auditor, "policy").click();
  await cell(auditor, "B5").click();
  for (const key of ["9", "Enter", "Delete", "Alt+ArrowUp"]) await auditor.keyboard.press(key);
  assert.deepEqual(await textsOf(auditor, "B5"), ["0"]);
  await tab(auditor, "Review").click();
  await sees(auditor, "Released by reviewer");
  await inspect(auditor, "auditor");

  await Promise.all([sees(manager, "Case 4603: A manager decides"), sees(cfo, "Case 4716: The CFO decides")]);
  assert.equal(await manager.getByText("The CFO decides").count(), 0);

  await link(stranger, "shipping").waitFor();
  assert.equal(await link(stranger, "policy").count(), 0);
  await stranger.goto(auditor.url());
  await sees(stranger, "You are not allowed to do this");
});
