// What she can do to a canvas. Each gives a new one, in which all that it did not touch is as it was.

import { digitsOf } from "../api/json";
import {
  type Canvas,
  changed,
  dataOf,
  idOf,
  itemsOf,
  type Members,
  membersOf,
  oursOf,
  type Point,
  textOf,
  typeOf,
} from "./document";
import { type Drawn, type Step, targetOf } from "./drawn";
import { kindOf, termsOf } from "./kinds";
import { FAILS, handlersOf, type Port, TIMES_OUT } from "./ports";

/** The first name from `wanted` on that is not taken, which it then takes. */
export function freeName(wanted: string, taken: Set<string>, joint = "-"): string {
  const stem = wanted.replace(/[-_ ]\d+$/, "");
  let name = wanted;
  for (let count = 2; taken.has(name); count += 1) name = `${stem}${joint}${count}`;
  taken.add(name);
  return name;
}

/** The canvas with each step where it is shown, so that those which were only laid out stay put from now on. */
export function withPlaces(
  { canvas, picture }: Drawn,
  placeOf: (id: string, shown: Point) => Point = (_, at) => at,
): Canvas {
  const nodes = canvas.nodes.map((node, place) => {
    const box = picture.boxes[place];
    const { x, y } = box ? placeOf(box.id, box) : { x: 0, y: 0 };
    const old = membersOf(node.position);
    return Number(digitsOf(old.x)) === x && Number(digitsOf(old.y)) === y ? node : { ...node, position: { x, y } };
  });
  return { ...canvas, nodes };
}

export function withStep(drawn: Drawn, id: string, change: (node: Members) => Members): Canvas {
  const [canvas, at] = [withPlaces(drawn), [...drawn.steps.keys()].indexOf(id)];
  return { ...canvas, nodes: canvas.nodes.map((node, place) => (place === at ? change(node) : node)) };
}

export const withData = (node: Members, changes: Members): Members => ({
  ...node,
  data: changed(dataOf(node), changes),
});

export function withMeta(node: Members, changes: Members): Members {
  const meta = changed(membersOf(dataOf(node).meta), changes);
  return withData(node, { meta: Object.keys(meta).length ? meta : undefined });
}

/**
 * Gives a service, a plugin or a wait these ports. It must then name one, where the protocol would have it take them
 * all, and the checks know to ask for an arrow from each.
 */
export function withAnswers(node: Members, ports: { title: string; tags: string[] }[]): Members {
  const old = itemsOf(dataOf(node).handlers);
  const known = new Map(handlersOf(node).map(({ tags }, place) => [JSON.stringify(tags), old[place]]));
  const handlers = ports.map(
    ({ title, tags }) => known.get(JSON.stringify(tags)) ?? { id: tags.join(), name: title, tags },
  );
  const own = withData(node, { handlers: handlers.length ? handlers : undefined });
  if (typeOf(node) === "goto") return own;
  const tags = ports.map((port) => port.tags);
  const waits = Boolean(textOf(termsOf(node).signal));
  const palette = { ports: waits ? [...tags, [TIMES_OUT]] : tags };
  return withMeta(own, ports.length ? { must_route: true, palette } : { must_route: undefined, palette: undefined });
}

export function withArrow(drawn: Drawn, step: Step, port: Port, to: string): Canvas {
  const isThere = [...step.portOf].some(([edge, own]) => own === port && targetOf(edge, drawn.canvas) === to);
  const target = drawn.steps.get(to);
  if (isThere || !target) return drawn.canvas;
  const asksOthers = ["service", "plugin"].includes(kindOf(step.node, drawn.survey.entries));
  const mustRoute = asksOthers && port.tags.some((tag) => tag !== FAILS);
  const canvas = withStep(drawn, step.id, (node) => (mustRoute ? withMeta(node, { must_route: true }) : node));
  const edge = changed(
    { id: freeName("arrow", new Set(canvas.edges.map(idOf))), source: step.node.id, target: target.node.id },
    { sourceHandle: port.handle, data: port.isOfPalette || port.tags.length === 0 ? undefined : { tags: port.tags } },
  );
  return { ...canvas, edges: [...canvas.edges, edge] };
}

export function withEdge(drawn: Drawn, old: Members, now: Members | undefined): Canvas {
  return {
    ...withPlaces(drawn),
    edges: drawn.canvas.edges.flatMap((edge): Members[] => (edge !== old ? [edge] : now ? [now] : [])),
  };
}

/** The same arrow to another step of this flow. */
export function redirected(edge: Members, target: Step): Members {
  const ours = changed(oursOf(edge), { flowId: undefined });
  return changed(edge, { target: target.node.id, pointsman: Object.keys(ours).length ? ours : undefined });
}

export function withoutSteps(drawn: Drawn, ids: ReadonlySet<string>): Canvas {
  const { nodes, edges, file } = withPlaces(drawn);
  const isLeft = (edge: Members): boolean => !ids.has(textOf(edge.source)) && !ids.has(targetOf(edge, drawn.canvas));
  const own = [...drawn.steps.keys()];
  return { file, nodes: nodes.filter((_, place) => !ids.has(own[place] ?? "")), edges: edges.filter(isLeft) };
}

/** Some steps, with the arrows between them. */
export function partOf(drawn: Drawn, ids: ReadonlySet<string>): Pick<Canvas, "nodes" | "edges"> {
  const others = new Set(drawn.picture.boxes.map(({ id }) => id).filter((id) => !ids.has(id)));
  const { nodes, edges } = withoutSteps(drawn, others);
  return { nodes, edges };
}

/**
 * Adds steps and their arrows, and gives the new ids too. Each step gets a signal of its own as well as an id, or one
 * person's answer could end another's wait.
 */
export function withPart(drawn: Drawn, part: Pick<Canvas, "nodes" | "edges">): [Canvas, string[]] {
  const canvas = withPlaces(drawn);
  const ids = new Set([...drawn.picture.boxes.map(({ id }) => id), ""]);
  const signals = new Set(canvas.nodes.map((node) => textOf(termsOf(node).signal)));
  const renamed = new Map(part.nodes.map((node) => [idOf(node), freeName(idOf(node) || "step", ids)]));
  const hasStart = canvas.nodes.some((node) => typeOf(node) === "startNode");
  const fresh = (node: Members): Members => {
    const [terms, depends] = [termsOf(node), itemsOf(oursOf(node).depends).map(textOf)];
    const waits = ["approval", "wait"].includes(kindOf(node, drawn.survey.entries)) && textOf(terms.signal);
    const signal = waits ? { signal: freeName(textOf(terms.signal), signals) } : {};
    const own = withData(
      node,
      waits && typeOf(node) === "extrinsic" ? { operationData: { ...terms, ...signal } } : signal,
    );
    const type = hasStart && typeOf(node) === "startNode" ? "void" : node.type;
    const ours = depends.length
      ? { pointsman: { ...oursOf(node), depends: depends.map((id) => renamed.get(id) ?? id) } }
      : {};
    return { ...own, ...ours, type, id: renamed.get(idOf(node)) };
  };
  const edgeIds = new Set(canvas.edges.map(idOf));
  const edges = part.edges.flatMap((edge) => {
    const [source, target] = [edge.source, edge.target].map((id) => renamed.get(textOf(id)));
    return source && target ? { ...edge, id: freeName("arrow", edgeIds), source, target } : [];
  });
  const all = { ...canvas, nodes: [...canvas.nodes, ...part.nodes.map(fresh)], edges: [...canvas.edges, ...edges] };
  return [all, [...renamed.values()]];
}

/** Has the arrows that left a step by one of its form's ports leave by its new name. */
export function withPortRenamed(canvas: Canvas, step: Step, old: string, now: string): Canvas {
  const follow = (edge: Members): Members => {
    const port = step.portOf.get(edge);
    if (port?.tags.length !== 1 || port.tags[0] !== old) return edge;
    return { ...(itemsOf(dataOf(edge).tags).length ? withData(edge, { tags: [now] }) : edge), sourceHandle: now };
  };
  return { ...canvas, edges: canvas.edges.map(follow) };
}
