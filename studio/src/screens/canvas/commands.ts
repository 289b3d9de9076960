// What the buttons, the keys and the clipboard do on the canvas.

import { type Canvas, dataOf, type Members, type Point, positionOf, readCanvas, textOf } from "../../flow/document";
import type { Drawn } from "../../flow/drawn";
import { freeName, partOf, withArrow, withData, withEdge, withoutSteps, withPart, withPlaces } from "../../flow/edits";
import type { Camera } from "../../graph/camera";
import { type Editing, GRID, NOTHING, type Selection } from "../../graph/gestures";
import { freeSpot, laidOut, rightOf } from "../../graph/layout";
import { boundsOf, SIZE } from "../../graph/picture";
import type { Offer } from "./offers";

export interface Desk {
  drawn: Drawn;
  selection: Selection;
  camera: Camera;
  select(selection: Selection): void;
  draw(canvas: Canvas, run?: string): void;
}

export interface Commands extends Editing {
  add(offer: Offer, at?: Point): void;
  nudge(by: Point): void;
  remove(): void;
  /** The selected steps as a canvas of their own. */
  copied(): string | undefined;
  /** It gives false if the text is no canvas. */
  paste(text: string): boolean;
  tidy(): void;
}

export function commandsOf({ drawn, selection, camera, select, draw }: Desk): Commands {
  const { boxes } = drawn.picture;
  const insert = (part: Pick<Canvas, "nodes" | "edges">): void => {
    const [canvas, ids] = withPart(drawn, part);
    draw(canvas);
    select({ boxes: new Set(ids) });
  };
  const move = (ids: ReadonlySet<string>, by: Point, run?: string): void => {
    camera.isHers = true;
    draw(
      withPlaces(drawn, (id, { x, y }) => (ids.has(id) ? { x: x + by.x, y: y + by.y } : { x, y })),
      run,
    );
  };
  return {
    move,
    nudge: ({ x, y }) => move(selection.boxes, { x: x * 2 * GRID, y: y * 2 * GRID }, `nudge ${[...selection.boxes]}`),
    connect(from, outlet, to) {
      const step = drawn.steps.get(from);
      const port = step?.ports.find(({ key }) => key === outlet);
      if (step && port) draw(withArrow(drawn, step, port, to));
    },
    add({ node }, at) {
      const [chosen, { x, y }] = [boxes.find(({ id }) => selection.boxes.has(id)), at ?? camera.middle];
      const centred = { x: Math.round(x - SIZE.width / 2), y: Math.round(y - SIZE.head / 2) };
      const beside = chosen ?? (camera.isHers ? undefined : boxes.at(-1));
      // An end is followed by nothing, so the next step goes below it.
      const wanted = beside ? (beside.kind === "end" ? beside : rightOf(beside)) : centred;
      const position = at ? centred : freeSpot(boxes, wanted);
      const [key, keys] = [textOf(dataOf(node).key), new Set(drawn.canvas.nodes.map((own) => textOf(dataOf(own).key)))];
      camera.isHers ||= at !== undefined;
      insert({
        nodes: [{ ...withData(node, { key: key ? freeName(key, keys, "_") : undefined }), position }],
        edges: [],
      });
      if (camera.isHers) camera.reveal({ ...position, width: SIZE.width, height: 2 * SIZE.head });
    },
    remove() {
      const edge = selection.arrow === undefined ? undefined : drawn.edges.get(selection.arrow);
      if (edge) draw(withEdge(drawn, edge, undefined));
      else if (selection.boxes.size > 0) draw(withoutSteps(drawn, selection.boxes));
      select(NOTHING);
    },
    copied: () => (selection.boxes.size > 0 ? JSON.stringify(partOf(drawn, selection.boxes), null, 2) : undefined),
    paste(text) {
      const part = readCanvas(text);
      if (!part?.nodes.length) return false;
      const places = part.nodes.map((node, place) => positionOf(node) ?? { x: 0, y: place * 2 * SIZE.head });
      const [top, whole] = [Math.min(...places.map(({ y }) => y)), boundsOf(boxes)];
      // It goes below all else, where it hides nothing.
      const moved = (node: Members, place: number): Members => {
        const { x = 0, y = 0 } = places[place] ?? {};
        return { ...node, position: { x, y: y - top + whole.y + whole.height + SIZE.head } };
      };
      insert({ nodes: part.nodes.map(moved), edges: part.edges });
      const area = {
        x: places[0]?.x ?? 0,
        y: whole.y + whole.height + SIZE.head,
        width: SIZE.width,
        height: 2 * SIZE.head,
      };
      if (camera.isHers) camera.reveal(area);
      return true;
    },
    tidy() {
      const places = laidOut(drawn.picture);
      camera.isHers = false;
      draw(withPlaces(drawn, (id, shown) => places.get(id) ?? shown));
    },
  };
}
