// What a rule answers, and how two answers differ.

import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import { isObject } from "../api/json";
import { labelOf, routeName, valueInWords } from "./wording";

const ROUTE = "Route";

export function Routes({ tags }: { tags: readonly string[] }): ReactNode {
  if (tags.length === 0) return <span className="route odd">no route</span>;
  return [...new Set(tags)].map((tag) => (
    <span key={tag} className={routeName(tag) === tag ? "route" : "route odd"}>
      {routeName(tag)}
    </span>
  ));
}

export function Becomes({ old, now }: { old: ReactNode; now: ReactNode }): ReactNode {
  return (
    <span className="becomes">
      <span className="old">{old}</span>
      <ArrowRight role="img" aria-label="becomes" />
      <span className="now">{now}</span>
    </span>
  );
}

const isRoute = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((own) => typeof own === "string");

/** An answer's parts by their labels. Where several rows answer, each has parts of its own. */
export function partsOf(value: unknown, lead = ""): Map<string, unknown> {
  if (Array.isArray(value) && value.length > 0 && value.every(isObject)) {
    return new Map(value.flatMap((own, place) => [...partsOf(own, `${lead}${place + 1}. `)]));
  }
  if (!isObject(value)) return new Map([[isRoute(value) ? ROUTE : "Answer", value]]);
  return new Map(
    Object.entries(value).map(([key, own]) => [lead + (key === "tags" && isRoute(own) ? ROUTE : labelOf(key)), own]),
  );
}

function Part({ label, value }: { label: string; value: unknown }): ReactNode {
  return label.endsWith(ROUTE) && isRoute(value) ? <Routes tags={value} /> : valueInWords(value);
}

export function AnswerParts({ value }: { value: unknown }): ReactNode {
  return (
    <dl className="parts">
      {[...partsOf(value)].map(([label, own]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <Part label={label} value={own} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Only the parts that differ. */
export function AnswerChange({ old, now }: { old: unknown; now: unknown }): ReactNode {
  const [before, after] = [partsOf(old), partsOf(now)];
  const labels = [...new Set([...before.keys(), ...after.keys()])];
  const changed = labels.filter((label) => JSON.stringify(before.get(label)) !== JSON.stringify(after.get(label)));
  return (
    <dl className="parts">
      {changed.map((label) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <Becomes
              old={<Part label={label} value={before.get(label)} />}
              now={<Part label={label} value={after.get(label)} />}
            />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** The answer of a rule that fails. */
export const FAILURE = { tags: ["_exception"] };
