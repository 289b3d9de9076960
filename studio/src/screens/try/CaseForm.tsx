import { type ReactNode, useEffect, useState } from "react";
import { parseIfJson } from "../../api/json";
import type { Fact, Schemas } from "../../api/types";
import type { Workspace } from "../../draft/workspace";
import { remember, remembered } from "../../store";
import { FactBox } from "./FactBox";
import { read, valueAt, withValue } from "./facts";
import type { Given } from "./Outcome";

/** The case as she has entered it. `scope` and `data` are JSON, which may be half typed. */
export interface Entered {
  scope: string;
  data: string;
  now?: string | null;
  /** The text of each box that she has typed in, by its field. */
  typed: Record<string, string>;
  isJson?: boolean;
}

const keyOf = (fact: Fact): string => JSON.stringify(fact.path);
export const pretty = (value: unknown): string => JSON.stringify(value, null, 2) ?? "";
export const entered = ({ scope, data, now }: Given): Entered => ({
  scope: pretty(scope),
  data: pretty(data ?? undefined),
  now,
  typed: {},
});

/** The case that she last entered for a rule in this tab. At first it is that of its first test. */
export function useEntered(
  { place, id }: Workspace,
  cases: Schemas["Cases"] | undefined,
): [Entered, (own: Entered) => void] {
  const key = `case.${place.owner}${id}`;
  const [own, setOwn] = useState<Entered>(
    () =>
      (JSON.parse(remembered("sessionStorage", key) ?? "null") as Entered | null) ?? {
        ...entered(cases?.cases[0] ?? { scope: {} }),
        now: undefined,
      },
  );
  useEffect(() => remember("sessionStorage", key, JSON.stringify(own)), [key, own]);
  return [own, setOwn];
}

function JsonBox({
  label,
  text,
  rows,
  onType,
}: {
  label: string;
  text: string;
  rows: number;
  onType(text: string): void;
}): ReactNode {
  const isWrong = text.trim() !== "" && parseIfJson(text) === undefined;
  return (
    <label className="field">
      {label}
      <textarea
        className="fixed"
        rows={rows}
        spellCheck={false}
        aria-invalid={isWrong}
        value={text}
        onChange={({ target }) => onType(target.value)}
      />
      {isWrong && <small className="mistake">This is not JSON yet. Check its quotes, commas and brackets.</small>}
    </label>
  );
}

export function CaseForm({
  fields,
  own,
  hasSettings = true,
  onChange,
}: {
  fields: Fact[];
  own: Entered;
  hasSettings?: boolean;
  onChange(own: Entered): void;
}): ReactNode {
  const scope = parseIfJson(own.scope);
  const isJson = own.isJson || fields.length === 0 || scope === undefined;
  const put = (fact: Fact, value: unknown): string => pretty(withValue(scope, fact.path, value));
  const type = (fact: Fact, text: string): void => {
    const reading = read(fact, text);
    onChange({
      ...own,
      scope: "value" in reading ? put(fact, reading.value) : own.scope,
      typed: { ...own.typed, [keyOf(fact)]: text },
    });
  };
  return (
    <section className="card stack">
      <div className="row">
        <h2 className="grow">The case</h2>
        {fields.length > 0 && (
          <button
            type="button"
            className="link"
            disabled={scope === undefined}
            onClick={() => onChange({ ...own, typed: {}, isJson: !isJson })}
          >
            {isJson ? "Use the form" : "Paste JSON"}
          </button>
        )}
      </div>
      {isJson ? (
        <JsonBox
          label="Its facts, as JSON"
          rows={10}
          text={own.scope}
          onType={(text) => onChange({ ...own, scope: text, typed: {}, isJson: true })}
        />
      ) : (
        fields.map((fact) => (
          <FactBox
            key={keyOf(fact)}
            fact={fact}
            value={valueAt(scope, fact.path)}
            typed={own.typed[keyOf(fact)]}
            onType={(text) => type(fact, text)}
            onChoose={(value) => onChange({ ...own, scope: put(fact, value) })}
          />
        ))
      )}
      {hasSettings && (
        <details open={own.data !== "" || undefined}>
          <summary>Settings, if the rule takes any</summary>
          <JsonBox
            label="Its settings, as JSON"
            rows={3}
            text={own.data}
            onType={(data) => onChange({ ...own, data })}
          />
        </details>
      )}
    </section>
  );
}

/** It gives `undefined` while something that she has entered cannot be read. */
export function givenBy({ scope, data, now, typed }: Entered, fields: Fact[]): Given | undefined {
  const given = { scope: parseIfJson(scope), data: parseIfJson(data), now };
  const hasMistake = fields.some((fact) => "mistake" in read(fact, typed[keyOf(fact)] ?? ""));
  return hasMistake || given.scope === undefined || (given.data === undefined && data.trim()) ? undefined : given;
}
