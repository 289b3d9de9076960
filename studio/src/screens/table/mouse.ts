// Selecting cells and lines with the mouse, and dragging lines to another place.

import type { MouseEvent as ReactMouseEvent } from "react";
import type { Commands } from "./commands";
import { type Layout, NUMBERS_WIDTH, ROW_HEIGHT, spotAt } from "./geometry";
import { at, has, rangeOf, type Selection, type Spot } from "./selection";

/** The edge between two lines at which dragged ones would land. */
export interface Drop {
  lines: "rows" | "columns";
  before: number;
}

export interface Board {
  scroller: HTMLElement;
  layout: Layout;
  selection: Selection;
  commands: Commands;
  select(selection: Selection): void;
  showDrop(drop: Drop | undefined): void;
}

const LEFT_BUTTON = 0;

export function drag(onMove: (event: MouseEvent) => void, onEnd?: () => void): void {
  addEventListener("mousemove", onMove);
  const end = (): void => {
    removeEventListener("mousemove", onMove);
    onEnd?.();
  };
  addEventListener("mouseup", end, { once: true });
}

export function press(
  event: ReactMouseEvent,
  { scroller, layout, selection, commands, select, showDrop }: Board,
): void {
  const box = scroller.getBoundingClientRect();
  const spotOf = ({ clientX, clientY }: { clientX: number; clientY: number }): Spot =>
    spotAt(layout, clientX - box.left + scroller.scrollLeft, clientY - box.top + scroller.scrollTop);
  const whole =
    event.clientY - box.top < ROW_HEIGHT ? "columns" : event.clientX - box.left < NUMBERS_WIDTH ? "rows" : undefined;
  const [spot, range] = [spotOf(event), rangeOf(selection, layout)];
  const isOnSelected = has(range, spot) && (whole === undefined || whole === selection.whole);
  if (event.button !== LEFT_BUTTON) {
    if (!isOnSelected) select({ ...at(spot), whole });
  } else if (whole && isOnSelected && !event.shiftKey) {
    const [first, last] = whole === "rows" ? [range.top, range.bottom] : [range.left, range.right];
    let by = 0;
    const follow = (moved: MouseEvent): void => {
      const line = spotOf(moved)[whole === "rows" ? "row" : "column"];
      by = line < first ? line - first : Math.max(line - last, 0);
      showDrop(by ? { lines: whole, before: by < 0 ? line : line + 1 } : undefined);
    };
    drag(follow, () => {
      showDrop(undefined);
      commands.move(whole, by);
    });
  } else {
    const active = event.shiftKey ? selection.active : spot;
    select({ active, corner: spot, whole });
    drag((moved) => select({ active, corner: spotOf(moved), whole }));
  }
}
