// What a pointer does on a picture: it pans, selects, moves boxes and draws arrows.

import type { PointerEvent as ReactPointerEvent } from "react";
import type { Point } from "../flow/document";
import type { Store } from "../store";
import type { Camera } from "./camera";
import { type Area, areaOf, exitOf, overlap, type Picture } from "./picture";

export interface Selection {
  boxes: ReadonlySet<string>;
  arrow?: string;
}

export const NOTHING: Selection = { boxes: new Set() };
export const only = (id: string): Selection => ({ boxes: new Set([id]) });

export interface Editing {
  move(ids: ReadonlySet<string>, by: Point): void;
  connect(from: string, outlet: string, to: string): void;
}

/** What is under way. Only the few elements that show it follow this. */
export interface Gesture {
  moving?: { ids: ReadonlySet<string>; by: Point };
  drawing?: { from: Point; to: Point };
  framing?: Area;
}

export interface Scene {
  picture: Picture;
  camera: Camera;
  gesture: Store<Gesture>;
  selection: Selection;
  select(selection: Selection): void;
  editing?: Editing;
}

const SLIP = 4;
export const GRID = 8;

export const dataAround = (target: EventTarget | null, name: string): string | undefined =>
  target instanceof Element ? (target.closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? undefined) : undefined;

/** `end` is given the last event, unless the pointer never moved. Escape gives up. */
function track(
  first: ReactPointerEvent,
  scene: Scene,
  move: (event: PointerEvent) => void,
  end: (last?: PointerEvent) => void,
): void {
  const listening = new AbortController();
  const { signal } = listening;
  let hasMoved = false;
  const giveUp = (): void => {
    listening.abort();
    scene.gesture.set({});
  };
  const onMove = (event: PointerEvent): void => {
    hasMoved ||= Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) > SLIP;
    if (!hasMoved) return;
    // The browser then need not find what lies under the pointer at each move, which takes longer the more there is.
    scene.camera.frame?.setPointerCapture(event.pointerId);
    move(event);
  };
  const onUp = (event: PointerEvent): void => {
    end(hasMoved ? event : undefined);
    giveUp();
  };
  addEventListener("pointermove", onMove, { signal });
  addEventListener("pointerup", onUp, { signal });
  addEventListener("pointercancel", giveUp, { signal });
  addEventListener("keydown", ({ key }) => key === "Escape" && giveUp(), { signal });
}

function pan(event: ReactPointerEvent, scene: Scene, onClick: () => void): void {
  let last: { clientX: number; clientY: number } = event;
  const move = (now: PointerEvent): void => {
    scene.camera.pan(now.clientX - last.clientX, now.clientY - last.clientY);
    last = now;
  };
  track(event, scene, move, (moved) => moved || onClick());
}

function frame(event: ReactPointerEvent, scene: Scene): void {
  const start = scene.camera.under(event);
  const move = (now: PointerEvent): void => {
    const { x, y } = scene.camera.under(now);
    const size = { width: Math.abs(x - start.x), height: Math.abs(y - start.y) };
    scene.gesture.set({ framing: { x: Math.min(x, start.x), y: Math.min(y, start.y), ...size } });
  };
  track(event, scene, move, () => {
    const { framing } = scene.gesture.get();
    const within = scene.picture.boxes.filter((box) => framing && overlap(areaOf(box), framing));
    scene.select({ boxes: new Set([...scene.selection.boxes, ...within.map(({ id }) => id)]) });
  });
}

function drag(event: ReactPointerEvent, scene: Scene, editing: Editing, id: string): void {
  const { camera, gesture, selection } = scene;
  if (event.shiftKey || event.ctrlKey || event.metaKey) {
    const others = [...selection.boxes].filter((own) => own !== id);
    scene.select({ boxes: new Set(selection.boxes.has(id) ? others : [...others, id]) });
    return;
  }
  const [ids, start] = [selection.boxes.has(id) ? selection.boxes : new Set([id]), camera.under(event)];
  const move = (now: PointerEvent): void => {
    const { x, y } = camera.under(now);
    gesture.set({ moving: { ids, by: { x: x - start.x, y: y - start.y } } });
  };
  track(event, scene, move, (moved) => {
    const by = gesture.get().moving?.by;
    scene.select(moved ? { boxes: ids } : only(id));
    if (by) editing.move(ids, { x: Math.round(by.x / GRID) * GRID, y: Math.round(by.y / GRID) * GRID });
  });
}

function draw(event: ReactPointerEvent, scene: Scene, editing: Editing, id: string, outlet: string): void {
  const box = scene.picture.boxes.find((own) => own.id === id);
  const move = (now: PointerEvent): void =>
    box && scene.gesture.set({ drawing: { from: exitOf(box, outlet), to: scene.camera.under(now) } });
  track(event, scene, move, (last) => {
    const to = last && dataAround(document.elementFromPoint(last.clientX, last.clientY), "box");
    // A slip of the hand within the box must not make a loop. The step's own panel can.
    if (to !== undefined && to !== id) editing.connect(id, outlet, to);
    scene.select(only(id));
  });
}

export function begin(event: ReactPointerEvent, scene: Scene): void {
  const [id, outlet, arrow] = ["box", "outlet", "arrow"].map((name) => dataAround(event.target, name));
  const { editing } = scene;
  if (event.button > 1 || dataAround(event.target, "aside") !== undefined) return;
  if (!editing || event.button === 1 || id === undefined) {
    if (editing && event.shiftKey) frame(event, scene);
    else pan(event, scene, () => scene.select(id === undefined ? { ...NOTHING, arrow } : only(id)));
  } else if (outlet === undefined) drag(event, scene, editing, id);
  else draw(event, scene, editing, id, outlet);
}
