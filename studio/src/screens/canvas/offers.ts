// The steps that the palette offers, each with the node that it makes.

import { formOf, mainOf, stemOf } from "../../api/files";
import { parseIfJson } from "../../api/json";
import type { Bundle, Schemas } from "../../api/types";
import { type Members, membersOf } from "../../flow/document";
import { withAnswers } from "../../flow/edits";
import { type Entries, type Entry, type Kind, kindOfEntry, LABELS, WAIT } from "../../flow/kinds";
import { nameFor } from "../../flow/named";
import { defaultsOf } from "../../forms/SchemaForm";
import type { Item, Place } from "../../places/place";

export interface Offer {
  title: string;
  kind: Kind;
  about?: string;
  node: Members;
}

const COMPARISONS =
  "eq ne gt gte lt lte between in contains starts_with ends_with matches before after is_empty exists all any";

/** An id that she would recognise in a test's file. */
const idFrom = (title: string): string =>
  title
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 40) || "step";

function offer(title: string, kind: Kind, type: string, data: Members = {}, about?: string): Offer {
  return { title, kind, about, node: { id: idFrom(title), type, data: { title, ...data } } };
}

function ofEntry({ type, title, description, schema }: Entry): Offer {
  const kind = kindOfEntry(type);
  const isOurApproval = type === "approval" && "signal" in membersOf(schema.properties);
  const data = isOurApproval ? { signal: "approval", key: "approval" } : {};
  return offer(title, kind, type, data, kind === "entry" ? description : undefined);
}

const ofRule = (title: string, name: string): Offer =>
  offer(title, "rule", "contract", { lang: "wasm", logic_rule: name, key: "decision", meta: { write_outputs: true } });

export const ofPackage = (file: string): Offer => ofRule(stemOf(file), file);

export function ofAction(
  plugin: string,
  { method, title, description, outbound, form }: Schemas["PublishedAction"],
): Offer {
  const body = defaultsOf(membersOf(parseIfJson(form?.jsonschema ?? "")));
  const data = {
    subject_prefix: `inflow.cpu.${plugin}`,
    request: method,
    body,
    key: idFrom(method).replaceAll("-", "_"),
  };
  const own = offer(title || method, "plugin", "pluginNative", data, description);
  return {
    ...own,
    node: withAnswers(
      own.node,
      outbound.filter(({ tags }) => tags.length > 0),
    ),
  };
}

export interface Sources {
  place: Place;
  bundle: Bundle;
  entries: Entries;
  rules: Item[];
  services: Schemas["Peers"]["services"];
  hasStart: boolean;
}

/** By the heading of their group. */
export function offersOf({ place, bundle, entries, rules, services, hasStart }: Sources): Map<string, Offer[]> {
  const all = [...entries.values()].map(ofEntry);
  const ofKind = (...kinds: Kind[]): Offer[] => all.filter(({ kind }) => kinds.includes(kind));
  const rank = ({ node }: Offer): number =>
    [...COMPARISONS.split(" "), ""].findIndex((own) => !own || node.type === `op_${own}`);
  const stems = Map.groupBy(rules, ({ id }) => stemOf(id));
  const folder = mainOf(bundle).replace(/[^/]*$/, "");
  const brought = Object.keys(bundle.files).filter(
    (name) => formOf(name) === "package" && name.startsWith(folder) && !rules.some(({ id }) => id === name),
  );
  const wait = offer(
    LABELS.wait,
    "wait",
    "extrinsic",
    { serviceTopic: WAIT, operationData: { signal: "answer" }, key: "answer" },
    "Waits for one of the answers that you list.",
  );
  const service = (title: string, serviceTopic: string, parameters: string[] = []): Offer =>
    offer(title, "service", "extrinsic", {
      serviceTopic,
      operationData: Object.fromEntries(parameters.map((name) => [name, ""])),
      key: "reply",
    });
  return new Map([
    [
      "Your rules",
      [
        // A flow runs with the live version of a rule.
        ...rules
          .filter(({ listed }) => place.isFolder || listed?.live)
          .map(({ id }) =>
            ofRule(
              place.isFolder && stems.get(stemOf(id))?.length === 1 ? stemOf(id) : place.titleOf(id),
              nameFor(place, bundle, id),
            ),
          ),
        ...brought.map((name) => ofPackage(name.slice(folder.length))),
      ],
    ],
    ["People and time", [...ofKind("approval"), wait, ...ofKind("delay")]],
    [
      "Steer",
      [
        ...(hasStart ? [] : [offer(LABELS.start, "start", "startNode")]),
        offer(LABELS.end, "end", "void"),
        offer(LABELS.join, "join", "promissall", {}, "Goes on once every branch has come."),
        offer(LABELS.call, "call", "goto", { goto: {} }),
      ],
    ],
    ["Compare", ofKind("test").toSorted((left, right) => rank(left) - rank(right))],
    ["Made for this server", ofKind("entry")],
    [
      "Services",
      [...services.map(({ name, parameters }) => service(name, name, parameters)), service(LABELS.service, "")],
    ],
    [
      "For programmers",
      [
        offer(LABELS.script, "script", "contract", {
          lang: "js",
          logic_rule: 'input.amount > 500 ? "review" : "approve"',
        }),
        offer(LABELS.code, "code", "code", { lang: "js", logic_rule: "input.amount * 1.2", key: "result" }),
      ],
    ],
  ]);
}
