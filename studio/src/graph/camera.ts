// Which part of a picture is in sight. It moves one element and renders nothing, so its cost does not grow with the flow.

import type { Point } from "../flow/document";
import type { Area } from "./picture";

const ZOOM = { least: 0.02, most: 2 };
const MARGIN = 32;

export class Camera {
  frame: HTMLElement | null = null;
  world: HTMLElement | null = null;
  /** Whether she has chosen what to look at. Until then, it follows the picture. */
  isHers = false;
  #shift: Point = { x: 0, y: 0 };
  #zoom = 1;

  #show(shift: Point, zoom: number): void {
    [this.#shift, this.#zoom] = [shift, zoom];
    this.world?.style.setProperty("transform", `translate(${shift.x}px, ${shift.y}px) scale(${zoom})`);
  }

  get #bounds(): DOMRect {
    return this.frame?.getBoundingClientRect() ?? new DOMRect();
  }

  /** The place in the picture that is under a pointer. */
  under({ clientX, clientY }: { clientX: number; clientY: number }): Point {
    const { left, top } = this.#bounds;
    return { x: (clientX - left - this.#shift.x) / this.#zoom, y: (clientY - top - this.#shift.y) / this.#zoom };
  }

  /** What takes a place in the picture to one in the frame, which has so many dots to a pixel. */
  matrix(dots: number): DOMMatrix {
    return new DOMMatrix().scale(dots).translate(this.#shift.x, this.#shift.y).scale(this.#zoom);
  }

  get middle(): Point {
    const { left, top, width, height } = this.#bounds;
    return this.under({ clientX: left + width / 2, clientY: top + height / 2 });
  }

  pan(x: number, y: number): void {
    this.isHers = true;
    this.#show({ x: this.#shift.x + x, y: this.#shift.y + y }, this.#zoom);
  }

  zoomBy(factor: number, around: Point = this.middle): void {
    const zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, this.#zoom * factor));
    const { x, y } = this.#shift;
    this.isHers = true;
    this.#show({ x: x + around.x * (this.#zoom - zoom), y: y + around.y * (this.#zoom - zoom) }, zoom);
  }

  /** It shows all of an area if that leaves a zoom of `least`, and else the area's start. */
  fit(area: Area, start: Point = area, least = ZOOM.least): void {
    const { width, height } = this.#bounds;
    const whole = Math.min(1, (width - 2 * MARGIN) / area.width, (height - 2 * MARGIN) / area.height);
    const zoom = Math.max(least, whole);
    const x =
      area.width * zoom > width - MARGIN ? MARGIN - start.x * zoom : (width - area.width * zoom) / 2 - area.x * zoom;
    const isTall = area.height * zoom > height - 2 * MARGIN;
    const y = isTall
      ? Math.min(height / 2 - start.y * zoom, MARGIN - area.y * zoom)
      : (height - area.height * zoom) / 2 - area.y * zoom;
    this.#show({ x, y }, zoom);
  }

  /** Moves as little as it takes for an area to be in sight. */
  reveal(area: Area): void {
    const { width, height } = this.#bounds;
    const within = (shift: number, start: number, size: number, room: number): number =>
      Math.max(MARGIN / 2 - start * this.#zoom, Math.min(shift, room - MARGIN / 2 - (start + size) * this.#zoom));
    const { x, y } = this.#shift;
    this.#show({ x: within(x, area.x, area.width, width), y: within(y, area.y, area.height, height) }, this.#zoom);
  }
}
