import type { ReactNode } from "react";
import { isObject, parseIfJson } from "../../api/json";
import type { Schemas } from "../../api/types";
import { type Members, membersOf, tagsIn, textOf } from "../../flow/document";
import { titleIn } from "../../graph/picture";
import { linkTo } from "../../shell/route";
import { Becomes } from "../../ui/Answer";
import { Busy, Notice, ProblemNotice } from "../../ui/Notice";
import { Words } from "../../ui/Words";
import { counted, formatNumber, labelOf, pathInWords, valueInWords } from "../../ui/wording";
import { MOST_RUNS, type PastRuns } from "./pastRuns";
import { PERIODS } from "./useEffects";
import type { Evidence } from "./useEvidence";

function Group({ runs, group, children }: { runs: PastRuns; group: Schemas["Group"]; children: ReactNode }): ReactNode {
  return (
    <details className="examples">
      <summary>
        {children} <span>in {counted(group.runs, "case")}</span>
      </summary>
      <ul>
        {group.examples.map((example) => {
          const [{ label, route }, facts] = [runs.linkOf(example), parseIfJson(example.context ?? "")];
          return (
            <li key={`${example.file} ${example.line}`} className="stack tight">
              <a href={linkTo(route)}>{label}</a>
              <span className="muted">
                {isObject(facts) ? valueInWords(facts) : (example.context ?? example.change)}
              </span>
            </li>
          );
        })}
      </ul>
    </details>
  );
}

function Report({ runs, titleOf }: { runs: PastRuns; titleOf(id: string): string }): ReactNode {
  const { counts, route_changed, unanswered, context_changed, unusable, cut } = runs;
  const side = (given: unknown): string => {
    const { to, failed, status } = membersOf(given);
    if (!isObject(given)) return "not reached";
    return textOf(status) || [failed && "fails", ...tagsIn(to).map(titleOf)].filter(Boolean).join(", ") || "ends";
  };
  const of = (group: Schemas["Group"]): Members => group as Members;
  return (
    <>
      <p>
        Of {counted(counts.replayed, "past case")}, <strong>{formatNumber(counts.route_changed)}</strong> would take
        another route.
      </p>
      {runs.isPartial && (
        <Notice tone="info">
          These are the first of the period, as about {MOST_RUNS} are run again at most. Choose a shorter period for
          later ones.
        </Notice>
      )}
      {[...unusable, ...cut].map(({ summary, runs: count }) => (
        <Notice key={summary} tone="warning">
          {counted(count, "case")} could not be run again. <Words>{summary}</Words>
        </Notice>
      ))}
      <div>
        {route_changed.map((group) => (
          <Group key={group.summary} runs={runs} group={group}>
            <span>{of(group).node ? `After ${titleOf(textOf(of(group).node))}: ` : "In the end: "}</span>
            <Becomes old={side(of(group).old)} now={side(of(group).new)} />
          </Group>
        ))}
        {unanswered.map((group) => (
          <Group key={group.summary} runs={runs} group={group}>
            <span>{titleOf(textOf(of(group).node))} would be asked something new, so what follows is not known,</span>
          </Group>
        ))}
        {context_changed.map((group) => (
          <Group key={group.summary} runs={runs} group={group}>
            <span>The route stays, and {pathInWords(textOf(of(group).path))} differs,</span>
          </Group>
        ))}
      </div>
    </>
  );
}

export function PastRunsCard({
  evidence: { pastRuns, changes },
  hasPeriods,
}: {
  evidence: Evidence;
  hasPeriods: boolean;
}): ReactNode {
  const { value, problem, isLoading, since, choose } = pastRuns;
  const titleOf = (id: string): string => titleIn(changes.value?.flow?.picture, id) ?? id;
  return (
    <section id="past" className="card stack">
      <div className="row wrap">
        <h2 className="grow">What it would have done to past cases</h2>
        {hasPeriods && (
          <select aria-label="Which past cases" value={since} onChange={({ target }) => choose(target.value)}>
            {PERIODS.map(({ label, since: own = "" }) => (
              <option key={label} value={own}>
                {labelOf(label)}
              </option>
            ))}
          </select>
        )}
      </div>
      <ProblemNotice problem={problem} again={pastRuns.again} />
      {isLoading && <Busy>Running past cases through it, with the answers that they had…</Busy>}
      {!isLoading && value && <Report runs={value} titleOf={titleOf} />}
      {!isLoading && !value && !problem && (
        <p className="muted">No run of this flow is on record{hasPeriods && " in that period"}.</p>
      )}
    </section>
  );
}
