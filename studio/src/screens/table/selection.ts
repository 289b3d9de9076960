// Which cells are selected, and where a key takes her. Rows and columns are both counted from 0 here.

import type { Cells } from "../../draft/sheets";

export interface Spot {
  row: number;
  column: number;
}

export interface Selection {
  /** The cell that typing goes into. */
  active: Spot;
  /** The opposite corner of the range. */
  corner: Spot;
  whole?: "rows" | "columns";
}

export interface Range {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

export interface Size {
  rows: number;
  columns: number;
}

export const at = (spot: Spot): Selection => ({ active: spot, corner: spot });
export const textAt = (cells: Cells, { row, column }: Spot): string => cells[row]?.[column] ?? "";
export const widthOf = (cells: Cells): number =>
  cells.reduce((most, line) => Math.max(most, line.findLastIndex(Boolean) + 1), 0);

/** `size` is how far whole rows and columns reach. */
export function rangeOf({ active, corner, whole }: Selection, size: Size): Range {
  const [top, bottom] = whole === "columns" ? [0, size.rows - 1] : [active.row, corner.row].sort((a, b) => a - b);
  const [left, right] = whole === "rows" ? [0, size.columns - 1] : [active.column, corner.column].sort((a, b) => a - b);
  return { top: top ?? 0, left: left ?? 0, bottom: Math.max(bottom ?? 0, 0), right: Math.max(right ?? 0, 0) };
}

export const has = ({ top, left, bottom, right }: Range, { row, column }: Spot): boolean =>
  top <= row && row <= bottom && left <= column && column <= right;

export function count(from: number, to: number): number[] {
  return Array.from({ length: Math.max(0, to - from + 1) }, (_, place) => from + place);
}

export function cellsIn(cells: Cells, { top, left, bottom, right }: Range): string[][] {
  const columns = count(left, right);
  return count(top, bottom).map((row) => columns.map((column) => textAt(cells, { row, column })));
}

export function stepped({ row, column }: Spot, [down, across]: [number, number], size: Size): Spot {
  const within = (line: number, lines: number): number => Math.min(Math.max(line, 0), lines - 1);
  return { row: within(row + down, size.rows), column: within(column + across, size.columns) };
}

/** The end of the block of filled cells, or else the start of the next one, as with Ctrl and an arrow in a spreadsheet. */
export function jumped(cells: Cells, from: Spot, step: [number, number], size: Size): Spot {
  let spot = stepped(from, step, size);
  const isInBlock = !!textAt(cells, from) && !!textAt(cells, spot);
  for (;;) {
    const next = stepped(spot, step, size);
    const isAtEdge = next.row === spot.row && next.column === spot.column;
    if (isAtEdge || (isInBlock ? !textAt(cells, next) : textAt(cells, spot))) return spot;
    spot = next;
  }
}

/** The next cell after this one that has the text, going round at the end. */
export function found(cells: Cells, after: Spot, text: string): Spot | undefined {
  const wanted = text.toLowerCase();
  for (let step = 0; step <= cells.length; step += 1) {
    const row = (Math.min(after.row, cells.length) + step) % cells.length;
    const first = step === 0 && row === after.row ? after.column + 1 : 0;
    const column = cells[row]?.findIndex((own, place) => place >= first && own.toLowerCase().includes(wanted)) ?? -1;
    if (column >= 0) return { row, column };
  }
  return undefined;
}
