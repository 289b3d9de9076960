import { type ReactNode, useEffect } from "react";
import { refresh } from "../../draft/open";
import { isChanged, isSent } from "../../draft/rebase";
import { type Standing, standingOf, waitingIn } from "../../places/registry";
import { linkTo } from "../../shell/route";
import type { ScreenProps } from "../../shell/screen";
import { Busy, Empty, ProblemNotice } from "../../ui/Notice";
import { useLoad } from "../../ui/useLoad";
import { formatTime, personName } from "../../ui/wording";
import { AskForReview } from "./AskForReview";
import { Cautions } from "./Cautions";
import { Decide } from "./Decide";
import { Report } from "./Report";
import { type Subject, subjectOf } from "./subject";
import { Tiles } from "./Tiles";
import { Trial } from "./Trial";
import { cautionsOf, useEvidence } from "./useEvidence";
import { Versions } from "./Versions";

/** A trial's counts change every second, and otherwise only a colleague changes anything. */
const LOOK_EVERY = { onTrial: 2_000, otherwise: 10_000 };

interface PageProps extends ScreenProps {
  subject: Subject;
  standing?: Standing;
  onChange(): void;
}

function Page({ workspace, subject, standing, onChange, onClash }: PageProps): ReactNode {
  const evidence = useEvidence(workspace, subject);
  const { version, old, oldName } = subject;
  const stored = standing?.listed?.versions.find((own) => own.version === version);
  const trial = standing?.listed?.trial;
  return (
    <div className={standing ? "review" : "review alone"}>
      <div className="stack">
        <div className="stack tight">
          <h2 className="title">
            {version === undefined ? "Your draft" : `Version ${version}`}
            <span>{old ? `, compared with ${oldName}` : ", the first one"}</span>
          </h2>
          {stored && (
            <p className="muted">
              By {personName(stored.pushed_by)}
              {stored.pushed_at && `, ${formatTime(stored.pushed_at)}`}
              {stored.comment && (
                <>
                  : <q>{stored.comment}</q>
                </>
              )}
            </p>
          )}
        </div>
        {old && <Tiles evidence={evidence} />}
        {!standing && <Cautions cautions={cautionsOf(evidence)} />}
        {trial && [trial.version, standing?.listed?.live].includes(version) && <Trial trial={trial} />}
        <Report workspace={workspace} subject={subject} evidence={evidence} />
      </div>
      {standing && (
        <div className="stack">
          {version === undefined ? (
            <AskForReview workspace={workspace} standing={standing} evidence={evidence} onClash={onClash} />
          ) : (
            <Decide
              workspace={workspace}
              standing={standing}
              subject={{ ...subject, version }}
              evidence={evidence}
              onChange={onChange}
            />
          )}
          <Versions id={workspace.id} standing={standing} shown={version} />
        </div>
      )}
    </div>
  );
}

/** The version to show. With none it is her draft. */
function versionFor({ route, state: { draft } }: ScreenProps, standing: Standing): string | undefined {
  const stored = standing.listed?.versions.map((own) => own.version) ?? [];
  if (route.version === undefined && isChanged(draft) && !isSent(draft)) return undefined;
  const wanted = [route.version, draft.sent?.version, waitingIn(standing).at(-1), standing.listed?.live, stored.at(-1)];
  return wanted.find((version) => version && stored.includes(version)) ?? undefined;
}

export default function Review(props: ScreenProps): ReactNode {
  const { workspace, state, route } = props;
  const { place, id } = workspace;
  const { draft } = state;
  const standing = useLoad(place.isFolder ? undefined : (signal) => standingOf(id, signal), [
    id,
    route.version,
    draft.sent?.version,
  ]);
  const isOnTrial = !!standing.value?.listed?.trial;
  useEffect(() => {
    const timer = setInterval(standing.again, LOOK_EVERY[isOnTrial ? "onTrial" : "otherwise"]);
    return () => clearInterval(timer);
  }, [standing.again, isOnTrial]);

  // Whatever is done to the rule, here or by a colleague, may leave her draft behind or be the end of it.
  const deeds = standing.value?.trail.length;
  useEffect(() => void (deeds === undefined || refresh(workspace).catch(() => undefined)), [workspace, deeds]);

  const version = standing.value && versionFor(props, standing.value);
  const isReady = (place.isFolder || standing.value) && (version !== undefined || draft.pending.length === 0);
  const subject = useLoad(isReady ? (signal) => subjectOf(id, draft, version, standing.value, signal) : undefined, [
    version ?? draft.bundle,
    standing.value?.listed?.live,
    place.isFolder && draft.base,
  ]);

  if (place.isFolder && !isChanged(draft)) {
    return (
      <Empty title="Nothing has been changed since it was saved">
        <p>Make a change, and this page shows what that would do before you save it.</p>
        <a className="button primary" href={linkTo({ id })}>
          Open it
        </a>
      </Empty>
    );
  }
  const problem = standing.problem ?? subject.problem ?? (isReady ? undefined : state.problem);
  // What is shown is always what her next click would act on.
  const shown =
    subject.value?.version === version && (version === undefined || !subject.isLoading) && isReady
      ? subject.value
      : undefined;
  return (
    <div className="page">
      <div className="column wider stack">
        <ProblemNotice problem={problem} again={standing.problem ? standing.again : subject.again} />
        {shown && (
          <Page
            key={`${shown.version} ${shown.oldName}`}
            {...props}
            subject={shown}
            standing={standing.value}
            onChange={standing.again}
          />
        )}
        {!shown && !problem && <Busy>Gathering the changes…</Busy>}
      </div>
    </div>
  );
}
