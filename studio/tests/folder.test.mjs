// Whole tasks in `pointsman studio`.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { button, cell, choose, chooseFile, confirm, link, settled, tab, typeIn } from "../tools/browser.mjs";
import { inspect, onFolder, onTable, scratch, sees } from "./support.mjs";

const tiles = async (page) => (await page.locator(".tile").allInnerTexts()).map((text) => text.replaceAll("\n", " "));

test("she changes a rate, sees what it would have cost last month, mends the tests and saves", async (t) => {
  const files = scratch(t, "expenses");
  files.write("policy.test.yaml", `# Agreed with the auditors.\n${files.read("policy.test.yaml")}`);
  const { page } = await onFolder(t, files);
  await inspect(page, "folder-home");
  await page.getByLabel("Find a rule").fill("POLICY");
  assert.equal(await page.getByRole("rowheader").count(), 2);
  await link(page, "policy.xlsx").click();
  await button(page, "Settings").click();
  await typeIn(page, "B1", "100");
  await typeIn(page, "B2", "3000");
  await link(page, "See what changes").click();
  await sees(page, "Total of 40 cases");
  await inspect(page, "folder-review");
  assert.deepEqual(await tiles(page), [
    "Refund, in total −63.70 −0.15% in last-month.csv",
    "Take another route 7 of 40 past cases",
    "Cells changed 2 on 1 sheet",
    "Tests pass 3 of 5 2 to look at",
  ]);
  await sees(page, /When Refund.amount is above 3000 but at most 5000 and SUM\(Risks.points\) is below 50/);
  await page.getByText("in 4 cases").click();
  await sees(page, "last-month.csv, row 6");
  for (const left of ["1 of 5 tests fails", "All 5 tests pass"]) {
    await button(page, "The new answer is right").first().click();
    await sees(page, left);
  }
  await sees(page, "2 changed to fit");
  await button(page, "Save").click();
  await sees(page, "Nothing has been changed since it was saved");
  files.run("diff new-policy.xlsx policy.xlsx");
  files.run("test policy.xlsx");
  assert.match(files.read("policy.test.yaml"), /^# Agreed with the auditors\.\n[\s\S]*"refund":100/);
});

test("a misspelt route and a moved row are pointed out before they are saved", async (t) => {
  const { page } = await onTable(t, "Amount,then tags\n> 500,manager\n> 100,clerk\n< 0,reject\n-,pay\n");
  await cell(page, "A4").click();
  for (const _ of [1, 2]) await page.keyboard.press("Alt+ArrowUp");
  await tab(page, "Review").click();
  await sees(page, "moved from 4");
  await sees(page, "Every possible case gets the same answer as before");
  await tab(page, "Table").click();
  await typeIn(page, "B3", "manger");
  await tab(page, "Review").click();
  await sees(page, "The route “manger” is new");
  await inspect(page, "new-route");
});

test("she tries a case, sees the row that decided, and keeps it as a test that a later change breaks", async (t) => {
  const { page, files } = await onTable(
    t,
    "Id,Weight,Fragile,then tags,then fee\n9007199254740993,-,-,own,0\n-,<= 2,No,post,4.5\n-,-,-,van,19\n",
  );
  await tab(page, "Try").click();
  await sees(page, "Fill in the facts of a case");
  await page.getByLabel("Id").fill("1");
  await page.getByLabel("Fragile").selectOption("No");
  await sees(page, "The rule stops with an error");
  await inspect(page, "try-error");
  await page.getByLabel("Weight").fill("1.5");
  await sees(page, "Weight is 1.5, which fits <= 2");
  await sees(page, /It used [\d,]+ units of fuel/);
  await button(page, "Keep as a test").click();
  await sees(page, "The test passes");
  await button(page, "Paste JSON").click();
  await page.getByLabel("Its facts, as JSON").fill('{"id": 9007199254740993, "weight": 9, "fragile": true}');
  await link(page, "Row 2").waitFor();
  await button(page, "Keep as a test").click();
  await sees(page, "All 2 tests pass");
  await inspect(page, "try");
  await button(page, /^Try Id: 1,/).click();
  await link(page, "Row 3").click();
  await typeIn(page, "E3", "5");
  await sees(page, "1 of 2 tests fails");
  await button(page, "Save").click();
  await sees(page, /^Saved$/);
  assert.match(files.read("rule.test.yaml"), /"id":9007199254740993/);
  files.run("test", 1);
  await tab(page, "Try").click();
  for (const left of ["The test passes", "There are no tests yet"]) {
    await button(page, /^Delete Id/)
      .first()
      .click();
    await button(page.getByRole("dialog"), "Delete").click();
    await sees(page, left);
  }
  await button(page, "Save").click();
  await sees(page, /^Saved$/);
  assert.equal(existsSync(files.path("rule.test.yaml")), false);
});

test("a spreadsheet that was never written for Pointsman becomes a rule", async (t) => {
  const [files, own] = [scratch(t), scratch(t)];
  own.write("Tarife März.csv", "\ufeffOur rates;;\r\n;;\r\nZone;Weight;Fee\r\nA;<= 2;4,90\r\n-;-;12\r\n");
  const { page } = await onFolder(t, files);
  await sees(page, "There are no rules yet");
  await chooseFile(page, /Bring a workbook/, own.path("Tarife März.csv"));
  await sees(page, "It will be called Tarife-Marz.");
  await inspect(page, "bring");
  await button(page, "Create").click();
  await sees(page, "Say which columns give the answer");
  await inspect(page, "no-table");
  await cell(page, "C4").click();
  await choose(page, "Columns", "This column gives an answer");
  await sees(page, "Every case has a row");
  await typeIn(page, "C4", "5,90");
  await link(page, "See what changes").click();
  own.write("march.csv", "Zone;Weight\nA;1\nA;2\nB;1\n");
  await chooseFile(page, "Use a file of cases", own.path("march.csv"));
  await sees(page, "Total of 3 cases");
  assert.match((await tiles(page))[0], /^Fee, in total \+2\.00 /);
  await button(page, "Save").click();
  await sees(page, /^Saved$/);
  assert.equal(
    files.read("Tarife-Marz.csv"),
    "\ufeffOur rates;;\r\n;;\r\nZone;Weight;then Fee\r\nA;<= 2;5,90\r\n-;-;12\r\n",
  );
});

test("each example and each blank start is a sound rule, and a name is never taken twice", async (t) => {
  const files = scratch(t);
  const { page } = await onFolder(t, files);
  const starts = [
    ["example", "Expenses policy", "xlsx"],
    ["example", "Shipping rates", "csv"],
    ...Object.entries({ Table: "xlsx", JavaScript: "js", TypeScript: "ts", Rego: "rego" }).map((own) => [
      "nothing",
      ...own,
    ]),
  ];
  for (const [place, [from, title, extension]] of starts.entries()) {
    await button(page, new RegExp(`Start from .*${from}`)).click();
    await page.getByRole("radio", { name: new RegExp(`^${title}`) }).check();
    await page.getByLabel("Name").fill(`own${place}`);
    await button(page, "Create").click();
    await sees(page, /Every case has a row|No mistakes were found/);
    await button(page, "Save").click();
    await sees(page, /^Saved$/);
    files.run(`check own${place}.${extension} --strict`);
    await link(page, "All rules").click();
  }
  files.run("test");
  await button(page, /Start from an example/).click();
  await page.getByLabel("Name").fill("own0");
  await button(page, "Create").click();
  await sees(page, "There is already something called own0.xlsx");
  await inspect(page, "new-rule");
});

for (const [name, text, line] of [
  ["gate.js", "const limit = 5;\ninput.total > ? 1 : 2;", 2],
  ["gate.ts", "export default (order: { total: number }) => {\n\n  return order.total >;\n};", 3],
  ["gate.rego", "package gate\n\n\ntags := [nothing]", 4],
]) {
  test(`a mistake in ${name} shows at its place`, async (t) => {
    const files = scratch(t);
    files.write(name, text);
    const { page } = await onFolder(t, files, name);
    await button(page, `Show ${name}, line ${line}`).click();
    assert.equal(
      await page
        .locator(".cm-activeLine")
        .and(page.locator(":has(.cm-lintRange-error, .cm-lintPoint-error)"))
        .innerText(),
      text.split("\n")[line - 1],
    );
    await inspect(page, `code-${name}`);
    await page.keyboard.press("Control+a");
    // Typing over coloured text makes Chromium itself try an inline style, which the page's policy rightly stops.
    await page.keyboard.press("Backspace");
    const mended = {
      js: "input.total > 5 ? 'big' : 'small'",
      ts: "export default (o: any) => o.total > 5 ? 'big' : 'small'",
      rego: 'package gate\ntags := ["big"] if input.total > 5',
    };
    await page.keyboard.insertText(mended[name.split(".")[1]]);
    await sees(page, "No mistakes were found");
    await tab(page, "Try").click();
    await settled(page);
    if (await button(page, "Paste JSON").count()) await button(page, "Paste JSON").click();
    await page.getByLabel("Its facts, as JSON").fill('{"total": 9}');
    await sees(page, /^big$/);
    await tab(page, "Review").click();
    await page.locator("ins", { hasText: "big" }).waitFor();
    await inspect(page, `review-${name}`);
    await confirm(page, "Discard draft");
    await sees(page, /^Saved$/);
    assert.equal(files.read(name), text);
  });
}

test("a policy of several modules and its data open as one rule", async (t) => {
  const files = scratch(t, "policy");
  const { page } = await onFolder(t, files, "main.rego");
  await sees(page, "No mistakes were found");
  await sees(page, /tests pass/);
  await button(page, "lists/data.yaml").click();
  await page.getByLabel("Code of lists/data.yaml").click();
  await page.keyboard.press("Control+End");
  await page.keyboard.type("# seen");
  await page.keyboard.press("Control+s");
  await sees(page, /^Saved$/);
  assert.match(files.read("lists/data.yaml"), /# seen$/);
});
