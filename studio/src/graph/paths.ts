// The course of an arrow. One that ran behind a box would seem to end there, so it goes round.

import type { Point } from "../flow/document";
import { type Arrow, type Box, entranceOf, exitOf, heightOf, type Picture, SIZE } from "./picture";

/** How near an arrow comes to a box that it passes, and to another arrow in the same lane. */
const CLEAR = 12;
const APART = 6;
const TURN = 44;

function curve(from: Point, to: Point): string {
  const bend = Math.min(160, Math.max(24, Math.abs(to.x - from.x) / 2));
  return `C${from.x + bend} ${from.y} ${to.x - bend} ${to.y} ${to.x} ${to.y}`;
}

/** `lane` is the height at which it runs from `lane.from` to `lane.to`, if it cannot go straight. */
export function pathBetween(from: Point, entrance: Point, lane?: { y: number; from: number; to: number }): string {
  const to = { x: entrance.x - 2, y: entrance.y };
  const head = `M${to.x - 7} ${to.y - 5}L${to.x} ${to.y}L${to.x - 7} ${to.y + 5}`;
  const start = `M${from.x} ${from.y}`;
  if (!lane) return start + curve(from, to) + head;
  const { y } = lane;
  if (to.x > from.x)
    return `${start}${curve(from, { x: lane.from, y })}H${lane.to}${curve({ x: lane.to, y }, to)}${head}`;
  const [out, back] = [from.x + TURN, to.x - TURN];
  return `${start}C${out} ${from.y} ${out} ${y} ${from.x} ${y}H${to.x}C${back} ${y} ${back} ${to.y} ${to.x} ${to.y}${head}`;
}

/** The stretches of height that none of these boxes takes up. */
function gapsBetween(boxes: readonly Box[]): [number, number][] {
  const gaps: [number, number][] = [];
  let bottom = Number.NEGATIVE_INFINITY;
  for (const box of boxes.toSorted((left, right) => left.y - right.y)) {
    if (box.y - CLEAR >= bottom) gaps.push([bottom, box.y - CLEAR]);
    bottom = Math.max(bottom, box.y + heightOf(box) + CLEAR);
  }
  return [...gaps, [bottom, Number.POSITIVE_INFINITY]];
}

/** The path of each arrow, by its id. */
export function pathsOf({ boxes, arrows }: Picture): Map<string, string> {
  const [byId, used] = [new Map(boxes.map((box) => [box.id, box])), new Map<number, number>()];
  const pathOf = ({ from: source, outlet, to: target }: Arrow): string => {
    const [start, end] = [byId.get(source), byId.get(target)];
    if (!start || !end) return "";
    const [from, to] = [exitOf(start, outlet), entranceOf(end)];
    const isForwards = to.x - 2 > from.x;
    const between = boxes.filter(({ x }) =>
      isForwards ? x > from.x && x + SIZE.width < to.x : x < from.x && x + SIZE.width > to.x,
    );
    const isInTheWay = (box: Box): boolean =>
      box.y - CLEAR < Math.max(from.y, to.y) && box.y + heightOf(box) + CLEAR > Math.min(from.y, to.y);
    if (isForwards && !between.some(isInTheWay)) return pathBetween(from, to);
    const lanes = gapsBetween(isForwards ? between : [...between, start, end]).map(([top, bottom]) => {
      const y = Math.min(bottom, Math.max(top, (from.y + to.y) / 2));
      return { top, bottom, y, detour: Math.abs(from.y - y) + Math.abs(to.y - y) };
    });
    const { top, bottom, y } = lanes.reduce((best, own) => (own.detour < best.detour ? own : best));
    const before = used.get(y) ?? 0;
    used.set(y, before + 1);
    const aside = y === bottom ? Math.max(top, y - (before % 6) * APART) : Math.min(bottom, y + (before % 6) * APART);
    const sides = between.map(({ x }) => x);
    return pathBetween(from, to, { y: aside, from: Math.min(...sides), to: Math.max(...sides) + SIZE.width });
  };
  return new Map(arrows.map((arrow) => [arrow.id, pathOf(arrow)]));
}
