import type { ReactNode } from "react";
import { call } from "../../api/client";
import { asDraft } from "../../api/files";
import type { Fact, Schemas } from "../../api/types";
import { changeCases } from "../../draft/testing";
import { isCurrent } from "../../draft/workspace";
import type { ScreenProps } from "../../shell/screen";
import { Busy, ProblemNotice } from "../../ui/Notice";
import { useAction, useLoad } from "../../ui/useLoad";
import { CaseForm, givenBy, pretty, useEntered } from "./CaseForm";
import { labelFor, nameFor, valueAt } from "./facts";
import { evaluate, Outcome } from "./Outcome";
import { KeepButton, Tests, Untriable, useCases } from "./Tests";

const PAUSE_BEFORE_TRYING = 150;

function Bench(props: ScreenProps & { fields: Fact[]; cases?: Schemas["Cases"] }): ReactNode {
  const { workspace, state, fields, cases } = props;
  const { place, id } = workspace;
  const [[own, setOwn], action] = [useEntered(workspace, cases), useAction()];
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

  return (
    <div className="page">
      <div className="column stack loose">
        <div className="pair">
          <CaseForm fields={fields} own={own} onChange={setOwn} />
          <section className="card stack" aria-busy={!!evaluated && outcome.isLoading}>
            <div className="row">
              <h2 className="grow">The answer</h2>
              {evaluated && place.may("edit") && (
                <KeepButton isKept={isKept} isOff={outcome.isLoading} isBusy={action.isBusy} onClick={keep} />
              )}
            </div>
            <ProblemNotice problem={action.problem ?? outcome.problem} again={outcome.again} />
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
        <Tests {...props} own={own} onTry={(_, entered) => setOwn(entered)} />
      </div>
    </div>
  );
}

export default function Try(props: ScreenProps): ReactNode {
  const { state } = props;
  const body = asDraft(state.draft.bundle);
  const known = useLoad(
    isCurrent(state) ? (signal) => call("post", "/v1/author/fields", { body, signal }) : undefined,
    [state.draft.bundle],
  );
  const cases = useCases(state).value;
  return (
    <Untriable {...props} what="rule" load={known}>
      {known.value && cases && <Bench {...props} fields={known.value.fields} cases={cases[0]} />}
    </Untriable>
  );
}
