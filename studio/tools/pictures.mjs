// Makes the pictures of docs/studio.md, by following that guide in what `make studio` serves.

import { button, launch, link, settled, tab, typeIn } from "./browser.mjs";
import { repository, start } from "./processes.mjs";

const script = await start(`${repository}/scripts/studio`, [], /^Ctrl-C/, { env: { ...process.env, PORT: "0" } });
const browser = await launch();

async function visit(address, colorScheme) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 620 }, colorScheme });
  await page.goto(address);
  return page;
}

async function picture(page, name, height) {
  await page.setViewportSize({ width: 1280, height });
  await page.mouse.move(0, 0);
  await settled(page);
  await page.screenshot({ path: `${repository}/docs/pictures/${name}.png` });
}

try {
  const [ofEditor, ofReviewer] = script.lines.join("\n").match(/http:\S+/g);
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
