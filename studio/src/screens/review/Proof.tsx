// The exact kinds of case whose answer differs between two tables.

import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { AnswerChange, FAILURE } from "../../ui/Answer";
import { Busy, Notice, ProblemNotice } from "../../ui/Notice";
import type { Load } from "../../ui/useLoad";
import { useSome } from "../../ui/useSome";
import { Words } from "../../ui/Words";

const AT_FIRST = 6;

const answerOf = (answer: Schemas["Answer"]): unknown => ("error" in answer ? FAILURE : answer.value);

function rowsOf({ sheet, new: now }: Schemas["Change"]): string {
  const rows = "rows" in now && now.rows.length > 0 ? `row ${now.rows.join(", ")}` : undefined;
  return [sheet, rows].filter(Boolean).join(", ");
}

export function Proof({
  proof: { value, problem, isLoading, again },
}: {
  proof: Load<Schemas["TableDifference"]>;
}): ReactNode {
  const [shown, more] = useSome(value?.changes ?? [], AT_FIRST);
  return (
    <section id="proof" className="card stack">
      <div className="stack tight">
        <h2>Which cases get another answer</h2>
        <p className="muted">This is worked out for every case that could ever come, and not only for past ones.</p>
      </div>
      <ProblemNotice problem={problem} again={again} />
      {isLoading && <Busy>Comparing the two tables…</Busy>}
      {value && !isLoading && (
        <>
          {!value.complete && (
            <Notice tone="warning">
              These tables are too different to compare in full, so there may be more changes than are listed.
            </Notice>
          )}
          {value.complete && shown.length === 0 && (
            <Notice tone="good">Every possible case gets the same answer as before.</Notice>
          )}
          <ul className="list">
            {shown.map((change) => (
              <li key={JSON.stringify(change)} className="example">
                <div className="stack tight">
                  <span>
                    <Words>{change.scopes}</Words>
                  </span>
                  <span className="muted small">{rowsOf(change) && `Decided by ${rowsOf(change)}`}</span>
                </div>
                <AnswerChange old={answerOf(change.old)} now={answerOf(change.new)} />
              </li>
            ))}
          </ul>
          {more}
        </>
      )}
    </section>
  );
}
