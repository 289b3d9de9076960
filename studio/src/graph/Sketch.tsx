// What follows the pointer: the boxes that she drags with their arrows, a new arrow, or a frame around boxes.
//
// It is painted on a canvas. If an element moved, the browser would sort all the others into layers again at each move.

import { type ReactNode, useLayoutEffect, useRef } from "react";
import { type Store, useStore } from "../store";
import type { Camera } from "./camera";
import type { Gesture } from "./gestures";
import { pathBetween } from "./paths";
import { type Arrow, type Box, entranceOf, exitOf, heightOf, SIZE, titled } from "./picture";

interface Colours {
  line: string;
  paper: string;
  text: string;
}

function paintBox(pen: CanvasRenderingContext2D, box: Box, { paper, text }: Colours): void {
  const outline = new Path2D();
  outline.roundRect(box.x, box.y, SIZE.width, heightOf(box), 10);
  pen.save();
  pen.fillStyle = paper;
  pen.fill(outline);
  pen.stroke(outline);
  pen.clip(outline);
  Object.assign(pen, { fillStyle: text, font: "600 13px Inter", textBaseline: "middle" });
  pen.fillText(box.title, box.x + 14, box.y + SIZE.head / 2);
  Object.assign(pen, { font: "12px Inter", textAlign: "right" });
  for (const { key, title } of titled(box)) pen.fillText(title, box.x + SIZE.width - 14, exitOf(box, key).y);
  pen.restore();
}

interface Props {
  gesture: Store<Gesture>;
  camera: Camera;
  boxes: ReadonlyMap<string, Box>;
  /** The arrows of the boxes that she is dragging. */
  arrows: Arrow[];
}

export function Sketch({ gesture, camera, boxes, arrows }: Props): ReactNode {
  const [sheet, colours] = [useRef<HTMLCanvasElement>(null), useRef<Colours>(undefined)];
  const { moving, drawing, framing } = useStore(gesture);
  const shifted = (id: string): Box | undefined => {
    const box = boxes.get(id);
    return box && moving?.ids.has(id) ? { ...box, x: box.x + moving.by.x, y: box.y + moving.by.y } : box;
  };
  useLayoutEffect(() => {
    const [own, pen] = [sheet.current, sheet.current?.getContext("2d")];
    if (!own || !pen) return;
    // It is on the page only while a gesture lasts, in which neither its size nor its colours change.
    if (!colours.current) {
      const { stroke, fill, color } = getComputedStyle(own);
      colours.current = { line: stroke, paper: fill, text: color };
      [own.width, own.height] = [own.clientWidth * devicePixelRatio, own.clientHeight * devicePixelRatio];
    }
    pen.reset();
    pen.setTransform(camera.matrix(devicePixelRatio));
    Object.assign(pen, { strokeStyle: colours.current.line, lineWidth: 2.5, lineCap: "round", lineJoin: "round" });
    for (const { from, outlet, to } of arrows) {
      const [start, end] = [shifted(from), shifted(to)];
      if (start && end) pen.stroke(new Path2D(pathBetween(exitOf(start, outlet), entranceOf(end))));
    }
    for (const box of [...(moving?.ids ?? [])].flatMap((id) => shifted(id) ?? [])) paintBox(pen, box, colours.current);
    if (drawing) pen.stroke(new Path2D(pathBetween(drawing.from, drawing.to)));
    if (framing) pen.strokeRect(framing.x, framing.y, framing.width, framing.height);
  });
  return <canvas ref={sheet} className="sketch" />;
}
