// A case on its way through a draft of a flow. She plays everyone whom the flow would ask.

import { type ReactNode, useMemo, useState } from "react";
import { call } from "../../api/client";
import { asDraft } from "../../api/files";
import { isObject, parseIfJson } from "../../api/json";
import type { Fact, Schemas } from "../../api/types";
import { changeCases } from "../../draft/testing";
import { isCurrent } from "../../draft/workspace";
import { itemsOf, type Members, membersOf } from "../../flow/document";
import type { Drawn } from "../../flow/drawn";
import { useFacts } from "../../flow/facts";
import { ruleIdOf } from "../../flow/named";
import { FAILS, routeOf, TIMES_OUT } from "../../flow/ports";
import { useDrawn } from "../../flow/useDrawn";
import { Graph } from "../../graph/Graph";
import { NOTHING } from "../../graph/gestures";
import { titleIn } from "../../graph/picture";
import type { ScreenProps } from "../../shell/screen";
import { Busy, Notice, ProblemNotice } from "../../ui/Notice";
import { useAction, useLoad } from "../../ui/useLoad";
import { pictureOf } from "../runs/route";
import { Steps } from "../runs/Steps";
import { CaseForm, givenBy, useEntered } from "./CaseForm";
import { nameFor } from "./facts";
import { KeepButton, Tests, Untriable, useCases } from "./Tests";

const PAUSE_BEFORE_TRYING = 150;

/** The answers that she has given, for the case that she gave them for. */
interface Played {
  scope: string;
  mocks: Members;
  labels: string[];
  /** Whether they are a test's, whose last answer to anything repeats. */
  repeats?: boolean;
}

type Needed = Schemas["NeededAnswer"];

function Question({
  needed,
  drawn,
  drawing,
  onAnswer,
}: {
  needed: Needed;
  drawn: Drawn;
  drawing: Schemas["Drawing"];
  onAnswer(label: string, mock: Members): void;
}): ReactNode {
  const [text, setText] = useState("");
  const node = drawing.nodes.find(({ flow, id }) => flow === needed.flow && id === needed.node);
  const ports = needed.flow === drawing.flow ? drawn.steps.get(needed.node)?.ports : undefined;
  const routes =
    needed.kind === "wait" ? needed.choices.map((tag) => [tag]) : (ports ?? node?.next ?? []).map(({ tags }) => tags);
  const choices = new Map(
    routes
      .filter((tags) => tags.length && !tags.includes(FAILS))
      .map((tags) => [ports?.find((own) => own.tags.join() === tags.join())?.title ?? routeOf(tags, ""), tags]),
  );
  const json = text.trim() ? parseIfJson(text) : undefined;
  const isWrong = text.trim() !== "" && !isObject(json);
  const answers: [string, Members][] = [
    ...[...choices].map(([label, tags]): [string, Members] => [label, { tags, json }]),
    ...(choices.size ? [] : [["done", { json: json ?? {} }] as [string, Members]]),
    ...(needed.may_time_out ? [[routeOf([TIMES_OUT], ""), { silent: true }] as [string, Members]] : []),
    ...(needed.kind === "wait" ? [] : [["it fails", { error: "it was made to fail" }] as [string, Members]]),
  ];
  return (
    <fieldset className="question stack">
      <legend className="unseen">Your answer</legend>
      <p>
        The case has come to <strong>{node?.title ?? needed.node}</strong>.{" "}
        {needed.kind === "wait" ? "What is the answer?" : "Nothing is really called here. What would it answer?"}
      </p>
      <div className="row wrap">
        {answers.map(([label, mock]) => (
          <button key={label} type="button" disabled={isWrong} onClick={() => onAnswer(label, mock)}>
            {label.charAt(0).toUpperCase() + label.slice(1)}
          </button>
        ))}
      </div>
      <details>
        <summary>If it sends facts back</summary>
        <label className="field">
          The facts that it sends, as JSON
          <textarea
            className="fixed"
            rows={2}
            aria-invalid={isWrong}
            value={text}
            onChange={({ target }) => setText(target.value)}
          />
          {isWrong && <small className="mistake">{'Write them like {"score": 80}.'}</small>}
        </label>
      </details>
    </fieldset>
  );
}

function withAnswer(played: Played, { kind, subject }: Needed, label: string, mock: Members): Played {
  const section = kind === "plugin" ? "plugins" : "services";
  const all = membersOf(played.mocks[section]);
  const own =
    kind === "plugin" ? { jobs: [...itemsOf(membersOf(all[subject]).jobs), mock] } : [...itemsOf(all[subject]), mock];
  return {
    ...played,
    labels: [...played.labels, label],
    mocks: { ...played.mocks, [section]: { ...all, [subject]: own } },
  };
}

const ENDINGS: Record<string, string> = {
  completed: "The case has reached its end.",
  failed: "The run failed.",
  stopped: "The run was stopped.",
};

function Bench(props: ScreenProps & { drawn: Drawn; fields: Fact[]; cases?: Schemas["Cases"] }): ReactNode {
  const { workspace, state, drawn, fields, cases } = props;
  const [{ place }, { bundle }, action] = [workspace, state.draft, useAction()];
  const [[own, setOwn], [selection, select], [answered, setPlayed]] = [
    useEntered(workspace, cases),
    useState(NOTHING),
    useState<Played>(),
  ];
  const [[today], [kept, setKept]] = [
    useState(() => new Date().toISOString().replace(/\.\d+/, "")),
    useState<string>(),
  ];
  const given = givenBy(own, fields);
  const isBlank = JSON.stringify(given?.scope) === "{}" && fields.length > 0;
  const played = answered?.scope === own.scope ? answered : { scope: own.scope, mocks: {}, labels: [] };
  const { options: _, ...draft } = asDraft(bundle);
  const asked = { context: given?.scope, mocks: played.mocks, repeats: played.repeats, now: own.now ?? today };
  const outcome = useLoad(
    given && !isBlank && isCurrent(state)
      ? (signal) => call("post", "/v1/author/rehearse", { body: { ...draft, ...asked }, signal })
      : undefined,
    [bundle, JSON.stringify(asked)],
    PAUSE_BEFORE_TRYING,
  );
  const { explanation, needs } = (given && !isBlank && outcome.value) || {};
  const drawing = explanation?.drawing ?? undefined;
  const picture = useMemo(() => {
    const places = new Map(drawn.picture.boxes.map((box) => [box.id, box]));
    const isAt = ({ flow, id }: Schemas["DrawnNode"]): boolean => flow === needs?.flow && id === needs.node;
    return drawing
      ? pictureOf(drawing, { isAt, placeOf: (id) => places.get(id), nameOf: place.titleOf })
      : drawn.picture;
  }, [drawing, needs, drawn, place]);
  const isKept =
    kept === JSON.stringify(asked) &&
    cases?.cases.some(({ scope }) => JSON.stringify(scope) === JSON.stringify(given?.scope));
  const keep = (): void =>
    action.run(async () => {
      await changeCases(workspace, {
        keep: { ...drawing?.case, name: [nameFor(drawing?.context), ...played.labels].join(" → ") },
      });
      setKept(JSON.stringify(asked));
    });
  const tryTest = (known: Schemas["ListedCase"], scope: string): void => {
    setPlayed({ scope, mocks: known.mocks ?? {}, labels: [], repeats: true });
    setKept(JSON.stringify({ context: known.scope, mocks: known.mocks ?? {}, repeats: true, now: known.now ?? today }));
  };
  return (
    <div className="page">
      <div className="column wider stack">
        <Graph label="Its route" picture={picture} selection={selection} onSelect={select} isInline />
        <div className="pair">
          <CaseForm fields={fields} own={own} onChange={setOwn} hasSettings={false} />
          <section className="card stack" aria-busy={!!drawing && outcome.isLoading}>
            <div className="row">
              <h2 className="grow">Where it goes</h2>
              {Object.values(played.mocks).some((all) => Object.keys(membersOf(all)).length > 0) && (
                <button type="button" className="quiet" onClick={() => setPlayed(undefined)}>
                  Answer anew
                </button>
              )}
              {drawing?.case && place.may("edit") && (
                <KeepButton isKept={isKept} isOff={outcome.isLoading} isBusy={action.isBusy} onClick={keep} />
              )}
            </div>
            <ProblemNotice problem={action.problem ?? outcome.problem} again={outcome.again} />
            {!given && <p className="muted">Mend what is marked in the case, and its route shows here.</p>}
            {isBlank && <p className="muted">Fill in the facts of a case, and its route lights up as you type.</p>}
            {drawing && needs && (
              <Question
                key={JSON.stringify([needs, drawing.visits.length])}
                needed={needs}
                drawn={drawn}
                drawing={drawing}
                onAnswer={(label, mock) => outcome.isLoading || setPlayed(withAnswer(played, needs, label, mock))}
              />
            )}
            {drawing?.status && (
              <Notice tone={drawing.status === "completed" ? "good" : "warning"}>{ENDINGS[drawing.status]}</Notice>
            )}
            {drawing && explanation ? (
              <Steps
                place={place}
                explanation={{ steps: explanation.steps, drawing }}
                chosen={[...selection.boxes][0]}
                tableOf={({ rule }) => (rule ? ruleIdOf(place, bundle, rule) : undefined)}
              />
            ) : (
              given && !isBlank && !outcome.problem && <Busy>Working it out…</Busy>
            )}
          </section>
        </div>
        <Tests
          {...props}
          own={own}
          titleOf={(id) => titleIn(drawn.picture, id)}
          onTry={(known, entered) => {
            setOwn(entered);
            tryTest(known, entered.scope);
          }}
        />
      </div>
    </div>
  );
}

export default function TryFlow(props: ScreenProps): ReactNode {
  const { workspace, state } = props;
  const drawn = useDrawn(workspace.place, state.draft.bundle);
  const [facts, cases] = [useFacts(workspace.place, state.draft.bundle, drawn.value?.canvas), useCases(state)];
  const [first] = useState(state.draft.bundle);
  const isReady = drawn.value && facts.value && cases.value && (!facts.isLoading || state.draft.bundle !== first);
  return (
    <Untriable {...props} what="flow" load={[drawn, facts, cases].find(({ problem }) => problem) ?? cases}>
      {isReady && drawn.value && facts.value && (
        <Bench {...props} drawn={drawn.value} fields={facts.value.all} cases={cases.value?.[0]} />
      )}
    </Untriable>
  );
}
