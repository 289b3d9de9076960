// What trying a rule and trying a flow have in common.

import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { asDraft } from "../../api/files";
import { hasError } from "../../api/findings";
import type { Schemas } from "../../api/types";
import { changeCases } from "../../draft/testing";
import { isCurrent, type State } from "../../draft/workspace";
import { linkTo } from "../../shell/route";
import type { ScreenProps } from "../../shell/screen";
import { Dialog } from "../../ui/Dialog";
import { Busy, Empty, ProblemNotice } from "../../ui/Notice";
import { canAccept, TestList } from "../../ui/TestList";
import { testsInWords } from "../../ui/TestSummary";
import { type Load, useAction, useLoad } from "../../ui/useLoad";
import { type Entered, entered } from "./CaseForm";

/** A test file that cannot be read says so among the tests, and must not keep her from trying a case. It gives no cases. */
export function useCases(state: State): Load<Schemas["Cases"][]> {
  const body = asDraft(state.draft.bundle);
  const read = async (signal: AbortSignal): Promise<Schemas["Cases"][]> => [
    await call("post", "/v1/author/cases", { body, signal }),
  ];
  return useLoad(isCurrent(state) ? (signal) => read(signal).catch(() => []) : undefined, [state.draft.bundle]);
}

interface Props extends ScreenProps {
  cases?: Schemas["Cases"];
  own: Entered;
  titleOf?(id: string): string | undefined;
  onTry(known: Schemas["ListedCase"], entered: Entered): void;
}

export function Tests({ workspace, tests, cases, own, titleOf, onTry }: Props): ReactNode {
  const { place } = workspace;
  const [action, [removing, setRemoving]] = [useAction(), useState<string>()];
  const actionsFor = (file: string, test: Schemas["TestedCase"]): ReactNode => {
    const known = cases?.file === file ? cases.cases.find(({ name }) => name === test.name) : undefined;
    return (
      known && (
        <div className="row">
          {place.may("edit") && canAccept(test) && (
            <button type="button" onClick={() => action.run(() => changeCases(workspace, { accept: [test.name] }))}>
              The new answer is right
            </button>
          )}
          <button
            type="button"
            className="quiet"
            aria-label={`Try ${test.name}`}
            onClick={() => onTry(known, { ...entered(known), isJson: own.isJson })}
          >
            Try
          </button>
          {place.may("edit") && (
            <button
              type="button"
              className="quiet icon"
              aria-label={`Delete ${test.name}`}
              onClick={() => setRemoving(test.name)}
            >
              <Trash2 aria-hidden />
            </button>
          )}
        </div>
      )
    );
  };
  return (
    <section className="card stack" aria-busy={tests.isLoading}>
      <div className="row">
        <h2 className="grow">Tests</h2>
        <span className="muted" role="status">
          {tests.value && testsInWords(tests.value)}
        </span>
      </div>
      <ProblemNotice problem={action.problem ?? tests.problem} />
      {tests.value?.files.length === 0 && (
        <p className="muted">Keep a case as a test, and you are told whenever a change gives it another answer.</p>
      )}
      {tests.value && <TestList tested={tests.value} titleOf={titleOf} actionsFor={actionsFor} />}
      {removing !== undefined && (
        <Dialog
          title="Delete this test?"
          confirm={{ label: "Delete", isDangerous: true, run: () => changeCases(workspace, { remove: [removing] }) }}
          onClose={() => setRemoving(undefined)}
        >
          <p>{removing}</p>
        </Dialog>
      )}
    </section>
  );
}

/** Says why there is nothing to try yet. It shows its children as soon as there are any, unless the draft has a mistake. */
export function Untriable({
  workspace,
  state,
  what,
  load,
  children,
}: ScreenProps & { what: string; load: Load<unknown>; children: ReactNode }): ReactNode {
  if (hasError(state.findings)) {
    return (
      <Empty title={`This ${what} has a mistake`}>
        <p>It can be tried once that is mended.</p>
        <a className="button primary" href={linkTo({ id: workspace.id })}>
          Show the mistake
        </a>
      </Empty>
    );
  }
  const problem = load.problem ?? state.problem;
  if (children) return children;
  return problem ? (
    <Empty title={`This ${what} cannot be tried just now`}>
      <ProblemNotice problem={problem} again={load.again} />
    </Empty>
  ) : (
    <Busy>Making the form…</Busy>
  );
}

interface Keeping {
  isKept: boolean | undefined;
  isOff: boolean;
  isBusy: boolean;
  onClick(): void;
}

export function KeepButton({ isKept, isOff, isBusy, onClick }: Keeping): ReactNode {
  return (
    <button type="button" className="primary" disabled={isOff || isKept} aria-busy={isBusy} onClick={onClick}>
      {isKept ? "Kept as a test" : "Keep as a test"}
    </button>
  );
}
