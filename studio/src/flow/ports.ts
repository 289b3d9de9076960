// The ways out of a step, and which of them each arrow leaves by.

import type { Schemas } from "../api/types";
import { routeName } from "../ui/wording";
import { dataOf, itemsOf, type Members, membersOf, tagsIn, textOf, typeOf } from "./document";
import { type Entries, kindOf, neverDecides, termsOf } from "./kinds";

export const FAILS = "_exception";
export const TIMES_OUT = "_timeout";

export interface Port {
  /** Ports with the same tags are one. */
  key: string;
  title: string;
  tags: string[];
  /** What an edge has as its `sourceHandle`. */
  handle?: string;
  /** Whether the handle alone gives an edge its tags. A port that goes then leaves an error, and no arrow that never fires. */
  isOfPalette?: boolean;
  /** Whether it is drawn only once an arrow leaves by it. */
  isSpare?: boolean;
  /** Whether only an arrow names it, although the step's ports are known. */
  isStray?: boolean;
}

export interface Ways {
  ports: Port[];
  /** The port of each edge that leaves the step. */
  portOf: Map<Members, Port>;
}

export const keyOf = (tags: readonly string[]): string => JSON.stringify(tags.toSorted());

const WORDS = new Map([
  ["true", "yes"],
  ["false", "no"],
  [FAILS, "if it fails"],
  [TIMES_OUT, "no answer in time"],
]);

/** What a route is called on a step of this type. */
export function routeOf(tags: readonly string[], type: string): string {
  const name = (tag: string): string =>
    tag === "default" && type === "switch" ? "anything else" : (WORDS.get(tag) ?? routeName(tag));
  return tags.length ? tags.map(name).join(" or ") : "otherwise";
}

export function handlersOf(node: Members): Schemas["SurveyedPort"][] {
  return itemsOf(dataOf(node).handlers)
    .map(membersOf)
    .map(({ id, name, tags }) => ({
      id: textOf(id),
      title: textOf(name),
      tags: tagsIn(tags).length ? tagsIn(tags) : tagsIn([name]),
    }));
}

export function waysOf(
  node: Members,
  leaving: readonly Members[],
  entries: Entries,
  surveyed: Schemas["SurveyedNode"] | undefined,
): Ways {
  const [type, kind, terms] = [typeOf(node), kindOf(node, entries), termsOf(node)];
  const entry = entries.get(type);
  const [own, handlers] = [surveyed?.ports ?? entry?.ports, handlersOf(node)];
  const ports = new Map<string, Port>();
  const add = (port: Omit<Port, "key" | "title">, title?: string, key = keyOf(port.tags)): Port => {
    const isPlain = !title || [port.handle, ...port.tags].includes(title) || port.handle === TIMES_OUT;
    if (!ports.has(key)) ports.set(key, { ...port, key, title: isPlain ? routeOf(port.tags, type) : title });
    return ports.get(key) as Port;
  };
  const hasDeadline = Boolean(textOf(terms.for) || textOf(terms.until));
  for (const { id, title, tags } of own ?? []) {
    // Most tables have a row for every case. The checks say if this one has not.
    const isSpare = id === TIMES_OUT ? !hasDeadline : id === "default" && kind === "rule";
    add({ handle: id, tags, isOfPalette: !!entry, isSpare }, title);
  }
  for (const { id, title, tags } of handlers.filter(({ tags }) => tags.length > 0)) add({ handle: id, tags }, title);

  // These are the handles that the compiler knows. It passes over any other, unless it knows some.
  const byHandle = new Map([...(entry ? (own ?? []) : []), ...handlers].map((port) => [port.id, port.tags]));
  const tagsOf = (edge: Members): string[] | undefined => {
    const [given, handle] = [tagsIn(dataOf(edge).tags), textOf(edge.sourceHandle)];
    if (given.length > 0 || !handle) return given;
    return byHandle.get(handle) ?? (handle === FAILS ? [FAILS] : byHandle.size || kind === "unknown" ? undefined : []);
  };
  const isKnown = own !== undefined && own !== null && own.length > 0;
  for (const edge of leaving) {
    const [tags, handle] = [tagsOf(edge), textOf(edge.sourceHandle)];
    const isStray = isKnown && !tags?.some((tag) => own.some((port) => port.tags.includes(tag)));
    if (!tags) add({ handle, tags: [handle], isOfPalette: true, isStray }, undefined, handle);
    else if (tags.length > 0 && keyOf(tags) !== keyOf([FAILS])) add({ tags, isStray });
  }
  if (kind === "wait" && textOf(terms.signal) && hasDeadline) add({ tags: [TIMES_OUT] });

  const isAlways = neverDecides(kind) && !isKnown;
  for (const port of isAlways ? ports.values() : []) port.title = `always (marked ${port.title})`;
  const decides = !isAlways && (ports.size > 0 || kind === "rule" || kind === "script");
  const plain = add({ tags: [], isSpare: decides });
  plain.title = decides ? plain.title : "";
  const canFail = !["start", "end", "join", "delay"].includes(kind);
  if (canFail || leaving.some((edge) => tagsOf(edge)?.includes(FAILS))) {
    add({ handle: FAILS, tags: [FAILS], isSpare: true });
  }
  const portOf = (edge: Members): Port => {
    const tags = tagsOf(edge);
    return ports.get(tags ? keyOf(tags) : textOf(edge.sourceHandle)) ?? plain;
  };
  return { ports: [...ports.values()], portOf: new Map(leaving.map((edge) => [edge, portOf(edge)])) };
}
