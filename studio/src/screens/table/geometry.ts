// Where rows and columns lie, in pixels. Only those in sight are drawn.

import { type RefObject, useLayoutEffect, useState } from "react";
import { filledRows, type Sheet } from "../../draft/sheets";
import { count, type Size, type Spot, widthOf } from "./selection";

/** The style sheet has these too. */
export const ROW_HEIGHT = 32;
export const NUMBERS_WIDTH = 56;

const SPARE = { rows: 40, columns: 3, leastColumns: 8, drawn: 4 };
const WIDTH = { least: 120, most: 300, perLetter: 7.4, padding: 26, narrowest: 48 };
const SAMPLED_ROWS = 60;

export interface Layout extends Size {
  /** Where each column starts, and where the last one ends. */
  edges: number[];
  filled: number;
}

/** `widths` has those that she has set by hand. */
export function layoutOf({ cells, headings }: Sheet, widths: Record<number, number>): Layout {
  const [filled, top] = [filledRows(cells), (headings ?? 1) - 1];
  const columns = Math.max(widthOf(cells) + SPARE.columns, SPARE.leastColumns);
  const sample = cells.slice(top, top + SAMPLED_ROWS);
  const edges = [NUMBERS_WIDTH];
  for (const column of count(0, columns - 1)) {
    const longest = Math.max(0, ...sample.map((line) => line[column]?.length ?? 0));
    const fitting = Math.min(Math.max(longest * WIDTH.perLetter + WIDTH.padding, WIDTH.least), WIDTH.most);
    edges.push((edges[column] ?? 0) + Math.round(Math.max(widths[column] ?? fitting, WIDTH.narrowest)));
  }
  return { rows: filled + SPARE.rows, columns, edges, filled };
}

export const leftOf = ({ edges }: Layout, column: number): number => edges[Math.min(column, edges.length - 1)] ?? 0;
/** The letters of the columns take the first line. */
export const topOf = (row: number): number => (row + 1) * ROW_HEIGHT;

export function spotAt(layout: Layout, x: number, y: number): Spot {
  const column = layout.edges.findLastIndex((edge) => edge <= x);
  const row = Math.floor(y / ROW_HEIGHT) - 1;
  return {
    row: Math.min(Math.max(row, 0), layout.rows - 1),
    column: Math.min(Math.max(column, 0), layout.columns - 1),
  };
}

export interface Sight {
  left: number;
  top: number;
  width: number;
  height: number;
}

export function useSight(scroller: RefObject<HTMLElement | null>): Sight {
  const [sight, setSight] = useState<Sight>({ left: 0, top: 0, width: innerWidth, height: innerHeight });
  useLayoutEffect(() => {
    const own = scroller.current;
    if (!own) return;
    const look = (): void =>
      setSight({ left: own.scrollLeft, top: own.scrollTop, width: own.clientWidth, height: own.clientHeight });
    const observer = new ResizeObserver(look);
    observer.observe(own);
    own.addEventListener("scroll", look, { passive: true });
    return () => observer.disconnect();
  }, [scroller]);
  return sight;
}

/** The rows and the columns to draw. The active cell is always among them, as it may have her typing in it. */
export function drawn(
  layout: Layout,
  { left, top, width, height }: Sight,
  active: Spot,
): { rows: number[]; columns: number[] } {
  const [first, last] = [spotAt(layout, left, top), spotAt(layout, left + width, top + height)];
  const lines = (from: number, to: number, own: number): number[] =>
    [...new Set([...count(from, to), own])].sort((a, b) => a - b);
  return {
    rows: lines(Math.max(first.row - SPARE.drawn, 0), Math.min(last.row + SPARE.drawn, layout.rows - 1), active.row),
    columns: lines(first.column, last.column, active.column),
  };
}

export function bringIntoSight(scroller: HTMLElement, layout: Layout, { row, column }: Spot): void {
  const fit = (now: number, start: number, end: number): number => Math.min(Math.max(now, end), start);
  const { scrollTop, scrollLeft, clientHeight, clientWidth } = scroller;
  scroller.scrollTop = fit(scrollTop, topOf(row) - ROW_HEIGHT, topOf(row + 1) - clientHeight);
  scroller.scrollLeft = fit(
    scrollLeft,
    leftOf(layout, column) - NUMBERS_WIDTH,
    leftOf(layout, column + 1) - clientWidth,
  );
}
