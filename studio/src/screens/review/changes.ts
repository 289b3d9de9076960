// Which cells and lines differ between two sets of files. What that does to the answers is for the server to say.

import { diffArrays } from "diff";
import { call } from "../../api/client";
import { changedFiles, formOf, isFlow, mainOf } from "../../api/files";
import { Problem } from "../../api/problem";
import type { Bundle } from "../../api/types";
import { type Cells, filledRows, type Sheet, withCells } from "../../draft/sheets";
import type { Place } from "../../places/place";
import { type FlowChanges, flowChanges } from "./flowChanges";

/** A row or a line that was added, removed or changed. Its numbers are counted from 1. */
export interface Difference<T> {
  old?: { number: number; content: T };
  now?: { number: number; content: T };
  /** Whether it is the same row in another place. */
  isMoved?: boolean;
}

export interface SheetChange {
  name: string;
  note?: "new" | "deleted" | "moved" | "hidden" | "shown";
  headings?: readonly string[];
  rows: Difference<readonly string[]>[];
}

export interface FileChange {
  name: string;
  /** There are none for a file that is no text. */
  lines?: Difference<string>[];
}

export interface Changes {
  sheets: SheetChange[];
  flow?: FlowChanges;
  files: FileChange[];
  /** Whether there was nothing before it, so that everything is new. */
  isFirst: boolean;
}

/** Past this many differences, finding the fewest would take too long, and lines are compared by their places. */
const LONGEST_SEARCH = 1_500;

function differences<T>(old: readonly T[], now: readonly T[], keyOf: (item: T) => string): Difference<T>[] {
  const [oldKeys, nowKeys] = [old.map(keyOf), now.map(keyOf)];
  const whole = [
    { count: old.length, removed: true, added: false },
    { count: now.length, removed: false, added: true },
  ];
  const parts = diffArrays(oldKeys, nowKeys, { maxEditLength: LONGEST_SEARCH }) ?? whole;
  const found: Difference<T>[] = [];
  const [next, start] = [
    { old: 0, now: 0 },
    { old: 0, now: 0 },
  ];
  for (const { count, added, removed } of [...parts, { count: 0, added: false, removed: false }]) {
    // Within one run of differences, what was removed is paired with what was added.
    for (let step = 0; !added && !removed && step < Math.max(next.old - start.old, next.now - start.now); step += 1) {
      const [from, to] = [start.old + step, start.now + step];
      const side = (all: readonly T[], at: number, end: number): Difference<T>["old"] =>
        at < end ? { number: at + 1, content: all[at] as T } : undefined;
      const pair = { old: side(old, from, next.old), now: side(now, to, next.now) };
      if (!pair.old || !pair.now || oldKeys[from] !== nowKeys[to]) found.push(pair);
    }
    next.old += added ? 0 : count;
    next.now += removed ? 0 : count;
    if (!added && !removed) Object.assign(start, next);
  }
  return found;
}

/** Joins each row that was removed with one that was added and says the same. */
function withMoves<T>(all: Difference<T>[], keyOf: (item: T) => string): Difference<T>[] {
  const removed = Map.groupBy(
    all.filter(({ now }) => !now),
    ({ old }) => old && keyOf(old.content),
  );
  const joined = new Set<Difference<T>>();
  const moved = all.map((own) => {
    const other = own.old || !own.now ? undefined : removed.get(keyOf(own.now.content))?.pop();
    if (other) joined.add(other);
    return other ? { ...own, old: other.old, isMoved: true } : own;
  });
  return moved.filter((own) => !joined.has(own));
}

/** What follows the text of a cell that is struck through. */
export const STRUCK = "(struck through)";

/** A line through a row switches it off, so it counts as a part of what the cells say. */
function shownCells(sheet: Sheet | undefined): Cells {
  const cells = sheet?.cells.slice(0, filledRows(sheet.cells)) ?? [];
  for (const [row = 1, column = 0] of sheet?.struck ?? []) {
    cells[row - 1] = cells[row - 1]?.map((text, place) => (place === column ? `${text} ${STRUCK}` : text)) ?? [];
  }
  return cells;
}

function sheetChanges(old: Sheet[], now: Sheet[]): SheetChange[] {
  // A text file's sheet has no name, and is the same sheet as a workbook's only one.
  const isRenamed = old.length === 1 && now.length === 1;
  const among = (all: Sheet[], name: string): Sheet | undefined => all.find((own) => own.name === name || isRenamed);
  const shared = (all: Sheet[], others: Sheet[]): string[] =>
    all.map(({ name }) => name).filter((name) => among(others, name));
  const [oldOrder, order] = [shared(old, now), shared(now, old)];
  const names = [...now, ...old.filter(({ name }) => !among(now, name))].map(({ name }) => name);
  const all = names.map((name): SheetChange => {
    const [before, after] = [among(old, name), among(now, name)];
    const keyOf = (line: readonly string[]): string => line.join("\0").replace(/\0+$/, "");
    const rows = withMoves(differences(shownCells(before), shownCells(after), keyOf), keyOf).filter((row) =>
      [row.old, row.now].some((own) => own?.content.some(Boolean)),
    );
    const sheet = after ?? before;
    const isMoved = !isRenamed && oldOrder.indexOf(name) !== order.indexOf(name);
    const note = !before
      ? "new"
      : !after
        ? "deleted"
        : before.hidden !== after.hidden
          ? after.hidden
            ? "hidden"
            : "shown"
          : isMoved
            ? "moved"
            : undefined;
    return { name, note, rows, headings: sheet?.headings ? sheet.cells[sheet.headings - 1] : undefined };
  });
  return all.filter(({ note, rows }) => note ?? rows.length);
}

async function sheetsOf(bundle: Bundle | undefined, signal: AbortSignal): Promise<Sheet[]> {
  if (!bundle || formOf(mainOf(bundle)) !== "table") return [];
  const body = { files: { [mainOf(bundle)]: bundle.files[mainOf(bundle)] ?? "" }, cells: true };
  return withCells((await call("post", "/v1/author/sheets", { body, signal })).sheets);
}

/** With nothing old, everything is new. */
export async function changesBetween(
  place: Place,
  old: Bundle | undefined,
  now: Bundle,
  signal: AbortSignal,
): Promise<Changes> {
  // A flow that cannot be drawn is compared as text.
  const undrawn = (thrown: unknown): undefined => {
    if (Problem.of(thrown).kind !== "input") throw thrown;
  };
  const flow = isFlow(now) ? await flowChanges(old, now, place.titleOf, signal).catch(undrawn) : undefined;
  const tables = [old, now].map((own) => own && mainOf(own)).filter((name) => name && formOf(name) === "table");
  const names = changedFiles(old?.files ?? {}, now.files);
  const both = names.some((name) => tables.includes(name))
    ? await Promise.all([sheetsOf(old, signal), sheetsOf(now, signal)])
    : [];
  const files = names
    .filter((name) => !tables.includes(name) && !(flow && [mainOf(now), old && mainOf(old)].includes(name)))
    .map((name): FileChange => {
      const [before, after] = [old?.files[name] ?? "", now.files[name] ?? ""];
      if (typeof before !== "string" || typeof after !== "string") return { name };
      const lines = (text: string): string[] => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []);
      return { name, lines: differences(lines(before), lines(after), String) };
    });
  const [was, is] = [old, now].map((own) => JSON.stringify(own?.options ?? now.options));
  if (was !== is) files.push({ name: "How the rule is read", lines: differences([String(was)], [String(is)], String) });
  return { sheets: sheetChanges(both[0] ?? [], both[1] ?? []), flow, files, isFirst: !old };
}

/** The columns in which a row differs. */
export function changedColumns({ old, now }: Difference<readonly string[]>): number[] {
  const width = Math.max(old?.content.length ?? 0, now?.content.length ?? 0);
  return [...Array(width).keys()].filter((column) => (old?.content[column] ?? "") !== (now?.content[column] ?? ""));
}

export function countCells({ sheets }: Changes): number {
  return sheets.flatMap(({ rows }) => rows).reduce((sum, row) => sum + changedColumns(row).length, 0);
}
