// Which steps and arrows differ between two flows, and one picture that shows both.

import type { Bundle } from "../../api/types";
import {
  changed,
  dataOf,
  type Members,
  membersOf,
  oursOf,
  pairsOf,
  settingsOf,
  textOf,
  typeOf,
} from "../../flow/document";
import { type Drawn, drawnOf, type Step, surveyOf } from "../../flow/drawn";
import { titleOf } from "../../flow/kinds";
import { placed } from "../../graph/layout";
import { type Arrow, type Box, type Picture, titleIn } from "../../graph/picture";
import { labelOf } from "../../ui/wording";

export interface StepChange {
  id: string;
  title: string;
  note?: "new" | "deleted";
  /** Its settings that differ. A value that is not there is `undefined`. */
  values: { label: string; old: unknown; now: unknown }[];
  /** Its routes that lead elsewhere, each with the titles of the steps that it led and leads to. */
  routes: { label: string; old: string[]; now: string[] }[];
}

export interface FlowChanges {
  /** The newer of the two. */
  drawn: Drawn;
  picture: Picture;
  steps: StepChange[];
}

const LABELS: Record<string, string> = {
  title: "Name",
  label: "Name",
  field: "Fact",
  from: "Who may answer",
  for: "Waits at most",
  key: "Keeps its result as",
  scope: "Looks only at",
  logic_rule: "Rule",
  serviceTopic: "Service",
  handlers: "Its answers",
  signal: "What programs call its answer",
};
/** A new step's box shows these, or the studio set them and they say nothing to her. */
const ON_ITS_BOX = [
  "\nkind",
  "title",
  "label",
  "lang",
  "handlers",
  "meta\nwrite_outputs",
  "meta\nmust_route",
  "meta\npalette",
];
const GROUPS = ["operationData", "conditions", "opa_data", "body", "meta", "goto"];

/** All that a step says, with the members of its groups as settings of their own. */
function valuesOf(step: Step | undefined): Map<string, unknown> {
  const all = step ? { "\nkind": typeOf(step.node), ...dataOf(step.node), ...oursOf(step.node) } : {};
  const spread = ([name, value]: [string, unknown]): [string, unknown][] => {
    const members =
      GROUPS.includes(name) && (!Array.isArray(value) || "key" in membersOf(value[0]))
        ? Object.entries(pairsOf(value))
        : [];
    return members.length ? members.map(([key, own]) => [`${name}\n${key}`, own]) : [[name, value]];
  };
  return new Map(Object.entries(all).flatMap(spread));
}

function valueChanges(old: Map<string, unknown>, now: Map<string, unknown>): StepChange["values"] {
  const names = [...new Set([...now.keys(), ...old.keys()])];
  const label = (name: string): string => new Map(Object.entries(LABELS)).get(name) ?? labelOf(name);
  return names
    .filter((name) => JSON.stringify(old.get(name)) !== JSON.stringify(now.get(name)))
    .map((name) => ({ label: label(name.split("\n").at(-1) ?? ""), old: old.get(name), now: now.get(name) }));
}

const keyOf = ({ from, outlet, to, look }: Arrow): string => JSON.stringify([from, outlet, to, look]);

function routeChanges(id: string, sides: (Drawn | undefined)[]): StepChange["routes"] {
  const [old, now] = sides.map((drawn) => drawn?.picture.arrows.filter(({ from }) => from === id) ?? []) as [
    Arrow[],
    Arrow[],
  ];
  const ports = new Map(
    sides.flatMap((drawn) => drawn?.steps.get(id)?.ports ?? []).map(({ key, title }) => [key, title]),
  );
  return [...ports].flatMap(([key, title]) => {
    const [before = [], after = []] = [old, now].map((all) => all.filter(({ outlet }) => outlet === key));
    const names = (arrows: Arrow[], drawn: Drawn | undefined): string[] =>
      arrows.map(({ to, look }) => `${titleIn(drawn?.picture, to)}${look === "off" ? " (switched off)" : ""}`);
    const isSame = before.map(keyOf).toSorted().join() === after.map(keyOf).toSorted().join();
    return isSame
      ? []
      : [
          {
            label: title ? `On “${title}”, goes to` : "Then goes to",
            old: names(before, sides[0]),
            now: names(after, sides[1]),
          },
        ];
  });
}

function together(old: Drawn, now: Drawn, steps: StepChange[]): Picture {
  const [before, after] = [old, now].map(({ picture }) => new Set(picture.arrows.map(keyOf))) as [
    Set<string>,
    Set<string>,
  ];
  const gone = old.picture.arrows.filter((arrow) => !after.has(keyOf(arrow)));
  const arrows = [
    ...gone.map((arrow): Arrow => ({ ...arrow, id: `old ${arrow.id}`, look: "removed" })),
    ...now.picture.arrows.map((arrow): Arrow => (before.has(keyOf(arrow)) ? arrow : { ...arrow, look: "added" })),
  ];
  const changes = new Map(steps.map((step) => [step.id, step]));
  const olds = new Map(old.picture.boxes.map((box) => [box.id, box]));
  const places = new Map(now.picture.boxes.map((box) => [box.id, box]));
  const marked = (box: Box): Box => {
    const change = changes.get(box.id);
    const looks = { new: ["good", "New"], deleted: ["error", "Deleted"], changed: ["warning", "Changed"] } as const;
    const [look, text] = looks[change?.note ?? "changed"];
    // An arrow that has gone is drawn from the route that it left by, even if that has gone too.
    const lost =
      olds
        .get(box.id)
        ?.outlets.filter(
          ({ key }) =>
            !box.outlets.some((own) => own.key === key) &&
            gone.some(({ from, outlet }) => from === box.id && outlet === key),
        ) ?? [];
    return { ...box, outlets: [...box.outlets, ...lost], note: change && { look, text } };
  };
  const boxes = [...now.picture.boxes, ...old.picture.boxes.filter(({ id }) => !places.has(id))].map(marked);
  return placed({ boxes, arrows }, (id) => places.get(id));
}

/** It gives `undefined` if a drawing would not show all that one of them says. With nothing old, nothing is marked. */
export async function flowChanges(
  old: Bundle | undefined,
  now: Bundle,
  nameOf: (name: string) => string,
  signal: AbortSignal,
): Promise<FlowChanges | undefined> {
  const [after, before] = await Promise.all(
    [now, old].map(async (bundle) => {
      const survey = bundle && (await surveyOf(bundle, signal));
      return survey && drawnOf(survey.canvas, survey, nameOf);
    }),
  );
  if (!after?.survey.exact || before?.survey.exact === false) return undefined;
  const steps = [...new Set([...after.steps.keys(), ...(before?.steps.keys() ?? [])])].map((id): StepChange => {
    const [was, is] = [before?.steps.get(id), after.steps.get(id)];
    const said = [...valuesOf(is)].filter(([name]) => was || !ON_ITS_BOX.includes(name));
    return {
      id,
      title: titleOf((is ?? was)?.node ?? {}, after.survey.entries),
      note: !was ? "new" : !is ? "deleted" : undefined,
      values: is ? valueChanges(valuesOf(was), new Map(said)) : [],
      routes: is ? routeChanges(id, [before, after]) : [],
    };
  });
  if (!before) return { drawn: after, picture: after.picture, steps };
  const settings = [before, after].map(
    ({ canvas }): Members => changed(settingsOf(canvas), { id: textOf(canvas.file.id) || undefined }),
  );
  const own = valueChanges(new Map(Object.entries(settings[0] ?? {})), new Map(Object.entries(settings[1] ?? {})));
  const all = [...steps, { id: "\n", title: "The flow itself", values: own, routes: [] }];
  const differing = all.filter((step: StepChange) => step.note || step.values.length || step.routes.length);
  return { drawn: after, picture: together(before, after, differing), steps: differing };
}
