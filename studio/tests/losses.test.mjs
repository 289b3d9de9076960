// No work is lost, whatever goes wrong.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { button, cell, chooseFile, link, tab, typeIn } from "../tools/browser.mjs";
import { startStudio } from "../tools/processes.mjs";
import { inspect, onFolder, onTable, reload, scratch, sees, site, textsOf, visit } from "./support.mjs";

const FEES = "Size,then fee\nS,1\nM,2\n-,3\n";

test("a draft outlasts a reload, even in the middle of a cell, and shows in a second tab", async (t) => {
  const { page, studio, files } = await onTable(t, FEES);
  await typeIn(page, "B2", "11");
  await textsOf(page, "B2");
  await page.keyboard.type("22");
  await page.reload();
  assert.equal(await page.getByLabel("Cell B3").inputValue(), "22");
  await page.keyboard.press("Enter");
  const second = await page.context().newPage();
  await second.goto(studio.address);
  await sees(second, "Not saved yet");
  await link(second, "rule.csv").click();
  await typeIn(second, "B4", "33");
  await cell(page, "B4").getByText("33").waitFor();
  await button(page, "Save").click();
  await sees(second, /^Saved$/);
  assert.equal(files.read("rule.csv"), "Size,then fee\nS,11\nM,22\n-,33\n");
});

test("she goes on while the studio is away, and saves once it has been started again", async (t) => {
  const { page, studio, files } = await onTable(t, FEES);
  await studio.stop();
  await typeIn(page, "B2", "11");
  await sees(page, "You can go on editing");
  await page.keyboard.press("Alt+ArrowUp");
  await button(page, "Save").click();
  await sees(page, "this will work again when it is back");
  const again = await startStudio(files.folder, new URL(studio.origin).port);
  t.after(again.stop);
  await sees(page, "has a new address");
  await page.close();
  const later = await page.context().newPage();
  await later.goto(again.address);
  await link(later, "rule.csv").click();
  await button(later, "Save").click();
  await sees(later, /^Saved$/);
  assert.equal(files.read("rule.csv"), "Size,then fee\nM,2\nS,11\n-,3\n");
});

for (const [theirs, choice, saved] of [
  ["M,22", "Keep both changes", "S,11\nM,22"],
  ["M,22", "Keep mine in place of theirs", "S,11\nM,2"],
  ["XS,0\nM,2", "Download mine, and take theirs", "S,1\nXS,0\nM,2"],
]) {
  test(`a save over someone else's change is stopped and shows both: ${choice}`, async (t) => {
    const { page, files } = await onTable(t, FEES);
    await typeIn(page, "B2", "11");
    files.write("rule.csv", FEES.replace("M,2", theirs));
    await button(page, "Save").click();
    await button(page, choice).waitFor();
    assert.deepEqual(await page.getByRole("dialog").locator("ins").allInnerTexts(), [
      ...(theirs === "M,22" ? ["22"] : ["XS", "0"]),
      "11",
    ]);
    assert.equal(await button(page, "Keep both changes").count(), Number(theirs === "M,22"));
    assert.equal(files.read("rule.csv"), FEES.replace("M,2", theirs));
    await inspect(page, "clash");
    const taken = choice.startsWith("Download") && page.waitForEvent("download");
    await button(page, choice).click();
    if (taken) assert.match(readFileSync(await (await taken).path(), "utf8"), /S,11/);
    else await button(page, "Save").click();
    await sees(page, /^Saved$/);
    assert.equal(files.read("rule.csv"), `Size,then fee\n${saved}\n-,3\n`);
  });
}

test("a file that is damaged, too large or of another kind is refused, and her draft stays", async (t) => {
  const files = scratch(t, "expenses");
  files.write("cut.xlsx", readFileSync(files.path("policy.xlsx")).subarray(0, 900));
  const { page } = await onFolder(t, files, "policy.xlsx");
  await typeIn(page, "B5", "7");
  for (const [name, buffer, message] of [
    ["cut.xlsx", readFileSync(files.path("cut.xlsx")), /is damaged or has a password/],
    ["huge.xlsx", Buffer.alloc(40 << 20), /huge.xlsx is too large: it has 40 MB, and the most is \d+ MB/],
    ["old.xls", Buffer.from("x"), /Save a spreadsheet of another kind as an Excel workbook/],
    ["latin.csv", Buffer.from("a,then b\nM\xfcnchen,1", "latin1"), /save the file as "CSV UTF-8"/],
  ]) {
    await chooseFile(page, "Upload", { name, buffer, mimeType: "" });
    await sees(page, message);
    assert.deepEqual(await textsOf(page, "B5"), ["7"]);
  }
  await inspect(page, "refused-file");
  await link(page, "All rules").click();
  await link(page, "cut.xlsx").click();
  await sees(page, "This table cannot be opened");
  await inspect(page, "damaged");
});

test("on a host, a draft outlasts an expired token, a host that is away, and its store being away", async (t) => {
  const own = await site(t);
  own.release("policy.xlsx", 1);
  const page = await visit(t, own.address("editor", "view,edit"));
  await link(page, "policy").click();
  await typeIn(page, "B5", "1");
  await page.goto(own.address("editor", "view,edit", "--tenant acme --expires-in 2s"));
  await page.waitForTimeout(2_000);
  await typeIn(page, "C5", "A token sum");
  await sees(page, "Your sign-in has run out.");
  await sees(page, "Not checked yet");
  await inspect(page, "expired");
  await page.goto(own.address("editor", "view,edit"));
  await page.getByText("Your sign-in has run out.").waitFor({ state: "detached" });

  await own.host.stop();
  await typeIn(page, "B5", "2");
  await sees(page, "The server does not answer.");
  await own.startHost();
  await page.getByText("Not checked yet").waitFor({ state: "detached" });
  await tab(page, "Review").click();
  await page.getByLabel("What did you change, and why?").fill("Gifts get something");
  await sees(page, "A token sum");
  await own.server.stop();
  await button(page, "Ask for a review").click();
  await sees(page, "The server cannot reach its store");
  await reload(page);
  await tab(page, "Table").click();
  assert.deepEqual(await textsOf(page, "B5 C5"), ["2", "A token sum"]);
  assert.doesNotMatch(own.host.lines.join(), /eyJ/);
});
