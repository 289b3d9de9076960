// One change on one page: what it would have cost, what differs, and whether it is sound.

import type { ReactNode } from "react";
import { hasError } from "../../api/findings";
import { changeCases } from "../../draft/testing";
import type { Workspace } from "../../draft/workspace";
import { findingsOn } from "../../flow/findings";
import { titleIn } from "../../graph/picture";
import { CODE_IS_SOUND, Findings, FLOW_IS_SOUND, TABLE_IS_SOUND } from "../../ui/Findings";
import { Busy, Notice, ProblemNotice } from "../../ui/Notice";
import { canAccept, TestList } from "../../ui/TestList";
import { testsInWords } from "../../ui/TestSummary";
import { type Load, useAction } from "../../ui/useLoad";
import { ChangeList } from "./ChangeList";
import { PastCases } from "./PastCases";
import { PastRunsCard } from "./PastRunsCard";
import { Proof } from "./Proof";
import { isTable, type Subject } from "./subject";
import { type Evidence, rewrittenTests } from "./useEvidence";

function Part<T>({
  id,
  title,
  load,
  children,
}: {
  id: string;
  title: string;
  load: Load<T>;
  children(value: T): ReactNode;
}): ReactNode {
  return (
    <section id={id} className="card stack" aria-busy={load.isLoading && load.value !== undefined}>
      <h2>{title}</h2>
      <ProblemNotice problem={load.problem} again={load.again} />
      {load.value !== undefined ? children(load.value) : load.isLoading && <Busy>One moment…</Busy>}
    </section>
  );
}

export function Report({
  workspace,
  subject,
  evidence,
}: {
  workspace: Workspace;
  subject: Subject;
  evidence: Evidence;
}): ReactNode {
  const { changes, findings, oldFindings, tests, proof, effects, mistakes, mayAsk, canCompare } = evidence;
  const action = useAction();
  const rewritten = rewrittenTests(evidence);
  const titleOf = (id: string): string | undefined => titleIn(changes.value?.flow?.picture, id);
  const isHers = subject.version === undefined && workspace.place.may("edit");
  const cannotRun = findings.problem !== undefined || hasError(findings.value);
  const checks = mayAsk && (
    <Part id="checks" title="Checks" load={findings}>
      {(found) =>
        changes.value?.flow ? (
          <Findings findings={findingsOn(changes.value.flow.drawn, found)} allIsWell={FLOW_IS_SOUND} />
        ) : (
          <Findings findings={found} allIsWell={isTable(subject.now) ? TABLE_IS_SOUND : CODE_IS_SOUND} />
        )
      }
    </Part>
  );
  return (
    <>
      {mistakes > 0 && checks}
      {mayAsk && subject.old && (findings.isLoading || oldFindings.isLoading) && (
        <Busy>Getting ready to compare their answers…</Busy>
      )}
      <ProblemNotice problem={oldFindings.problem} again={oldFindings.again} />
      {!cannotRun && hasError(oldFindings.value) && (
        <Notice tone="info">
          The earlier rule has a mistake and decides nothing, so there are no answers to compare with.
        </Notice>
      )}
      {canCompare && <PastCases effects={effects} />}
      <Part id="changes" title={subject.old ? "What was changed" : "What it says"} load={changes}>
        {(found) => <ChangeList changes={found} />}
      </Part>
      {evidence.canReplay && <PastRunsCard evidence={evidence} hasPeriods={!workspace.place.isFolder} />}
      {evidence.canProve && <Proof proof={proof} />}
      {mayAsk && !cannotRun && (
        <Part id="tests" title="Tests" load={tests}>
          {(tested) => (
            <>
              <p>
                {testsInWords(tested)}.{" "}
                {isHers &&
                  tested.failed > 0 &&
                  "If you meant an answer to change, say so, and its test expects the new one."}
              </p>
              <ProblemNotice problem={action.problem} />
              <TestList
                tested={tested}
                onlyFailed
                titleOf={titleOf}
                actionsFor={(file, test) =>
                  isHers &&
                  canAccept(test) &&
                  !file.endsWith(".rego") && (
                    <button
                      type="button"
                      onClick={() => action.run(() => changeCases(workspace, { accept: [test.name] }))}
                    >
                      The new answer is right
                    </button>
                  )
                }
              />
              {rewritten && (
                <>
                  <h3>Changed or deleted, as they expected the old answers</h3>
                  <TestList tested={rewritten} titleOf={titleOf} isPast />
                </>
              )}
            </>
          )}
        </Part>
      )}
      {mistakes === 0 && checks}
    </>
  );
}
