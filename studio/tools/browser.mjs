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
