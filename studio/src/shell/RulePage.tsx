// One rule, with the screens that she goes between as she changes it.

import { ArrowLeft } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { formOf, mainOf } from "../api/files";
import { hasError } from "../api/findings";
import { openWorkspace } from "../draft/open";
import { isChanged, isSent } from "../draft/rebase";
import { saveToFolder } from "../draft/saving";
import { runTests } from "../draft/testing";
import { isCurrent, type State, type Workspace } from "../draft/workspace";
import { mayCheck, type Place } from "../places/place";
import { soleRule } from "../session/frame";
import { useStore } from "../store";
import { isMistake } from "../ui/Findings";
import { Badge, Busy, Empty, Notice, ProblemNotice } from "../ui/Notice";
import { useAction, useLoad } from "../ui/useLoad";
import { counted, personName } from "../ui/wording";
import { DiscardButton } from "./DiscardButton";
import { type Name, useScreen } from "./editors";
import { Fence } from "./Fence";
import { linkTo, type Route, type Screen } from "./route";
import type { ScreenProps } from "./screen";

const Clash = lazy(() => import("../screens/review/Clash"));

const PAUSE_BEFORE_TESTS = 200;
const EDITORS = {
  table: { name: "table", label: "Table" },
  code: { name: "code", label: "Code" },
  package: { name: "code", label: "Code" },
  flow: { name: "canvas", label: "Canvas" },
} as const;

function Status({ place, state: { draft } }: { place: Place; state: State }): ReactNode {
  if (isSent(draft)) return <Badge tone="info">Sent as version {draft.sent?.version}</Badge>;
  if (isChanged(draft)) return <Badge tone="warning">{place.isFolder ? "Not saved yet" : "Draft"}</Badge>;
  return (
    <Badge>{place.isFolder ? "Saved" : `Version ${draft.base.version}${draft.base.isLive ? " is live" : ""}`}</Badge>
  );
}

function Shown({ name, ...props }: ScreenProps & { name: Exclude<Name, "runs" | "approvals"> }): ReactNode {
  const Screen = useScreen(name);
  return Screen ? <Screen {...props} /> : <Busy>Opening…</Busy>;
}

function Workbench({ workspace, route }: { workspace: Workspace; route: Route }): ReactNode {
  const { place, id } = workspace;
  const [state, saving, [showsClash, setShowsClash]] = [useStore(workspace.state), useAction(), useState(false)];
  const { draft, findings, theirs } = state;
  const [form, mayTry] = [formOf(mainOf(draft.bundle)), mayCheck(place)];
  const canTest = mayTry && isCurrent(state) && !hasError(findings);
  const tests = useLoad(
    canTest ? (signal) => runTests(draft.bundle, signal) : undefined,
    [draft.bundle],
    PAUSE_BEFORE_TESTS,
  );
  const save = (): void => saving.run(async () => setShowsClash(!(await saveToFolder(workspace))));

  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey) || event.key !== "s") return;
      event.preventDefault();
      if (place.isFolder) save();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  const [mistakes, failed] = [findings?.filter(isMistake).length ?? 0, tests.value?.failed ?? 0];
  const tabs: { screen: Screen; label: string; alarm?: string | false }[] = [
    ...(form === "package"
      ? []
      : [
          {
            screen: "edit" as const,
            label: EDITORS[form].label,
            alarm: mistakes > 0 && counted(mistakes, "mistake"),
          },
        ]),
    ...(!mayTry
      ? []
      : [{ screen: "try" as const, label: "Try", alarm: failed > 0 && counted(failed, "test fails", "tests fail") }]),
    { screen: "review", label: "Review" },
    ...(form === "flow" ? [{ screen: "text" as const, label: "Text" }] : []),
  ];
  const screen = (tabs.find((tab) => tab.screen === route.screen) ?? tabs[0])?.screen ?? "review";
  const names = {
    edit: EDITORS[form].name,
    try: form === "flow" ? "tryFlow" : "try",
    review: "review",
    text: "code",
  } as const;
  const props: ScreenProps = { workspace, state, tests, route, onClash: () => setShowsClash(true) };
  const compare = (
    <button type="button" onClick={props.onClash}>
      Compare the two
    </button>
  );
  return (
    <>
      <div className="rule-bar">
        {useStore(soleRule) === undefined && (
          <a className="button quiet icon" href={linkTo({})} aria-label="All rules">
            <ArrowLeft aria-hidden />
          </a>
        )}
        <h1>{place.titleOf(id)}</h1>
        <Status place={place} state={state} />
        <nav className="tabs grow" aria-label="This rule">
          {tabs.map((tab) => (
            <a
              key={tab.screen}
              href={linkTo({ id, screen: tab.screen })}
              aria-current={tab.screen === screen && "page"}
            >
              {tab.label}
              {tab.alarm && <Badge tone="error">{tab.alarm}</Badge>}
            </a>
          ))}
        </nav>
        {isChanged(draft) && <DiscardButton workspace={workspace} />}
        {isChanged(draft) && !isSent(draft) && screen !== "review" && (
          <a className={place.isFolder ? "button" : "button primary"} href={linkTo({ id, screen: "review" })}>
            See what changes
          </a>
        )}
        {place.isFolder && (
          <button
            type="button"
            className="primary"
            disabled={!isChanged(draft)}
            aria-busy={saving.isBusy}
            onClick={save}
          >
            Save
          </button>
        )}
      </div>
      <div className="banners">
        <ProblemNotice problem={isChanged(draft) ? saving.problem : undefined} again={save} />
        {theirs && (
          <Notice tone="warning" action={compare}>
            <strong>
              This {form === "flow" ? "flow" : "rule"} was changed by{" "}
              {place.isFolder ? "someone else" : personName(theirs.by)} while you worked on it.
            </strong>{" "}
            Nothing of theirs or yours has been lost.
          </Notice>
        )}
      </div>
      <Fence key={screen}>
        <Shown name={names[screen]} {...props} />
        <Suspense>
          {showsClash && theirs && <Clash workspace={workspace} theirs={theirs} onClose={() => setShowsClash(false)} />}
        </Suspense>
      </Fence>
    </>
  );
}

export function RulePage({ place, route }: { place: Place; route: Route & { id: string } }): ReactNode {
  const { value, problem, isLoading, again } = useLoad(() => openWorkspace(place, route.id), [place, route.id]);
  useEffect(() => {
    document.title = `${place.titleOf(route.id)} · Pointsman`;
  }, [place, route.id]);
  if (value) return <Workbench workspace={value} route={route} />;
  if (isLoading) return <Busy>Opening {place.titleOf(route.id)}…</Busy>;
  return (
    <Empty title={problem ? "This could not be opened" : `There is no rule called ${place.titleOf(route.id)}`}>
      <ProblemNotice problem={problem} again={again} />
      {soleRule.get() === undefined && <a href={linkTo({})}>See all rules</a>}
    </Empty>
  );
}
