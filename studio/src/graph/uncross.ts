// Fewer crossings in a drawing that has been laid out. The library that does that knows nothing of the order of outlets.

import type { Point } from "../flow/document";
import { type Arrow, type Box, entranceOf, exitOf, heightOf } from "./picture";

const ROUNDS = 4;

type Line = [Point, Point];

const sideOf = ([from, to]: Line, point: Point): number =>
  Math.sign((to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x));
const parts = (line: Line, [from, to]: Line): boolean => sideOf(line, from) * sideOf(line, to) < 0;

/** Swaps neighbours in a column wherever that lets fewer arrows cross. It moves the boxes that it is given. */
export function uncross(boxes: Box[], arrows: readonly Arrow[]): void {
  const byId = new Map(boxes.map((box) => [box.id, box]));
  const crossingsAt = (pair: Box[]): number => {
    const lines = arrows.flatMap(({ from, outlet, to }) => {
      const [start, end] = [byId.get(from), byId.get(to)];
      if (!start || !end) return [];
      const line: Line = [exitOf(start, outlet), entranceOf(end)];
      return { line, isOwn: pair.includes(start) || pair.includes(end) };
    });
    const crossed = (own: Line): number => lines.filter(({ line }) => parts(own, line) && parts(line, own)).length;
    return lines.reduce((sum, { line, isOwn }) => sum + (isOwn ? crossed(line) : 0), 0);
  };
  const swap = (upper: Box, lower: Box): void => {
    [upper.y, lower.y] = [lower.y + heightOf(lower) - heightOf(upper), upper.y];
  };
  const columns = [...Map.groupBy(boxes, ({ x }) => x).values()];
  for (const column of Array.from({ length: ROUNDS }, () => columns).flat()) {
    let [upper, ...rest] = column.toSorted((left, right) => left.y - right.y);
    for (const lower of rest) {
      if (!upper) return;
      const before = crossingsAt([upper, lower]);
      swap(upper, lower);
      if (crossingsAt([upper, lower]) < before) continue;
      swap(lower, upper);
      upper = lower;
    }
  }
}
