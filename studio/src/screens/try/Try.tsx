import { Trash2 } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { call } from "../../api/client";
import { asDraft } from "../../api/files";
import { hasError } from "../../api/findings";
import type { Fact, Schemas } from "../../api/types";
import { changeCases } from "../../draft/testing";
import { isCurrent } from "../../draft/workspace";
import { linkTo } from "../../shell/route";
import type { ScreenProps } from "../../shell/screen";
import { remember, remembered } from "../../store";
import { Dialog } from "../../ui/Dialog";
import { Busy, Empty, ProblemNotice } from "../../ui/Notice";
import { canAccept, TestList } from "../../ui/TestList";
import { testsInWords } from "../../ui/TestSummary";
import { useAction, useLoad } from "../../ui/useLoad";
import { CaseForm, type Entered, entered, givenBy, pretty } from "./CaseForm";
import { labelFor, nameFor, valueAt } from "./facts";
import { evaluate, Outcome } from "./Outcome";

const PAUSE_BEFORE_TRYING = 150;

function Bench({
  workspace,
  state,
  tests,
  fields,
  cases,
}: ScreenProps & { fields: Fact[]; cases?: Schemas["Cases"] }): ReactNode {
  const { place, id } = workspace;
  const key = `case.${place.owner}${id}`;
  const [own, setOwn] = useState<Entered>(
    () =>
      (JSON.parse(remembered("sessionStorage", key) ?? "null") as Entered | null) ?? {
        ...entered(cases?.cases[0] ?? { scope: {} }),
        now: undefined,
      },
  );
  useEffect(() => remember("sessionStorage", key, JSON.stringify(own)), [key, own]);
  const [action, [removing, setRemoving]] = [useAction(), useState<string>()];
  const { bundle } = state.draft;
  const given = givenBy(own, fields);
  const isBlank = JSON.stringify(given?.scope) === "{}" && fields.length > 0;
  const outcome = useLoad(
    given && !isBlank && isCurrent(state) ? (signal) => evaluate(bundle, given, signal) : undefined,
    [bundle, JSON.stringify(given)],
    PAUSE_BEFORE_TRYING,
  );
  const evaluated = given && !isBlank ? outcome.value : undefined;
  const isKept = cases?.cases.some(
    ({ scope, data }) => pretty([scope, data ?? {}]) === pretty([given?.scope, given?.data ?? {}]),
  );
  const keep = (): void =>
    action.run(
      async () =>
        evaluated && changeCases(workspace, { add: { name: nameFor(evaluated.given.scope), ...evaluated.given } }),
    );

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
            onClick={() => setOwn({ ...entered(known), isJson: own.isJson })}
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
    <div className="page">
      <div className="column stack loose">
        <div className="pair">
          <CaseForm fields={fields} own={own} onChange={setOwn} />
          <section className="card stack" aria-busy={!!evaluated && outcome.isLoading}>
            <div className="row">
              <h2 className="grow">The answer</h2>
              {evaluated && place.may("edit") && (
                <button
                  type="button"
                  className="primary"
                  disabled={outcome.isLoading || isKept}
                  aria-busy={action.isBusy}
                  onClick={keep}
                >
                  {isKept ? "Kept as a test" : "Keep as a test"}
                </button>
              )}
            </div>
            <ProblemNotice problem={outcome.problem} again={outcome.again} />
            {!given && <p className="muted">Mend what is marked in the case, and its answer shows here.</p>}
            {isBlank && <p className="muted">Fill in the facts of a case, and its answer shows here as you type.</p>}
            {evaluated ? (
              <Outcome
                id={id}
                evaluated={evaluated}
                lacking={fields.filter(({ path }) => valueAt(evaluated.given.scope, path) === undefined).map(labelFor)}
              />
            ) : (
              given && !isBlank && !outcome.problem && <Busy>Working it out…</Busy>
            )}
          </section>
        </div>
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
          {tests.value && <TestList tested={tests.value} actionsFor={actionsFor} />}
        </section>
      </div>
      {removing !== undefined && (
        <Dialog
          title="Delete this test?"
          confirm={{ label: "Delete", isDangerous: true, run: () => changeCases(workspace, { remove: [removing] }) }}
          onClose={() => setRemoving(undefined)}
        >
          <p>{removing}</p>
        </Dialog>
      )}
    </div>
  );
}

export default function Try(props: ScreenProps): ReactNode {
  const { workspace, state } = props;
  const body = asDraft(state.draft.bundle);
  const known = useLoad(
    isCurrent(state)
      ? (signal) =>
          Promise.all([
            call("post", "/v1/author/fields", { body, signal }),
            // A test file that cannot be read says so among the tests, and must not keep her from trying a case.
            call("post", "/v1/author/cases", { body, signal }).catch(() => undefined),
          ])
      : undefined,
    [state.draft.bundle],
  );
  if (hasError(state.findings)) {
    return (
      <Empty title="This rule has a mistake">
        <p>It can be tried once that is mended.</p>
        <a className="button primary" href={linkTo({ id: workspace.id })}>
          Show the mistake
        </a>
      </Empty>
    );
  }
  if (known.value) return <Bench {...props} fields={known.value[0].fields} cases={known.value[1]} />;
  const problem = known.problem ?? state.problem;
  return problem ? (
    <Empty title="This rule cannot be tried just now">
      <ProblemNotice problem={problem} again={known.again} />
    </Empty>
  ) : (
    <Busy>Making the form…</Busy>
  );
}
