// What an edit does to the grid at once. The server then makes it in the file, and has the last word.

import type { Edit, Schemas } from "../api/types";

export type Cells = readonly (readonly string[])[];
export type Sheet = Omit<Schemas["SheetView"], "cells"> & { cells: Cells };

type LineEdit = Extract<Edit, { insert: unknown } | { remove: unknown } | { move: unknown }>;

export function sheetOf(edit: Edit): string {
  return (Object.values(edit)[0] as { sheet: string }).sheet;
}

/** The sheets of a reply. Any that came without cells has the ones that it had. */
export function withCells(views: Schemas["SheetView"][], known: readonly Sheet[] = []): Sheet[] {
  return views.map((view) => ({
    ...view,
    cells: view.cells ?? known.find((own) => own.name === view.name)?.cells ?? [],
  }));
}

function padded<T>(items: readonly T[], length: number, empty: T): T[] {
  return items.concat(new Array<T>(Math.max(0, length - items.length)).fill(empty));
}

/** `first` is the number of the first line, which is 1 for rows and 0 for columns. */
function shifted<T>(items: readonly T[], edit: LineEdit, first: number, empty: T): T[] {
  if ("remove" in edit) return items.toSpliced(edit.remove.at - first, edit.remove.count);
  if ("insert" in edit) {
    const at = edit.insert.at - first;
    return [...items.slice(0, at), ...padded([], at < items.length ? edit.insert.count : 0, empty), ...items.slice(at)];
  }
  const [at, before, count] = [edit.move.at - first, edit.move.before - first, edit.move.count];
  const all = padded(items, Math.max(at + count, before), empty);
  const moved = all.splice(at, count);
  const to = before > at ? Math.max(at, before - count) : before;
  return [...all.slice(0, to), ...moved, ...all.slice(to)];
}

function changed(sheet: Sheet, edit: LineEdit | Extract<Edit, { write: unknown }>): Sheet {
  if ("write" in edit) {
    const { row, column, cells } = edit.write;
    const rows = padded(sheet.cells, row - 1 + cells.length, []);
    cells.forEach((line, down) => {
      const old = rows[row - 1 + down] ?? [];
      rows[row - 1 + down] = [...padded(old.slice(0, column), column, ""), ...line, ...old.slice(column + line.length)];
    });
    return { ...sheet, cells: rows };
  }
  if ((Object.values(edit)[0] as { lines: Schemas["Lines"] }).lines === "columns") {
    const cells = sheet.cells.map((line) => shifted(line, edit, 0, ""));
    return { ...sheet, cells, roles: shifted(sheet.roles, edit, 0, null), struck: [] };
  }
  const cells = shifted(sheet.cells, edit, 1, []);
  const top = sheet.headings ? cells.indexOf(sheet.cells[sheet.headings - 1] ?? []) + 1 : 0;
  return { ...sheet, cells, headings: top || null, struck: [] };
}

export function edited(sheets: readonly Sheet[], edit: Edit): readonly Sheet[] {
  const name = sheetOf(edit);
  const others = (): Sheet[] => sheets.filter((own) => own.name !== name);
  if ("follow" in edit) return sheets;
  if ("remove_sheet" in edit) return others();
  if ("place_sheet" in edit) {
    const own = sheets.find((sheet) => sheet.name === name) ?? {
      name,
      hidden: false,
      roles: [],
      struck: [],
      cells: [],
    };
    return others().toSpliced(edit.place_sheet.place, 0, own);
  }
  return sheets.map((own) => (own.name === name ? changed(own, edit) : own));
}

/** Whether an edit changes what a table's rows say, and not only its headings. */
export function changesRules(sheets: readonly Sheet[], edit: Edit): boolean {
  const top = sheets.find(({ name }) => name === sheetOf(edit))?.headings ?? 0;
  return !("write" in edit) || edit.write.row + edit.write.cells.length - 1 > top;
}

/** Whether the server may rewrite the references of formulas when it makes this edit. */
export const movesReferences = (edit: Edit): boolean => !("write" in edit) || !!edit.write.copied;

/** How many rows there are, up to the last that has something in it. */
export function filledRows(cells: Cells): number {
  return cells.findLastIndex((line) => line.some(Boolean)) + 1;
}

export function lettersOf(column: number): string {
  return (column >= 26 ? lettersOf(Math.floor(column / 26) - 1) : "") + String.fromCharCode(65 + (column % 26));
}

/** The column of a cell's name, such as `C4`. */
export function columnIn(cell: string): number {
  return [...cell.replace(/\d+$/, "")].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1;
}
