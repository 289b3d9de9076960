// A flow as boxes and arrows. Every size is worked out and none is measured, so drawing never waits for a layout.

import type { Point } from "../flow/document";
import type { Kind } from "../flow/kinds";

export interface Outlet {
  key: string;
  /** One with no title is the only plain way on, and sits beside the box's own title. */
  title: string;
  isWrong?: boolean;
}

export interface Box extends Point {
  id: string;
  kind: Kind;
  title: string;
  caption: string;
  outlets: Outlet[];
  /** Why it stands out, in a word or two. `look` is the class that colours it. */
  note?: { look: string; text: string };
  isFaint?: boolean;
}

export interface Arrow {
  id: string;
  from: string;
  outlet: string;
  to: string;
  look?: "taken" | "faint" | "added" | "removed" | "off";
  /** Its place in a run's route, so that the route lights up in order. */
  turn?: number;
}

export interface Picture {
  boxes: Box[];
  arrows: Arrow[];
}

export interface Area extends Point {
  width: number;
  height: number;
}

/** These are in `graph.css` too. */
export const SIZE = { width: 188, head: 52, outlet: 24, foot: 6 };

export const titleIn = (picture: Picture | undefined, id: string): string | undefined =>
  picture?.boxes.find((box) => box.id === id)?.title;

export const titled = (box: Pick<Box, "outlets">): Outlet[] => box.outlets.filter(({ title }) => title);

export function heightOf(box: Pick<Box, "outlets">): number {
  const rows = titled(box).length;
  return SIZE.head + (rows && rows * SIZE.outlet + SIZE.foot);
}

export const areaOf = (box: Box): Area => ({ x: box.x, y: box.y, width: SIZE.width, height: heightOf(box) });

export function exitOf(box: Box, outlet: string): Point {
  const row = titled(box).findIndex(({ key }) => key === outlet);
  return { x: box.x + SIZE.width, y: box.y + (row < 0 ? SIZE.head / 2 : SIZE.head + (row + 0.5) * SIZE.outlet) };
}

export const entranceOf = (box: Box): Point => ({ x: box.x, y: box.y + SIZE.head / 2 });

export function boundsOf(boxes: readonly Box[]): Area {
  const edge = (pick: (a: number, b: number) => number, side: (box: Box) => number): number =>
    boxes.length ? boxes.map(side).reduce((left, right) => pick(left, right)) : 0;
  const [x, y] = [edge(Math.min, (box) => box.x), edge(Math.min, (box) => box.y)];
  const [right, bottom] = [edge(Math.max, (box) => box.x + SIZE.width), edge(Math.max, (box) => box.y + heightOf(box))];
  return { x, y, width: right - x, height: bottom - y };
}

export function overlap(left: Area, right: Area, margin = 0): boolean {
  const meet = (start: number, size: number, other: number, otherSize: number): boolean =>
    start < other + otherSize + margin && other < start + size + margin;
  return meet(left.x, left.width, right.x, right.width) && meet(left.y, left.height, right.y, right.height);
}
