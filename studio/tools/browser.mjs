// Chromium, and what a person does in the studio with it.

import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { repository } from "./processes.mjs";

export function launch() {
  const executablePath = execFileSync(`${repository}/scripts/find-chromium`, { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath });
}

export const cell = (page, name) => page.locator(`#cell-${name}`);
export const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });
export const link = (page, name) => page.getByRole("link", { name, exact: typeof name === "string" });
export const tab = (page, name) => page.getByRole("navigation", { name: "This rule" }).getByRole("link", { name });

export const step = (page, title) =>
  page.locator(".box").filter({ has: page.locator("strong").getByText(title, { exact: true }) });
export const section = (page, name) => page.getByRole("navigation", { name: "Studio" }).getByRole("link", { name });

/** Adds a step from the palette, and fills in its form. */
export async function addStep(page, kind, answers = {}) {
  await page
    .getByRole("complementary", { name: "Steps to add" })
    .getByRole("button", { name: kind, exact: true })
    .click();
  await fillIn(page.getByRole("complementary", { name: "This step" }), answers);
}

export async function fillIn(within, answers) {
  for (const [label, text] of Object.entries(answers)) {
    const named = { name: label, exact: true };
    const box = within.getByLabel(label, named).or(within.getByRole("combobox", named));
    if ((await box.evaluate(({ tagName }) => tagName)) === "SELECT") await box.selectOption({ label: text });
    else await box.fill(text);
  }
}

/** Drags an arrow from a route of one step to another step. A step that decides nothing has only the route `""`. */
export async function join(page, from, route, to) {
  const outlets = step(page, from).locator(route ? "div.outlet" : ".outlet.plain");
  const outlet = route ? outlets.filter({ has: page.getByText(route, { exact: true }) }) : outlets;
  await outlet.hover();
  await page.mouse.down();
  const { x, y, width } = await step(page, to).boundingBox();
  await page.mouse.move(x + width / 2, y + 8, { steps: 3 });
  await page.mouse.up();
}

export async function typeIn(page, name, text) {
  await cell(page, name).click();
  await page.locator(":focus").pressSequentially(text);
  await page.locator(":focus").press("Enter");
}

export async function choose(page, menu, choice) {
  await button(page, menu).click();
  await page.getByRole("menuitem", { name: choice }).click();
}

export async function chooseFile(page, name, files) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, name).click()]);
  await chooser.setFiles(files);
}

/** Clicks a button, and confirms the dialog that it opens. */
export async function confirm(page, name, answers = {}) {
  await button(page, name).click();
  const dialog = page.getByRole("dialog");
  for (const [label, text] of Object.entries(answers)) await dialog.getByLabel(label).fill(text);
  await dialog.locator('[type="submit"]').click();
  await dialog.waitFor({ state: "detached" });
}

/** Waits until nothing on the page has been under way for a moment. */
export async function settled(page) {
  const busy = page.locator('.busy, progress, [aria-busy="true"]');
  for (let calm = 0; calm < 3; calm = (await busy.count()) ? 0 : calm + 1) {
    await busy.first().waitFor({ state: "detached" });
    await new Promise((later) => setTimeout(later, 60));
  }
}
