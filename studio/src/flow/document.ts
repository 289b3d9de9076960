// A canvas's file. Its nodes and edges stay the objects that the file has, so that nothing unknown is lost.

import { mainOf } from "../api/files";
import { digitsOf, isObject } from "../api/json";
import type { Bundle } from "../api/types";

export type Members = Record<string, unknown>;

export interface Canvas {
  /** All of the file, whose lists `nodes` and `edges` take the place of. */
  file: Members;
  nodes: readonly Members[];
  edges: readonly Members[];
}

export interface Point {
  x: number;
  y: number;
}

/** An editor may have saved a text as a number or a boolean. */
export const textOf = (value: unknown): string =>
  typeof value === "string" ? value : typeof value === "boolean" ? String(value) : (digitsOf(value) ?? "");
export const membersOf = (value: unknown): Members => (isObject(value) ? value : {});
export const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const tagsIn = (value: unknown): string[] => itemsOf(value).map(textOf).filter(Boolean);

export const textOfFlow = (bundle: Bundle): string => textOf(bundle.files[mainOf(bundle)]);
export const idOf = (item: Members): string => textOf(item.id);
export const typeOf = (node: Members): string => textOf(node.type);
export const dataOf = (item: Members): Members => membersOf(item.data);
/** What a flow can say, and Vue Flow has no place for. */
export const oursOf = (item: Members): Members => membersOf(item.pointsman);

/** Forms save named values as an object, or as a list of `{key, value}`. */
export function pairsOf(value: unknown): Members {
  if (!Array.isArray(value)) return membersOf(value);
  return Object.fromEntries(value.map(membersOf).map((pair) => [textOf(pair.key), pair.value]));
}

export function positionOf(node: Members): Point | undefined {
  const [x = Number.NaN, y = Number.NaN] = ["x", "y"].map((axis) => Number(digitsOf(membersOf(node.position)[axis])));
  return Number.isFinite(x) && Number.isFinite(y) ? { x, y } : undefined;
}

/** The members with some changed. One that is `undefined` is taken out. */
export function changed(members: Members, changes: Members): Members {
  return Object.fromEntries(Object.entries({ ...members, ...changes }).filter(([, value]) => value !== undefined));
}

/** It gives `undefined` for a flow that is no canvas. */
export function canvasOf(file: unknown): Canvas | undefined {
  if (!isObject(file)) return undefined;
  const lists = isObject(file.view_flow) ? file.view_flow : file;
  const [nodes, edges] = [itemsOf(lists.nodes), itemsOf(lists.edges)];
  const isOne = isObject(file.view_flow) || "edges" in file || "id" in membersOf(nodes[0]);
  if (!isOne || "uuid" in membersOf(nodes[0]) || !nodes.every(isObject) || !edges.every(isObject)) return undefined;
  return { file, nodes, edges };
}

/** The last one that was read or written. Nodes that she has not touched then stay the same objects. */
let last: { text: string; canvas?: Canvas } | undefined;

/** Every number keeps its spelling, since `1.0` and `1` are not the same to all that a flow sends them to. */
export function readCanvas(text: string): Canvas | undefined {
  const asWritten = (_key: string, value: unknown, context?: { source?: string }): unknown =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? JSON.rawJSON(context.source)
      : value;
  if (last?.text !== text) {
    try {
      last = { text, canvas: canvasOf(JSON.parse(text.replace(/^\uFEFF/, ""), asWritten)) };
    } catch {
      last = { text };
    }
  }
  return last.canvas;
}

export function writeCanvas({ file: old, nodes, edges }: Canvas): string {
  const file = isObject(old.view_flow)
    ? { ...old, view_flow: { ...old.view_flow, nodes, edges } }
    : { ...old, nodes, edges };
  last = { text: `${JSON.stringify(file, null, 2)}\n`, canvas: { file, nodes, edges } };
  return last.text;
}

/** All that the file says besides its nodes, its edges and where an editor was looking. */
export function settingsOf({ file }: Canvas): Members {
  const seen = { nodes: undefined, edges: undefined, view_flow: undefined, viewport: undefined, zoom: undefined };
  return changed(file, { ...seen, position: undefined, timestamp: undefined });
}
