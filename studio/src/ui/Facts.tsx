import type { ReactNode } from "react";
import { isObject } from "../api/json";
import { useSome } from "./useSome";
import { labelOf, valueInWords } from "./wording";

/** Each plain value within a case, by the labels that lead to it. */
function rowsOf(value: unknown, labels: string[]): [string, string][] {
  if (Array.isArray(value) && value.some((own) => isObject(own) || Array.isArray(own))) {
    return value.flatMap((own, place) => rowsOf(own, [...labels, `${place + 1}`]));
  }
  if (!isObject(value)) return [[labels.join(" › ") || "Value", valueInWords(value)]];
  const label = (key: string): string => (key === "tags" && labels.length ? "Route" : labelOf(key));
  return Object.entries(value).flatMap(([key, own]) => rowsOf(own, [...labels, label(key)]));
}

export function Facts({ value }: { value: unknown }): ReactNode {
  const [rows, more] = useSome(rowsOf(value, []));
  if (rows.length === 0) return <p className="muted">It has no facts.</p>;
  return (
    <>
      <dl className="parts facts">
        {rows.map(([label, text], place) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: Two names may have one label, and the rows never change places.
          <div key={place}>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
      {more}
    </>
  );
}
