import { Upload } from "lucide-react";
import type { ReactNode } from "react";
import { isObject, parseIfJson } from "../../api/json";
import { Problem } from "../../api/problem";
import type { Schemas } from "../../api/types";
import { AnswerChange, Becomes, FAILURE, Routes } from "../../ui/Answer";
import { FileButton } from "../../ui/FileButton";
import { Notice, ProblemNotice } from "../../ui/Notice";
import { Words } from "../../ui/Words";
import { counted, formatNumber, labelOf, valueInWords } from "../../ui/wording";
import { type Effects, withOwnNames } from "./useEffects";

type Output = Schemas["ChangedOutput"];

/** Totals are shown to the cent, unless that would hide a change. */
export function amount(value: number, output: Output, isSigned = false): string {
  const size = Math.abs(Number(JSON.stringify(output.difference)));
  const hasDecimals = [output.before, output.after].some((own) => JSON.stringify(own).includes("."));
  const maximumFractionDigits = size > 0 && size < 0.005 ? 12 : 2;
  return formatNumber(value, {
    minimumFractionDigits: hasDecimals ? 2 : 0,
    maximumFractionDigits,
    signDisplay: isSigned ? "exceptZero" : "auto",
  }).replace("-", "−");
}

export function percentOf({ before, difference }: Output): string {
  const [whole = 0, part = 0] = [before, difference].map((own) => Number(JSON.stringify(own)));
  return whole && part
    ? formatNumber(part / Math.abs(whole), {
        style: "percent",
        maximumSignificantDigits: 2,
        signDisplay: "exceptZero",
      }).replace("-", "−")
    : "";
}

function Example({ example: { ref, from, scope, before, after } }: { example: Schemas["PastDecision"] }): ReactNode {
  // An answer that is no JSON was cut short, or is the message of an error.
  const isCut = [before, after].some((text) => /^[[{"]/.test(text) && parseIfJson(text) === undefined);
  const [old, now] = [before, after].map((text) => parseIfJson(text) ?? FAILURE);
  const [facts, isOfFile] = [parseIfJson(scope), from !== withOwnNames(from)];
  const failure = [after, before].find((text) => !isCut && parseIfJson(text) === undefined);
  return (
    <li className="example">
      <div className="stack tight">
        <strong>{ref ? `Case ${ref}` : isOfFile ? withOwnNames(from) : "A past case"}</strong>
        <span className="muted">{isObject(facts) ? valueInWords(facts) : scope}</span>
      </div>
      <div className="stack tight">
        {isCut ? <Becomes old={before} now={after} /> : <AnswerChange old={old} now={now} />}
        {failure && (
          <span className="muted">
            <Words>{withOwnNames(failure)}</Words>
          </span>
        )}
      </div>
    </li>
  );
}

function Examples({ examples, summary }: { examples: Schemas["PastDecision"][]; summary: ReactNode }): ReactNode {
  return (
    <details className="examples">
      <summary>{summary}</summary>
      <ul>
        {examples.map((example) => (
          <Example key={example.from + example.scope} example={example} />
        ))}
      </ul>
    </details>
  );
}

function Report({
  effects: { decisions, route_changed, outputs_changed, routes, outputs, warnings },
}: {
  effects: Schemas["Effects"];
}): ReactNode {
  const shares = [
    { kind: "rerouted", count: route_changed, label: "take another route" },
    { kind: "repriced", count: outputs_changed, label: "keep their route, with another answer" },
    { kind: "same", count: decisions - route_changed - outputs_changed, label: "stay as they were" },
  ];
  const changed = outputs.filter((output) => output.changed > 0);
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          <Words>{withOwnNames(warning)}</Words>
        </Notice>
      ))}
      <div className="stack tight">
        <div className="shares" aria-hidden>
          {shares.map(
            ({ kind, count }) => count > 0 && <span key={kind} className={kind} style={{ flexGrow: count }} />,
          )}
        </div>
        <ul className="row wrap key">
          {shares.map(({ kind, count, label }) => (
            <li key={kind} className={kind}>
              <strong>{formatNumber(count)}</strong> {label}
            </li>
          ))}
        </ul>
      </div>
      {outputs.length > 0 && (
        <table className="totals">
          <thead>
            <tr>
              <th scope="col">Total of {counted(decisions, "case")}</th>
              <th scope="col">Before</th>
              <th scope="col">With the change</th>
              <th scope="col">Difference</th>
            </tr>
          </thead>
          <tbody>
            {outputs.map((output) => (
              <tr key={output.name}>
                <th scope="row">{labelOf(output.name)}</th>
                <td>{amount(output.before, output)}</td>
                <td>{amount(output.after, output)}</td>
                <td>
                  {output.changed ? (
                    <strong>{amount(output.difference, output, true)}</strong>
                  ) : (
                    <span className="muted">none</span>
                  )}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <div>
        {routes.map(({ before, after, decisions: count, examples }) => (
          <Examples
            key={JSON.stringify([before, after])}
            examples={examples}
            summary={
              <>
                <Becomes old={<Routes tags={before} />} now={<Routes tags={after} />} />{" "}
                <span>in {counted(count, "case")}</span>
              </>
            }
          />
        ))}
        {changed.map(({ name, changed: count, examples }) => (
          <Examples
            key={name}
            examples={examples}
            summary={`${labelOf(name)} differs in ${counted(count, "case")}. See where it differs most`}
          />
        ))}
      </div>
    </>
  );
}

export function PastCases({ effects }: { effects: Effects }): ReactNode {
  const { choices, chosen, value, problem, isLoading, progress } = effects;
  const named = problem && new Problem({ kind: problem.kind, message: withOwnNames(problem.message) });
  return (
    <section id="past" className="card stack">
      <div className="row wrap">
        <h2 className="grow">What it would have done to past cases</h2>
        {chosen && (
          <select
            aria-label="Which past cases"
            value={chosen.label}
            onChange={({ target }) => effects.choose(target.value)}
          >
            {choices.map(({ label, file }) => (
              <option key={label} value={label}>
                {file ? label : labelOf(label)}
              </option>
            ))}
          </select>
        )}
        <FileButton
          className={chosen ? undefined : "primary"}
          accept=".xlsx,.csv,.tsv,.json,.jsonl"
          onChoose={effects.bring}
        >
          <Upload aria-hidden />
          Use a file of cases
        </FileButton>
      </div>
      <ProblemNotice problem={named} again={effects.again} />
      {chosen && isLoading && (
        <label className="field">
          {progress ? `${counted(progress.decisions, "case")} compared so far…` : "Deciding each case both ways…"}
          <progress value={progress?.share ?? undefined} />
        </label>
      )}
      {value && <Report effects={value} />}
      {!value && !problem && !(chosen && isLoading) && (
        <p className="muted">
          {chosen && `No case of this rule was kept in ${chosen.label}. `}
          Choose a spreadsheet of past cases, such as last month's, to see what this change would have cost. It needs a
          row for each case, and a heading for each fact.
        </p>
      )}
    </section>
  );
}
