// A run's route on the graph that it ran on.

import type { Schemas } from "../../api/types";
import type { Point } from "../../flow/document";
import { type Kind, kindOfEntry, LABELS, neverDecides } from "../../flow/kinds";
import { FAILS, keyOf, routeOf } from "../../flow/ports";
import { placed } from "../../graph/layout";
import type { Arrow, Box, Picture } from "../../graph/picture";

type Drawing = Schemas["Drawing"];

const KINDS = new Map<string, Kind>([
  ["", "end"],
  ["start", "start"],
  ["join", "join"],
  ["table", "rule"],
  ["rule", "rule"],
  ["packaged rule", "rule"],
  ["JavaScript contract", "script"],
  ["Rego policy", "script"],
  ["code", "code"],
  ["service", "service"],
  ["wait", "wait"],
  ["plugin", "plugin"],
  ["goto", "call"],
]);

export const kindOfDrawn = ({ kind }: Schemas["DrawnNode"]): Kind => KINDS.get(kind) ?? kindOfEntry(kind);

/** A step that is broken off counts as failed, although nothing was wrong with it. */
export const wasStopped = ({ status }: Drawing, { error }: Schemas["DrawnVisit"]): boolean =>
  status === "stopped" && /\bstopped\b/.test(error ?? "");

export interface Lighting {
  /** Whether the run waits at this node. */
  isAt(node: Schemas["DrawnNode"]): boolean;
  /** Where the flow's author put a step. */
  placeOf(id: string): Point | undefined;
  nameOf(name: string): string;
}

/** A box's id is its node's place in the drawing. Of the flows that were called, only the steps that ran are shown. */
export function pictureOf(drawing: Drawing, { isAt, placeOf, nameOf }: Lighting): Picture {
  const { flow, nodes, visits } = drawing;
  const byNode = Map.groupBy(visits, ({ node }) => node);
  const isShown = (place: number): boolean => !!nodes[place]?.id && (nodes[place].flow === flow || byNode.has(place));
  const turns = new Map<string, number>();
  for (const [turn, { node, taken }] of visits.entries()) {
    // The step that ends a call takes the arrows of the step that made the call.
    const caller = visits.slice(0, turn).findLast((own) => nodes[own.node]?.kind === "goto")?.node;
    for (const { to, tags } of taken) {
      const has = (place: number): boolean =>
        !!nodes[place]?.next.some((own) => own.to === to && keyOf(own.tags) === keyOf(tags));
      const key = JSON.stringify([!has(node) && caller !== undefined && has(caller) ? caller : node, keyOf(tags), to]);
      turns.set(key, turns.get(key) ?? turn);
    }
  }
  const drawn = nodes.flatMap((node, from) => node.next.map(({ to, tags }) => JSON.stringify([from, keyOf(tags), to])));
  const arrows = [...new Set([...drawn, ...turns.keys()])].flatMap((id): Arrow[] => {
    const [from, outlet, to] = JSON.parse(id) as [number, string, number];
    const turn = turns.get(id);
    return isShown(from) && isShown(to)
      ? [{ id, from: `${from}`, outlet, to: `${to}`, turn, look: turn === undefined ? "faint" : "taken" }]
      : [];
  });
  const boxOf = (node: Schemas["DrawnNode"], place: number): Box => {
    const [own = [], kind] = [byNode.get(place), kindOfDrawn(node)];
    const decides = !neverDecides(kind) && node.next.some(({ tags }) => tags.some((tag) => tag !== FAILS));
    const titleOf = (tags: string[]): string => (decides || tags.includes(FAILS) ? routeOf(tags, node.kind) : "");
    const outlets = new Map(node.next.map(({ tags }) => [keyOf(tags), titleOf(tags)]));
    const note = own.some(({ error }) => error)
      ? own.some((visit) => wasStopped(drawing, visit))
        ? { look: "warning", text: "Stopped here" }
        : { look: "error", text: "Failed" }
      : isAt(node) && own.length
        ? { look: "warning", text: "Waits here" }
        : own.length
          ? { look: "info", text: own.length > 1 ? `${own.length} times` : "" }
          : undefined;
    const label = kind === "end" && node.next.length ? "Passes on" : LABELS[kind];
    const detail = node.flow === flow ? node.rule && nameOf(node.rule) : `in ${nameOf(node.flow)}`;
    // The order in which arrows were drawn says nothing, so routes are in that of the canvas, with the odd ones last.
    const rank = (key: string): string => key.replace('"true"', '"a"').replace(/^\[("_|\])/, "~$&");
    const shown = [...outlets]
      .map(([key, title]) => ({ key, title }))
      .toSorted((left, right) => (rank(left.key) < rank(right.key) ? -1 : 1));
    return {
      id: `${place}`,
      kind,
      title: node.title,
      caption: [label, detail].filter(Boolean).join(" · "),
      outlets: shown,
      note,
      isFaint: !note,
      x: 0,
      y: 0,
    };
  };
  const boxes = nodes.flatMap((node, place) => (isShown(place) ? [boxOf(node, place)] : []));
  const known = (id: string): Point | undefined => {
    const node = nodes[Number(id)];
    return node?.flow === flow ? placeOf(node.id) : undefined;
  };
  return placed({ boxes, arrows }, known);
}
