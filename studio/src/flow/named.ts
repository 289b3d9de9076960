// The rules and flows that a flow names, as the things that the studio can open.

import { isTestFile, mainOf, stemOf } from "../api/files";
import { parseIfJson } from "../api/json";
import type { Bundle, Files } from "../api/types";
import type { Place } from "../places/place";
import { flowIdOf, nameOf } from "../places/registry";
import { itemsOf, type Members, membersOf, oursOf, readCanvas, textOf, textOfFlow } from "./document";
import { calledFlowOf, ruleOf } from "./kinds";

const folderOf = (path: string): string[] => path.split("/").slice(0, -1);

/** The path in the folder of what a flow names. */
export function pathFrom(flow: string, name: string): string {
  const step = (parts: string[], part: string): string[] =>
    part === ".." ? parts.slice(0, -1) : part === "." ? parts : [...parts, part];
  return name.split("/").reduce(step, folderOf(flow)).join("/");
}

/** What a flow writes to name the rule with this id. */
export function nameFor(place: Place, flow: Bundle, id: string): string {
  if (!place.isFolder) return id;
  const [from, to] = [folderOf(mainOf(flow)), id.split("/")];
  const shared = [...from, undefined].findIndex((part, at) => part !== to[at] || at === to.length - 1);
  return [...from.slice(shared).map(() => ".."), ...to.slice(shared)].join("/");
}

/** The id of the rule that a flow names. A file that came with a flow on a host has none. */
export function ruleIdOf(place: Place, flow: Bundle, name: string): string | undefined {
  const path = pathFrom(mainOf(flow), name);
  if (place.isFolder) return path;
  return path in flow.files ? undefined : name.replace(/@.*/, "").replace("{tenant}", place.me.tenant ?? "");
}

const documentOf = (bundle: Bundle): Members => membersOf(parseIfJson(textOfFlow(bundle).trim()));

/** The id that runs and other flows know a flow by. */
export function idInRuns(place: Place, id: string, bundle: Bundle): string {
  const { uuid, id: own } = documentOf(bundle);
  return place.isFolder ? textOf(uuid) || textOf(own) || stemOf(id) : nameOf(id);
}

export interface FoundFlow {
  id: string;
  /** Its id in runs and in other flows. */
  name: string;
  bundle?: Bundle;
}

/** In a folder, only a flow's file says what its id is, so each is read. */
export async function flowsIn(place: Place, signal: AbortSignal): Promise<FoundFlow[]> {
  const ids = (await place.list(signal)).items.filter(({ kind }) => kind === "flow").map(({ id }) => id);
  if (!place.isFolder) return ids.map((id) => ({ id, name: nameOf(id) }));
  const read = async (id: string): Promise<FoundFlow[]> => {
    const bundle = (await place.current(id).catch(() => undefined))?.bundle;
    return bundle ? [{ id, name: idInRuns(place, id, bundle), bundle }] : [];
  };
  return (await Promise.all(ids.map(read))).flat();
}

export async function flowCalled(place: Place, name: string, signal: AbortSignal): Promise<string | undefined> {
  return place.isFolder ? (await flowsIn(place, signal)).find((flow) => flow.name === name)?.id : flowIdOf(name);
}

function namedIn(bundle: Bundle): { rules: string[]; flows: string[] } {
  const canvas = readCanvas(textOfFlow(bundle));
  const written = canvas ? [] : itemsOf(documentOf(bundle).nodes).map(membersOf);
  const flows = [
    ...(canvas?.nodes.map(calledFlowOf) ?? []),
    ...(canvas?.edges.map((edge) => oursOf(edge).flowId) ?? []),
    ...written
      .flatMap((node) => [membersOf(node.goto).from, ...itemsOf(node.next)])
      .map((own) => membersOf(own).flowId),
  ];
  return { rules: canvas?.nodes.flatMap((node) => ruleOf(node) ?? []) ?? [], flows: flows.map(textOf).filter(Boolean) };
}

/** What a flow in a folder needs of it, beyond the files that it was opened with. A host looks those up itself. */
export async function besideOf(place: Place, bundle: Bundle): Promise<Bundle["beside"]> {
  const [{ rules, flows }, main] = [namedIn(bundle), mainOf(bundle)];
  const lacking = new Set(rules.map((name) => pathFrom(main, name)).filter((path) => !(path in bundle.files)));
  const read = await Promise.all([...lacking].map((path) => place.current(path).catch(() => undefined)));
  const all = flows.length ? await flowsIn(place, AbortSignal.timeout(60_000)) : [];
  const [wanted, called] = [new Set(flows), [] as Bundle[]];
  for (const name of wanted) {
    const other = all.find((flow) => flow.name === name && flow.id !== main)?.bundle;
    if (other) called.push(other);
    for (const further of other ? namedIn(other).flows : []) wanted.add(further);
  }
  const entries = [...read.flatMap((own) => own?.bundle ?? []), ...called].flatMap((own) => Object.entries(own.files));
  const files: Files = Object.fromEntries(entries.filter(([name]) => !isTestFile(name) && !(name in bundle.files)));
  return entries.length ? { files, flows: called.map(mainOf) } : undefined;
}
