// One run: its route on the version that ran, and each step explained. While it is under way, it follows the run.

import { ArrowLeft } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { call, followRun } from "../../api/client";
import { isObject } from "../../api/json";
import { Problem } from "../../api/problem";
import type { Schemas } from "../../api/types";
import { openWorkspace } from "../../draft/open";
import { changeCases } from "../../draft/testing";
import { idOf, positionOf, readCanvas, textOfFlow } from "../../flow/document";
import { flowCalled } from "../../flow/named";
import { Graph } from "../../graph/Graph";
import { NOTHING } from "../../graph/gestures";
import type { Place } from "../../places/place";
import { filesOf, flowIdOf } from "../../places/registry";
import { go, linkTo, type Route } from "../../shell/route";
import { Dialog } from "../../ui/Dialog";
import { Facts } from "../../ui/Facts";
import { Busy, Empty, Notice, ProblemNotice } from "../../ui/Notice";
import { useLoad } from "../../ui/useLoad";
import { Words } from "../../ui/Words";
import { formatTime } from "../../ui/wording";
import { nameFor } from "../try/facts";
import { pictureOf } from "./route";
import { STATUSES, StatusBadge } from "./Status";
import { Steps } from "./Steps";
import { type ExplainedRun, explainedRun } from "./sources";

const FOLLOW_AGAIN_AFTER = 2_000;

/** A stream may end early, as when the host is replaced or her token is. It is then asked for again. */
function useFollowing(pid: string | undefined, onNews: () => void): void {
  useEffect(() => {
    if (pid === undefined) return;
    const following = new AbortController();
    const follow = async (): Promise<void> => {
      while (!following.signal.aborted) {
        const thrown = await followRun(pid, onNews, following.signal).catch(Problem.of);
        if (thrown?.kind === "not_found") return onNews();
        await new Promise((later) => setTimeout(later, FOLLOW_AGAIN_AFTER));
      }
    };
    void follow();
    return () => following.abort();
  }, [pid, onNews]);
}

function Waits({ run }: { run: ExplainedRun }): ReactNode {
  const titleOf = (id: string): string =>
    run.drawing?.nodes.find((node) => [node.id, `${node.flow}:${node.id}`].includes(id))?.title ?? id;
  return run.waits.map(({ node, signal, from, until, attempt }) => (
    <Notice key={`${node} ${signal} ${until}`} tone="warning">
      It waits at <strong>{titleOf(node)}</strong>
      {signal && ` for an answer${from ? ` from ${from.join(" or ")}` : ""}`}
      {attempt && ` before attempt ${attempt}`}
      {until && `${signal ? ", at most" : ""} until ${formatTime(until)}`}. This page follows it.
    </Notice>
  ));
}

function Course({ place, run, drawing }: { place: Place; run: ExplainedRun; drawing: Schemas["Drawing"] }): ReactNode {
  const [selection, select] = useState(NOTHING);
  const { name, version, waits } = run;
  // Only the places of the steps come from the version's file. One that has none is laid out.
  const file = useLoad(
    async (signal) =>
      version && !run.isCall ? readCanvas(textOfFlow(await filesOf(flowIdOf(name), version, signal))) : undefined,
    [name, version],
  );
  const picture = useMemo(() => {
    const places = new Map(file.value?.nodes.map((node) => [idOf(node), positionOf(node)]));
    const isAt = ({ flow, id }: Schemas["DrawnNode"]): boolean =>
      waits.some(({ node }) => node === (flow === drawing.flow ? id : `${flow}:${id}`));
    return pictureOf(drawing, { isAt, placeOf: (id) => places.get(id), nameOf: place.titleOf });
  }, [drawing, waits, file.value, place]);
  return (
    <>
      {!run.isCall &&
        (file.isLoading ? (
          <div className="graph inline" aria-busy />
        ) : (
          <Graph label="Its route" picture={picture} selection={selection} onSelect={select} isInline />
        ))}
      <div className="pair">
        <section className="card stack">
          <h2>The case</h2>
          <Facts value={drawing.context} />
        </section>
        <section className="card stack">
          <h2>Step by step</h2>
          <Steps place={place} explanation={{ steps: run.steps, drawing }} chosen={[...selection.boxes][0]} />
        </section>
      </div>
    </>
  );
}

export function RunPage({ place, route }: { place: Place; route: Route }): ReactNode {
  const { value: run, problem, again } = useLastGood(place, route);
  const [asking, setAsking] = useState<"stop" | "test">();
  const isUnderWay = !place.isFolder && run !== undefined && !STATUSES[run.status].isOver;
  useFollowing(isUnderWay ? route.run : undefined, again);
  const title =
    run && (run.reference ? `Case ${run.reference}` : `A ${run.isCall ? "call" : "run"} of ${place.titleOf(run.name)}`);
  useEffect(() => {
    document.title = `${title ?? "Runs"} · Pointsman`;
  }, [title]);
  if (!run && !problem) return <Busy>Opening the run…</Busy>;
  if (!run) {
    const isGone = problem?.kind === "not_found";
    return (
      <Empty title={isGone ? "This run is not kept" : "This run could not be opened"}>
        {isGone ? (
          <p>It may be too old, or may have been erased.</p>
        ) : (
          <ProblemNotice problem={problem} again={again} />
        )}
        <a href={linkTo({ section: "runs" })}>See all runs</a>
      </Empty>
    );
  }
  const { drawing, name } = run;
  const keep = async (form: FormData): Promise<void> => {
    const id = run.isCall ? name : await flowCalled(place, name, AbortSignal.timeout(60_000));
    const workspace = id === undefined ? undefined : await openWorkspace(place, id);
    if (!workspace)
      throw new Problem({ kind: "input", message: `There is no \`${place.titleOf(name)}\` here to add the test to.` });
    await changeCases(workspace, { keep: { ...drawing?.case, name: String(form.get("name")) } });
    go({ id, screen: "try" });
  };
  const stop = (): Promise<unknown> => call("post", "/v1/runs/{pid}/stop", { name: route.run }).finally(again);
  return (
    <>
      <div className="rule-bar">
        <button type="button" className="quiet icon" aria-label="All runs" onClick={() => go({ section: "runs" })}>
          <ArrowLeft aria-hidden />
        </button>
        <h1>{title}</h1>
        <span role="status">
          <StatusBadge status={run.status} />
        </span>
        <span className="muted grow">
          {place.titleOf(name)}
          {run.version && `, version ${run.version}`}
          {run.at && ` · began ${formatTime(run.at)}`}
        </span>
        {isUnderWay && (place.may("call") || place.may("manage")) && (
          <button type="button" onClick={() => setAsking("stop")}>
            Stop this run
          </button>
        )}
        {isObject(drawing?.case) && place.may("edit") && (
          <button type="button" onClick={() => setAsking("test")}>
            Make it a test
          </button>
        )}
      </div>
      <div className="page">
        <div className="column wider stack">
          <ProblemNotice problem={problem?.mayPass ? undefined : problem} />
          <Waits run={run} />
          {run.warnings.map((warning) => (
            <Notice key={warning} tone="warning">
              <Words>{warning}</Words>
            </Notice>
          ))}
          {drawing ? (
            <Course place={place} run={run} drawing={drawing} />
          ) : (
            isUnderWay && <Busy>Waiting for it to begin…</Busy>
          )}
        </div>
      </div>
      {asking === "stop" && (
        <Dialog
          title="Stop this run?"
          confirm={{ label: "Stop it", isDangerous: true, run: stop }}
          onClose={() => setAsking(undefined)}
        >
          <p>It ends where it is, and cannot go on later. What it has done so far stays done.</p>
        </Dialog>
      )}
      {asking === "test" && (
        <Dialog
          title="Make it a test?"
          confirm={{ label: "Add the test", run: keep }}
          onClose={() => setAsking(undefined)}
        >
          <p>
            The test expects a case with these facts and these answers to go as this one did. It goes into your draft,
            with all of the case's facts.
          </p>
          <label className="field">
            The test's name
            <input
              name="name"
              required
              autoComplete="off"
              defaultValue={run.reference ? `Case ${run.reference}` : nameFor(drawing?.context)}
            />
          </label>
        </Dialog>
      )}
    </>
  );
}

/** While the host is away, she goes on seeing how the run last stood. One that has been erased goes. */
function useLastGood(place: Place, route: Route): ReturnType<typeof useLoad<ExplainedRun>> {
  const load = useLoad((signal) => explainedRun(place, route, signal), [place, route.run, route.file]);
  const [last, setLast] = useState<ExplainedRun>();
  if (load.value && load.value !== last) setLast(load.value);
  return { ...load, value: load.value ?? (load.problem?.kind === "not_found" ? undefined : last) };
}
