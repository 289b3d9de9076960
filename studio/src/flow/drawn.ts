// A canvas with all that the server says of it, and its picture.

import { call } from "../api/client";
import { asDraft } from "../api/files";
import { Problem } from "../api/problem";
import type { Bundle, Schemas } from "../api/types";
import { placed } from "../graph/layout";
import type { Arrow, Box, Picture } from "../graph/picture";
import {
  type Canvas,
  canvasOf,
  idOf,
  type Members,
  oursOf,
  positionOf,
  readCanvas,
  textOf,
  textOfFlow,
} from "./document";
import { captionOf, type Entries, type Entry, kindOf, titleOf } from "./kinds";
import { type Ways, waysOf } from "./ports";

/** What the server says of a flow's file. */
export interface Survey extends Pick<Schemas["Surveyed"], "nodes" | "exact"> {
  entries: Entries;
  /** The text that was surveyed, and its canvas. For a flow that was written as text, the server drew that. */
  text: string;
  canvas: Canvas;
}

export interface Step extends Ways {
  /** Its id, made unique if the file has that twice. */
  id: string;
  node: Members;
}

export interface Drawn {
  canvas: Canvas;
  survey: Survey;
  steps: ReadonlyMap<string, Step>;
  /** The edge of each arrow. */
  edges: ReadonlyMap<string, Members>;
  picture: Picture;
}

export async function surveyOf(bundle: Bundle, signal?: AbortSignal): Promise<Survey> {
  const { options: _, ...body } = asDraft(bundle);
  const own = bundle.palettes?.length ? { files: body.files, palettes: body.palettes } : {};
  const [{ nodes, exact, ...surveyed }, palette] = await Promise.all([
    call("post", "/v1/author/canvas", { body, signal }),
    call("post", "/v1/author/palette", { body: own, signal }),
  ]);
  const text = textOfFlow(bundle);
  const canvas = canvasOf(surveyed.canvas) ?? readCanvas(text);
  if (!canvas) throw new Problem({ kind: "input", message: "This file is no flow that can be drawn." });
  const entries = new Map((palette.entries as unknown as Entry[]).map((entry) => [entry.type, entry]));
  return { nodes, exact, entries, text, canvas };
}

/** The same ids, of which each that was there before has a mark added. */
function distinct(ids: string[]): string[] {
  const counts = new Map<string, number>();
  return ids.map((id) => {
    const count = counts.get(id) ?? 0;
    counts.set(id, count + 1);
    return count ? `${id}\n${count}` : id;
  });
}

/** The box that an edge leads to. One in another flow is `flow:node`. */
export function targetOf(edge: Members, canvas: Canvas): string {
  const flow = textOf(oursOf(edge).flowId);
  return flow && flow !== textOf(canvas.file.id) ? `${flow}:${textOf(edge.target)}` : textOf(edge.target);
}

/** `nameOf` gives a rule's or a flow's name as she knows it. */
export function drawnOf(canvas: Canvas, survey: Survey, nameOf: (name: string) => string): Drawn {
  const { entries } = survey;
  const leaving = Map.groupBy(canvas.edges, (edge) => textOf(edge.source));
  const [ids, edgeIds] = [distinct(canvas.nodes.map(idOf)), distinct(canvas.edges.map(idOf))];
  const surveyed = new Map(Object.entries(survey.nodes));
  const steps = new Map(
    canvas.nodes.map((node, place): [string, Step] => {
      const id = ids[place] ?? "";
      return [id, { id, node, ...waysOf(node, leaving.get(id) ?? [], entries, surveyed.get(id)) }];
    }),
  );
  const arrows = canvas.edges.map(
    (edge, place): Arrow => ({
      id: edgeIds[place] ?? "",
      from: textOf(edge.source),
      outlet: steps.get(textOf(edge.source))?.portOf.get(edge)?.key ?? "",
      to: targetOf(edge, canvas),
      look: textOf(oursOf(edge).active) === "-1" ? "off" : undefined,
    }),
  );
  const boxOf = ({ id, node, ports, portOf }: Step): Box => {
    const [used, kind] = [new Set(portOf.values()), kindOf(node, entries)];
    const shown = ports.filter((port) => !port.isSpare || used.has(port));
    const outlets = shown.map(({ key, title, isStray }) => ({ key, title, isWrong: isStray }));
    const caption = kind === "end" && used.size > 0 ? "Passes on" : captionOf(node, entries, nameOf);
    return { id, kind, title: titleOf(node, entries), caption, outlets, x: 0, y: 0 };
  };
  // An arrow to or from a step that is not there is shown too, so that she can see it and mend it.
  const elsewhere = new Set(
    canvas.edges.filter((own) => targetOf(own, canvas) !== textOf(own.target)).map((own) => targetOf(own, canvas)),
  );
  const ghost = (id: string): Box => {
    const [kind, caption] = elsewhere.has(id)
      ? (["call", "In another flow"] as const)
      : (["unknown", "There is no such step"] as const);
    return { id, kind, title: id || "No step", caption, outlets: [], isFaint: true, x: 0, y: 0 };
  };
  const missing = new Set(arrows.flatMap(({ from, to }) => [from, to]).filter((id) => !steps.has(id)));
  const boxes = [...[...steps.values()].map(boxOf), ...[...missing].map(ghost)];
  const picture = placed({ boxes, arrows }, (id) => positionOf(steps.get(id)?.node ?? {}));
  return {
    canvas,
    survey,
    steps,
    picture,
    edges: new Map(canvas.edges.map((edge, place) => [edgeIds[place] ?? "", edge])),
  };
}
