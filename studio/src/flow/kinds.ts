// What each kind of step is called, and how it is summed up in a line.

import { stemOf } from "../api/files";
import { valueInWords } from "../ui/wording";
import { dataOf, itemsOf, type Members, membersOf, pairsOf, textOf, typeOf } from "./document";

/** An entry of the palette, as the server describes it. */
export interface Entry {
  type: string;
  title: string;
  description: string;
  ports: { id: string; title: string; tags: string[] }[];
  schema: Members;
}

export type Entries = ReadonlyMap<string, Entry>;

export type Kind =
  | "start"
  | "end"
  | "join"
  | "rule"
  | "script"
  | "code"
  | "test"
  | "entry"
  | "approval"
  | "wait"
  | "delay"
  | "service"
  | "plugin"
  | "call"
  | "unknown";

export const WAIT = "pointsman.wait";

const OF_TYPE = new Map<string, Kind>([
  ["startNode", "start"],
  ["void", "end"],
  ["custom", "end"],
  ["promissall", "join"],
  ["code", "code"],
  ["js", "code"],
  ["opa", "code"],
  ["contract", "script"],
  ["rule", "script"],
  ["extrinsic", "service"],
  ["pluginNative", "plugin"],
  ["goto", "call"],
]);

export const LABELS: Record<Kind, string> = {
  start: "Start",
  end: "End",
  join: "Wait for all",
  rule: "Rule",
  script: "Decide in code",
  code: "Work out in code",
  test: "Compare",
  entry: "Step",
  approval: "Approval",
  wait: "Wait for an answer",
  delay: "Delay",
  service: "Service",
  plugin: "Plugin",
  call: "Another flow",
  unknown: "Unknown kind of step",
};

/** Such a step gives no route, so all of its arrows are taken, whatever they are marked with. */
export const neverDecides = (kind: Kind): boolean => ["start", "end", "join", "code", "delay"].includes(kind);

export function kindOfEntry(type: string): Kind {
  if (type === "approval" || type === "delay") return type;
  return /^op_|^(switch|decision_table|policy_gate)$/.test(type) ? "test" : "entry";
}

export function kindOf(node: Members, entries: Entries): Kind {
  const [own, data] = [OF_TYPE.get(typeOf(node)), dataOf(node)];
  if (own === "script" && data.lang === "wasm") return "rule";
  if (own === "service" && data.serviceTopic === WAIT) return "wait";
  return own ?? (entries.has(typeOf(node)) ? kindOfEntry(typeOf(node)) : "unknown");
}

export const labelOfKind = (node: Members, entries: Entries): string =>
  entries.get(typeOf(node))?.title ?? LABELS[kindOf(node, entries)];

export function titleOf(node: Members, entries: Entries): string {
  const given = [dataOf(node).title, dataOf(node).label, node.label].map(textOf).find(Boolean);
  return given ?? entries.get(typeOf(node))?.title ?? (textOf(node.id) || "A step with no name");
}

/** The terms of a wait, wherever its kind of node has them. */
export const termsOf = (node: Members): Members =>
  typeOf(node) === "extrinsic" ? pairsOf(dataOf(node).operationData) : dataOf(node);

/** The rule that a step names, by its path or by its name on a host. */
export function ruleOf(node: Members): string | undefined {
  const isRule = ["script", "code"].includes(OF_TYPE.get(typeOf(node)) ?? "") && dataOf(node).lang === "wasm";
  return (isRule && textOf(dataOf(node).logic_rule)) || undefined;
}

export const calledFlowOf = (node: Members): string =>
  typeOf(node) === "goto" ? textOf(membersOf(dataOf(node).goto).flowId) : "";

function waitInWords(node: Members): string {
  const { from, for: span, until } = termsOf(node);
  const deadline = textOf(span) ? `for ${textOf(span)}` : textOf(until) && `until ${textOf(until)}`;
  const who = Array.isArray(from) ? itemsOf(from).map(textOf).join(", ") : textOf(from);
  return [who && `by ${who}`, deadline].filter(Boolean).join(", ");
}

/** `nameOf` gives a rule's or a flow's name as she knows it. */
export function captionOf(node: Members, entries: Entries, nameOf: (name: string) => string): string {
  const [kind, data, label] = [kindOf(node, entries), dataOf(node), labelOfKind(node, entries)];
  const rule = ruleOf(node);
  if (kind === "test" && textOf(data.field) && typeOf(node).startsWith("op_")) {
    const values = [data.value, data.min, data.max].filter((own) => own !== undefined && own !== "");
    return [data.field, label.toLowerCase(), values.map(valueInWords).join(" and ")].join(" ").trim();
  }
  const details: Partial<Record<Kind, string>> = {
    rule: rule && (rule.endsWith(".wasm") ? stemOf(rule) : nameOf(rule)),
    test: textOf(data.field),
    approval: waitInWords(node),
    wait: waitInWords(node),
    delay: waitInWords(node),
    service: textOf(data.serviceTopic),
    plugin: [textOf(data.subject_prefix).replace("inflow.cpu.", ""), textOf(data.request)].join(" "),
    call: nameOf(calledFlowOf(node)),
    unknown: typeOf(node),
  };
  return [label, details[kind]?.trim()].filter(Boolean).join(" · ");
}
