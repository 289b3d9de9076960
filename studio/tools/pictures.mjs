// Makes the pictures of docs/studio.md and docs/drawing.md, by following those guides in what `make studio` serves.

import {
  addStep,
  button,
  confirm,
  fillIn,
  join,
  launch,
  link,
  section,
  settled,
  step,
  tab,
  typeIn,
} from "./browser.mjs";
import { repository, start } from "./processes.mjs";

const script = await start(`${repository}/scripts/studio`, [], /^Ctrl-C/, { env: { ...process.env, PORT: "0" } });
const browser = await launch();

async function visit(address, colorScheme) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 620 }, colorScheme });
  await page.goto(address);
  return page;
}

async function picture(page, name, height, width = 1280) {
  await page.setViewportSize({ width, height });
  await page.mouse.move(0, 0);
  await settled(page);
  await page.screenshot({ path: `${repository}/docs/pictures/${name}.png` });
}

async function drawFlow(address) {
  const page = await visit(address, "light");
  await page.setViewportSize({ width: 1440, height: 760 });
  await confirm(page, /^Draw a flow/, { Name: "expenses" });
  await addStep(page, "policy", { Name: "Expenses policy" });
  await join(page, "Start", "", "Expenses policy");
  await addStep(page, "Approval", { Name: "A manager decides", "Who may answer": "manager" });
  await addStep(page, "Approval", { Name: "The CFO decides", "Who may answer": "cfo" });
  await addStep(page, "End", { Name: "Paid" });
  await addStep(page, "End", { Name: "Rejected" });
  const answers = { Approve: "Paid", Reject: "Rejected" };
  const routes = {
    "Expenses policy": { Pay: "Paid", Manager: "A manager decides", Cfo: "The CFO decides", Reject: "Rejected" },
    "A manager decides": answers,
    "The CFO decides": answers,
  };
  for (const [title, own] of Object.entries(routes)) {
    await button(page, "Tidy up").click();
    await step(page, title).getByRole("button").click();
    await fillIn(page, own);
  }
  await button(page, "Tidy up").click();
  await picture(page, "canvas", 760, 1440);

  await link(page, "Run a case").click();
  await fillIn(page, { Kind: "hotel", Amount: "9000", Receipt: "Yes", "Claims this month": "1" });
  await page.getByText("The case has come to The CFO decides").waitFor();
  await picture(page, "rehearsal", 830, 1440);
}

async function followClaim(ofEditor, ofApprover) {
  const phone = await visit(ofApprover, "light");
  await phone.getByText("Case 4603").waitFor();
  await picture(phone, "approvals", 540, 390);

  const page = await visit(ofEditor, "light");
  await section(page, "Runs").click();
  await page.getByLabel("Reference").fill("4716");
  await link(page, "4716").click();
  await page.getByText("It waits at The CFO decides").waitFor();
  await picture(page, "run", 830, 1440);
}

try {
  const [ofEditor, ofReviewer, , , ofApprover] = script.lines.join("\n").match(/http:\S+/g);
  await drawFlow(ofEditor);
  await followClaim(ofEditor, ofApprover);

  const editor = await visit(ofEditor, "light");
  await link(editor, "policy").click();
  await button(editor, "Route").click();
  await typeIn(editor, "B6", "< 40");
  await picture(editor, "table", 620);
  await button(editor, "Undo").click();

  await button(editor, "Settings").click();
  await typeIn(editor, "B1", "100");
  await typeIn(editor, "B2", "3000");
  await tab(editor, "Try").click();
  await picture(editor, "try", 860);
  for (const _ of ["dinner", "large claim"]) {
    await button(editor, "The new answer is right").first().click();
    await settled(editor);
  }

  await tab(editor, "Review").click();
  await editor
    .getByLabel("What did you change, and why?")
    .fill("Meals are capped at 100, and the CFO sees all above 3,000");
  await picture(editor, "review", 700);
  await button(editor, "Ask for a review").click();
  await editor.getByText("Sent as version 2").waitFor();

  const reviewer = await visit(ofReviewer, "dark");
  await link(reviewer, "Review").click();
  await picture(reviewer, "release", 1290);
} finally {
  await browser.close();
  await script.stop("SIGTERM");
}
