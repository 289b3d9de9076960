// Editing a table as in a spreadsheet.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, cell, choose, chooseFile, link, settled, typeIn } from "../tools/browser.mjs";
import { repository } from "../tools/processes.mjs";
import { inspect, onFolder, onTable, paste, scratch, sees, textsOf } from "./support.mjs";

const FEES = "Country,Weight,then fee\nDE,<= 2,4\nDE,> 2,8\n-,-,19\n";

async function keys(page, ...all) {
  for (const key of all) await page.keyboard.press(key);
}

async function save(page) {
  await page.keyboard.press("Control+s");
  await sees(page, /^Saved$/);
}

test("she edits, selects, clears and undoes with only the keyboard", async (t) => {
  const { page, files } = await onTable(t, FEES);
  await keys(page, "End", "5", ".", "5", "Enter", "F2", "0", "Escape", "Enter", "0", "Tab");
  assert.deepEqual(await textsOf(page, "C2 C3"), ["5.5", "80"]);
  await keys(page, "Control+Home", "ArrowDown", "Shift+ArrowRight", "Control+Shift+ArrowDown", "Delete");
  assert.deepEqual(await textsOf(page, "A1 A2 B3 B4 C2"), ["Country", "", "", "", "5.5"]);
  await keys(page, "Control+z", "Control+z");
  assert.deepEqual(await textsOf(page, "A2 B3 C2 C3"), ["DE", "> 2", "5.5", "8"]);
  await keys(page, "Control+y", "Alt+ArrowUp");
  await save(page);
  assert.equal(files.read("rule.csv"), "Country,Weight,then fee\nDE,> 2,80\nDE,<= 2,5.5\n-,-,19\n");
  await keys(page, "End", "Tab", "Tab");
  assert.equal(await page.locator('[role="grid"]:focus').count(), 0, "Tab leaves the grid");
});

test("cells go to and from a spreadsheet's clipboard with their quotes and line breaks", async (t) => {
  const { page, files } = await onTable(t, "Code;then reason\r\n-;none\r\n");
  await cell(page, "A2").click();
  await paste(page, '"2.10"\t"two\nlines, ""quoted"""\r\n"a"\t"b"\r\n-\t@SUM(1)\r\n');
  assert.deepEqual(await textsOf(page, "A2 B2 A3 B3 B4"), [
    '"2.10"',
    'two\nlines, "quoted"',
    '"a"',
    '"b"',
    '"@SUM(1)"',
  ]);
  await cell(page, "A2").click();
  await cell(page, "B3").click({ modifiers: ["Shift"] });
  await keys(page, "Control+c");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), '"2.10"\t"two\nlines, ""quoted"""\n"a"\t"b"');
  await save(page);
  assert.match(files.read("rule.csv"), /^Code;then reason\r\n"""2\.10""";/);
  files.write("case.json", '{"code": "2.1"}');
  assert.equal(JSON.parse(files.run("eval rule.csv --scope case.json --value")).reason, "@SUM(1)");
});

test("a formula that is copied, filled down or moved goes on meaning its own row", async (t) => {
  const { page } = await onTable(t, "Size,then net,then gross\nS,10,=B2*2\nM,20,\nL,30,\n-,40,\n");
  await cell(page, "C2").click();
  // While the server has yet to answer, the pasted formula is not what it will be, and cannot be filled down.
  await page.context().setOffline(true);
  await keys(page, "Control+c", "ArrowDown", "Control+v", "ArrowDown", "Control+d");
  await sees(page, "That formula is still being brought up to date");
  await page.context().setOffline(false);
  await cell(page, "C3").getByText("=B3*2").waitFor();
  await keys(page, "ArrowUp", "Shift+ArrowDown", "Shift+ArrowDown", "Control+d");
  assert.deepEqual(await textsOf(page, "C2 C3 C4 C5"), ["=B2*2", "=B3*2", "=B4*2", "=B5*2"]);
  const number = (row) => page.getByRole("rowheader", { name: row, exact: true });
  await number("4").click();
  await number("4").dragTo(number("2"));
  await cell(page, "B2").click();
  await choose(page, "Columns", "Move column right");
  assert.deepEqual(await textsOf(page, "A2 B2 C2 A3 B3 C1"), ["L", "=C2*2", "30", "S", "=C3*2", "then net"]);
  await cell(page, "A3").click({ button: "right" });
  await page.getByRole("menuitem", { name: "Delete row" }).click();
  await choose(page, "Rows", "Insert row above");
  assert.deepEqual(await textsOf(page, "A3 A4 B4"), ["", "M", "=C4*2"]);
});

test("a name and a formula follow the cells that are cut and pasted", async (t) => {
  const files = scratch(t, "expenses");
  const { page } = await onFolder(t, files, "policy.xlsx");
  await button(page, "Settings").click();
  await typeIn(page, "C1", "=B1*2");
  await cell(page, "A1").click();
  await keys(page, "Shift+End", "Control+x");
  await cell(page, "B5").click();
  await keys(page, "Control+v");
  assert.deepEqual(await textsOf(page, "B1 B5 C5 D5"), ["", "MealCap", "120", "=C5*2"]);
  await save(page);
  files.run(`diff policy.xlsx ${repository}/examples/expenses/policy.xlsx`);
});

test("a bad cell, a dead row and a gap show in place, and one click closes the gap", async (t) => {
  const { page, files } = await onTable(t, FEES);
  await sees(page, "Every case has a row");
  await typeIn(page, "B3", "over 2");
  await cell(page, "B3").and(page.locator('[aria-invalid="true"]')).click();
  assert.match(await page.locator("#grid-hint").innerText(), /over 2 looks like a comparison; write it like > 30/);
  await inspect(page, "bad-cell");
  await typeIn(page, "B3", "< 1");
  await sees(page, "This row never decides");
  await sees(page, "Row 3 can never decide: row 2 would take every case that it fits");
  await button(page, "Show row 3").click();
  await inspect(page, "dead-row");
  await typeIn(page, "B3", "> 5");
  await typeIn(page, "A4", "not(DE)");
  await sees(page, /No row fits when Country is "DE" and Weight is above 2 but at most 5/);
  await inspect(page, "gap");
  await button(page, "Add this row").click();
  await keys(page, "6", "Enter");
  await sees(page, "Every case has a row");
  await save(page);
  assert.match(files.read("rule.csv"), /\nDE,\(2\.\.5\],6\n$/);
  files.run("check rule.csv --strict");
});

test("fields and their values are offered from the schema, in the table and in the form", async (t) => {
  const files = scratch(t);
  const properties = {
    tier: { enum: ["gold", "silver", "2.10"] },
    order: { properties: { total: { type: "number", title: "Total (EUR)" } } },
  };
  files.write("rule.schema.json", JSON.stringify({ properties }));
  files.write("rule.csv", "tier,,then tags\ngold,,fast\n-,,slow\n");
  const { page } = await onFolder(t, files, "rule.csv");
  await cell(page, "B1").click();
  await keys(page, "t", "o");
  await page.getByRole("option", { name: /order\.total/ }).waitFor();
  await inspect(page, "offers");
  await keys(page, "ArrowDown", "Enter", "Home", "Enter", ",", "Space");
  assert.deepEqual(await page.getByRole("option").allInnerTexts(), ["gold", "silver", '"2.10"', "-\nany value"]);
  await page.getByRole("option", { name: "silver" }).click();
  assert.deepEqual(await textsOf(page, "B1 A2"), ["order.total", "gold, silver"]);
  await link(page, "Try").click();
  await page.getByLabel("Tier").selectOption("silver");
  await page.getByLabel("Total (EUR)").fill("1,500");
  await sees(page, "no mark for thousands");
  await page.getByLabel("Total (EUR)").fill("1500");
  await sees(page, /^fast$/);
});

test("she adds a sheet that feeds the last, and takes the workbook out and brings it back", async (t) => {
  const files = scratch(t, "expenses");
  const { page } = await onFolder(t, files, "policy.xlsx");
  await inspect(page, "table");
  await button(page, "Add a sheet").click();
  await page.getByLabel("Name").fill("Bonus?");
  await button(page, "Add").click();
  await sees(page, "A sheet's name has 1 to 31 characters");
  await page.getByLabel("Name").fill("Bonus");
  await button(page, "Add").click();
  await page.getByRole("grid", { name: "Bonus" }).and(page.locator(":focus")).waitFor();
  await paste(page, "Kind\tthen extra\nmeal\t7\n-\t0");
  await sees(page, "starts a table that no later sheet reads");
  await button(page, "Route").click();
  await cell(page, "D6").click();
  await page.getByLabel("Contents of D6").fill("=Refund.amount+Bonus.extra");
  await keys(page, "Enter");
  await sees(page, "Every case has a row");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
  await download.saveAs(files.path("taken.xlsx"));
  assert.equal(JSON.parse(files.run("eval taken.xlsx --scope dinner.json --value")).refund, 127);

  await chooseFile(page, "Upload", files.path("new-policy.xlsx"));
  await button(page, "Bonus").waitFor({ state: "detached" });
  await button(page, "Undo").click();
  await button(page, "Bonus").click();
  await choose(page, "This sheet", "Delete sheet");
  await button(page, "Settings").click();
  assert.deepEqual(await textsOf(page, "B1"), ["120"]);
});

test("a table of 10,000 rows is pasted, searched and saved, with only what is in sight drawn", async (t) => {
  const { page, files } = await onTable(t, "Code,then fee\n-,0\n");
  await paste(page, Array.from({ length: 10_000 }, (_, row) => `c${row}\t${row}`).join("\n"));
  await page.getByLabel("Find on this sheet").fill("C9876");
  await keys(page, "Enter", "Escape", "ArrowRight", "1", "Enter");
  assert.deepEqual(await textsOf(page, "A9878 B9878"), ["c9876", "1"]);
  assert.ok((await page.getByRole("row").count()) < 50);
  await settled(page);
  await save(page);
  assert.equal(files.read("rule.csv").split("\n").slice(9876, 9879).join(), "c9875,9875,c9876,1,c9877,9877");
});
