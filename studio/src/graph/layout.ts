// Where boxes go when nobody has placed them.

import { Graph, layout } from "@dagrejs/dagre";
import type { Point } from "../flow/document";
import { type Box, boundsOf, heightOf, overlap, type Picture, SIZE } from "./picture";
import { uncross } from "./uncross";

const GAP = { across: 80, down: 40 };
/** Past this many arrows, finding few crossings would hold the page up for seconds. */
const MOST_TO_UNTANGLE = 300;

/** Each box goes one column further than the box that first leads to it. */
function inColumns({ boxes, arrows }: Picture): Map<string, Point> {
  const leaving = Map.groupBy(arrows, ({ from }) => from);
  const entered = new Set(arrows.map(({ to }) => to));
  const [byId, places, bottoms] = [new Map(boxes.map((box) => [box.id, box])), new Map<string, Point>(), [0]];
  for (const root of [...boxes.filter(({ id }) => !entered.has(id)), ...boxes]) {
    const queue = [{ box: root, column: 0, top: 0 }];
    for (const { box, column, top } of queue) {
      if (places.has(box.id)) continue;
      const y = Math.max(bottoms[column] ?? 0, top);
      places.set(box.id, { x: column * (SIZE.width + GAP.across), y });
      bottoms[column] = y + heightOf(box) + GAP.down;
      const next = leaving.get(box.id)?.flatMap(({ to }) => byId.get(to) ?? []) ?? [];
      queue.push(...next.map((own) => ({ box: own, column: column + 1, top: y })));
    }
  }
  return places;
}

/** From left to right, in the direction of the arrows. */
export function laidOut(picture: Picture): Map<string, Point> {
  const { boxes, arrows } = picture;
  if (Math.max(arrows.length, boxes.length) > MOST_TO_UNTANGLE) return inColumns(picture);
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: GAP.across, nodesep: GAP.down, edgesep: GAP.down });
  // An id may be any text, such as `constructor`, and the library keeps them as the keys of plain objects.
  const names = new Map(boxes.map(({ id }, place) => [id, `box${place}`]));
  for (const [place, box] of boxes.entries())
    graph.setNode(`box${place}`, { width: SIZE.width, height: heightOf(box) });
  for (const [from, to] of arrows.map((arrow) => [names.get(arrow.from), names.get(arrow.to)])) {
    if (from && to && from !== to) graph.setEdge(from, to, {});
  }
  layout(graph);
  const moved = boxes.map((box, place): Box => {
    const { x, y } = graph.node(`box${place}`);
    return { ...box, x: Math.round(x - SIZE.width / 2), y: Math.round(y - heightOf(box) / 2) };
  });
  uncross(moved, arrows);
  return new Map(moved.map(({ id, x, y }) => [id, { x, y }]));
}

/** Gives each box the place that `known` has for it. The others are laid out below those, and none hides another. */
export function placed(picture: Picture, known: (id: string) => Point | undefined): Picture {
  const taken = new Set<string>();
  const apart = (box: Box, { x, y }: Point): Box => {
    let down = y;
    while (taken.has(`${x} ${down}`)) down -= heightOf(box) + GAP.down;
    taken.add(`${x} ${down}`);
    return { ...box, x, y: down };
  };
  const fixed = new Map(
    picture.boxes.flatMap((box) => [known(box.id) ?? []].flat().map((at) => [box, apart(box, at)])),
  );
  const loose = picture.boxes.filter((box) => !fixed.has(box));
  const bounds = boundsOf([...fixed.values()]);
  const below = fixed.size ? bounds.y + bounds.height + 2 * GAP.down : 0;
  const places = loose.length ? laidOut({ boxes: loose, arrows: picture.arrows }) : undefined;
  const moved = (box: Box): Box => {
    const at = places?.get(box.id) ?? box;
    return { ...box, x: bounds.x + at.x, y: below + at.y };
  };
  return { ...picture, boxes: picture.boxes.map((box) => fixed.get(box) ?? moved(box)) };
}

/** The first place at or below this one where a new box touches no other. */
export function freeSpot(boxes: readonly Box[], wanted: Point): Point {
  const area = { ...wanted, width: SIZE.width, height: SIZE.head + 2 * SIZE.outlet };
  const near = boxes.filter((box) => Math.abs(box.x - wanted.x) < SIZE.width + GAP.down).toSorted((a, b) => a.y - b.y);
  for (const box of near) {
    const other = { ...box, width: SIZE.width, height: heightOf(box) };
    if (overlap(area, other, GAP.down - 1)) area.y = other.y + other.height + GAP.down;
  }
  return { x: Math.round(area.x), y: Math.round(area.y) };
}

export const rightOf = (box: Box): Point => ({ x: box.x + SIZE.width + GAP.across, y: box.y });
