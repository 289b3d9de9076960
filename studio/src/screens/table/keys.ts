// The keys of a spreadsheet, while no cell is being typed in.

import type { KeyboardEvent } from "react";
import { type Cells, filledRows } from "../../draft/sheets";
import type { Commands } from "./commands";
import { at, jumped, type Selection, type Size, stepped, widthOf } from "./selection";

export type Step = [down: number, across: number];

export const ARROWS: Record<string, Step> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export interface Surroundings {
  cells: Cells;
  selection: Selection;
  size: Size;
  rowsOnScreen: number;
}

/** The selection after a key, if that key moves it. */
export function selectionAfter(
  event: KeyboardEvent,
  { cells, selection, size, rowsOnScreen }: Surroundings,
): Selection | undefined {
  const { key, shiftKey, altKey } = event;
  const [isFar, from] = [event.ctrlKey || event.metaKey, shiftKey ? selection.corner : selection.active];
  const last = (): Selection["active"] => ({
    row: Math.max(filledRows(cells) - 1, 0),
    column: Math.max(widthOf(cells) - 1, 0),
  });
  if (altKey) return undefined;
  if (key === " " && (shiftKey || isFar)) return { ...selection, whole: shiftKey ? "rows" : "columns" };
  if (key.toLowerCase() === "a" && isFar) return { active: { row: 0, column: 0 }, corner: last() };
  if (key === "Tab") {
    // Past the table's edge, Tab goes on to the rest of the page.
    const column = selection.active.column + (shiftKey ? -1 : 1);
    return column < 0 || column > widthOf(cells) ? undefined : at({ ...selection.active, column });
  }
  const step = ARROWS[key] ?? ({ PageUp: [-rowsOnScreen, 0], PageDown: [rowsOnScreen, 0] } as typeof ARROWS)[key];
  let to = step && (isFar && ARROWS[key] ? jumped(cells, from, step, size) : stepped(from, step, size));
  if (key === "Home") to = { row: isFar ? 0 : from.row, column: 0 };
  if (key === "End") to = isFar ? last() : { ...last(), row: from.row };
  return to && (shiftKey ? { ...selection, corner: to } : at(to));
}

/** Does what a key says to the selected cells, and gives whether it said anything. */
export function command(event: KeyboardEvent, commands: Commands): boolean {
  const arrow = event.altKey ? ARROWS[event.key] : undefined;
  if (arrow) commands.move(arrow[0] ? "rows" : "columns", arrow[0] + arrow[1]);
  else if (event.key === "Delete" || event.key === "Backspace") commands.clear();
  else if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "d") commands.fillDown();
  else return false;
  return true;
}

/** AltGr, by which many keyboards type `[` or `@`, counts as Ctrl and Alt together. */
export function isTyping({ key, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  return ([...key].length === 1 || key === "Dead" || key === "Process") && !metaKey && (!ctrlKey || altKey);
}
