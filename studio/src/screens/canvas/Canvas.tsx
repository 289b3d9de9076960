// A flow as she draws it: the palette, the drawing, and beside it the chosen step or the checks.

import { Copy, LayoutGrid, Play, Redo2, Trash2, Undo2 } from "lucide-react";
import { type DragEvent, type ReactNode, useEffect, useMemo, useState } from "react";
import { mainOf } from "../../api/files";
import type { Finding } from "../../api/types";
import { isCurrent } from "../../draft/workspace";
import { readCanvas, textOfFlow, writeCanvas } from "../../flow/document";
import type { Drawn } from "../../flow/drawn";
import { useFacts } from "../../flow/facts";
import { findingsOn, onSteps, withFindings } from "../../flow/findings";
import { useDrawn } from "../../flow/useDrawn";
import { Camera } from "../../graph/camera";
import { Graph } from "../../graph/Graph";
import { NOTHING, only, type Selection } from "../../graph/gestures";
import { areaOf } from "../../graph/picture";
import { mayCheck } from "../../places/place";
import { linkTo } from "../../shell/route";
import type { ScreenProps } from "../../shell/screen";
import { Findings, FLOW_IS_SOUND } from "../../ui/Findings";
import { Busy, Empty, Notice, ProblemNotice } from "../../ui/Notice";
import { TestSummary } from "../../ui/TestSummary";
import { useAction } from "../../ui/useLoad";
import { commandsOf, type Desk } from "./commands";
import type { Offer } from "./offers";
import { DRAGGED, Palette, takePackage } from "./Palette";
import { StepPanel } from "./StepPanel";
import { useKeys } from "./useKeys";

function Tool({
  label,
  isOff,
  run,
  children,
}: {
  label: string;
  isOff?: boolean;
  run(): void;
  children: ReactNode;
}): ReactNode {
  return (
    <button type="button" className="quiet" disabled={isOff} onClick={run}>
      {children}
      {label}
    </button>
  );
}

function Board({
  workspace,
  state,
  tests,
  drawn,
  isStale,
}: ScreenProps & { drawn: Drawn; isStale: boolean }): ReactNode {
  const { place, id } = workspace;
  const { bundle } = state.draft;
  const [[chosen, select], [camera], action] = [useState(NOTHING), useState(() => new Camera()), useAction()];
  // An undo may have taken a chosen step away.
  const selection: Selection = useMemo(
    () => ({
      ...chosen,
      boxes: new Set(drawn.picture.boxes.map((box) => box.id).filter((own) => chosen.boxes.has(own))),
    }),
    [chosen, drawn],
  );
  const isWritten = readCanvas(textOfFlow(bundle)) === undefined;
  const mayEdit = place.may("edit") && (!isWritten || drawn.survey.exact);
  const draw: Desk["draw"] = (canvas, run) => canvas !== drawn.canvas && workspace.draw(writeCanvas(canvas), run);
  const commands = commandsOf({ drawn, selection, camera, select, draw });
  useKeys(mayEdit ? { workspace, commands, drawn, select } : undefined);
  const facts = useFacts(place, bundle, mayEdit ? drawn.canvas : undefined).value;

  const findings = useMemo(() => state.findings && findingsOn(drawn, state.findings), [state.findings, drawn]);
  const found = useMemo(() => onSteps(findings ?? [], mainOf(bundle)), [findings, bundle]);
  const picture = useMemo(() => withFindings(drawn.picture, found), [drawn, found]);
  const step = selection.boxes.size === 1 ? drawn.steps.get([...selection.boxes][0] ?? "") : undefined;
  const show = ({ place: { node } }: Finding): void => {
    const box = picture.boxes.find((own) => own.id === node);
    if (box) camera.reveal(areaOf(box));
    select(box ? only(box.id) : NOTHING);
  };
  const drop = (event: DragEvent): void => {
    const [at, dragged, file] = [camera.under(event), event.dataTransfer.getData(DRAGGED), event.dataTransfer.files[0]];
    event.preventDefault();
    if (dragged) commands.add(JSON.parse(dragged) as Offer, at);
    else if (file) action.run(() => takePackage(workspace, file));
  };
  const isChecking = (!isCurrent(state) && !state.problem) || isStale;
  const hasSelection = selection.boxes.size > 0 || selection.arrow !== undefined;
  const own = step && found.get(step.id)?.filter(({ level }) => level !== "info");
  return (
    <div className="workbench">
      {mayEdit && <Palette workspace={workspace} bundle={bundle} drawn={drawn} action={action} onAdd={commands.add} />}
      {/* biome-ignore lint/a11y/noStaticElementInteractions: A click on the palette does what a drop here does. */}
      <div className="editing" onDragOver={(event) => mayEdit && event.preventDefault()} onDrop={drop}>
        {mayEdit && (
          <div className="toolbar ruled">
            <Tool label="Undo" isOff={state.past.length === 0} run={() => workspace.travel("past")}>
              <Undo2 aria-hidden />
            </Tool>
            <Tool label="Redo" isOff={state.future.length === 0} run={() => workspace.travel("future")}>
              <Redo2 aria-hidden />
            </Tool>
            <Tool
              label="Duplicate"
              isOff={selection.boxes.size === 0}
              run={() => commands.paste(commands.copied() ?? "")}
            >
              <Copy aria-hidden />
            </Tool>
            <Tool label="Delete" isOff={!hasSelection} run={commands.remove}>
              <Trash2 aria-hidden />
            </Tool>
            <Tool label="Tidy up" run={commands.tidy}>
              <LayoutGrid aria-hidden />
            </Tool>
            <span className="grow" />
            <a className="button quiet" href={linkTo({ id, screen: "try" })}>
              <Play aria-hidden />
              Run a case
            </a>
          </div>
        )}
        <div className="banners">
          <ProblemNotice problem={action.problem} />
          {place.may("edit") && !mayEdit && (
            <Notice tone="info">
              This flow was written as text, and a drawing cannot say all that it does. A programmer can change it under{" "}
              <a href={linkTo({ id, screen: "text" })}>Text</a>.
            </Notice>
          )}
        </div>
        <Graph
          label="Canvas"
          picture={picture}
          camera={camera}
          selection={selection}
          onSelect={select}
          editing={mayEdit ? commands : undefined}
        />
      </div>
      <aside className="side" aria-label={step ? "This step" : "Checks"} aria-busy={isChecking}>
        {step ? (
          <fieldset key={step.id} className="panel" disabled={!mayEdit}>
            <StepPanel place={place} bundle={bundle} drawn={drawn} step={step} facts={facts} draw={draw}>
              {!!own?.length && <Findings findings={own.map((one) => ({ ...one, place: {} }))} allIsWell="" />}
            </StepPanel>
          </fieldset>
        ) : (
          <>
            {mayEdit && drawn.canvas.nodes.length < 3 && (
              <section className="stack">
                <h2>Draw your flow</h2>
                <p>Add a step from the left. Then drag from the dot on one step to the step that comes next.</p>
                <p>Choose a step to name it and to fill it in.</p>
              </section>
            )}
            {mayCheck(place) && (
              <section className="stack">
                <div className="row">
                  <h2 className="grow">Checks</h2>
                  {isChecking && <Busy>Checking…</Busy>}
                </div>
                <ProblemNotice problem={state.problem?.mayPass ? undefined : state.problem} />
                {findings && !state.problem && <Findings findings={findings} allIsWell={FLOW_IS_SOUND} onShow={show} />}
              </section>
            )}
            {!mayEdit && <section className="muted">Choose a step to see what it does.</section>}
            <TestSummary workspace={workspace} state={state} tests={tests} />
          </>
        )}
      </aside>
    </div>
  );
}

export default function Canvas(props: ScreenProps): ReactNode {
  const { workspace, state } = props;
  const { value, problem, isLoading, again } = useDrawn(workspace.place, state.draft.bundle);
  // A rule that it names may have changed while she was on that rule's screens.
  useEffect(() => workspace.checkAgain(), [workspace]);
  if (value) return <Board {...props} drawn={value} isStale={isLoading} />;
  if (!problem) return <Busy>Drawing the flow…</Busy>;
  return (
    <Empty title="This flow cannot be drawn">
      <ProblemNotice problem={problem} again={again} />
      <a href={linkTo({ id: workspace.id, screen: "text" })}>Open its text</a>
    </Empty>
  );
}
