// What can be done with a stored version: release it, try it on real cases, turn it down or roll it back.

import { Check, Link } from "lucide-react";
import { type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { Problem } from "../../api/problem";
import type { Schemas } from "../../api/types";
import { isChanged, isSent } from "../../draft/rebase";
import type { Workspace } from "../../draft/workspace";
import { isFullRelease, kindOf, listedOf, nameOf, type Standing, waitingIn } from "../../places/registry";
import { isFramed } from "../../session/frame";
import { go } from "../../shell/route";
import { Dialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Words } from "../../ui/Words";
import type { Subject } from "./subject";
import { cautionsOf, type Evidence } from "./useEvidence";

interface Props {
  workspace: Workspace;
  standing: Standing;
  subject: Subject & { version: string };
  evidence: Evidence;
  onChange(): void;
}

interface Deed {
  button: string;
  className?: string;
  about: string;
  /** Whether real cases will reach the version, so that she is told of anything doubtful first. */
  isRisky?: boolean;
  asks?: "share" | "reason" | "nothing";
  run(comment: string | undefined, form: FormData): Promise<unknown>;
}

const STALE = new Problem({
  kind: "conflict",
  message:
    "Someone has released or rolled back a version meanwhile, so nothing was changed. Close this, and look at the page again.",
});

function deedsFor({ workspace, standing, subject: { version, now } }: Props, isOwn: boolean): Deed[] {
  const { place, id } = workspace;
  const { live, previous, trial } = standing.listed ?? {};
  const [name, query] = [nameOf(id), { kind: kindOf(id) }];
  const checkStanding = async (): Promise<void> => {
    const listed = await listedOf(id);
    if (listed?.live !== live || listed?.trial?.version !== trial?.version) throw STALE;
  };
  const release = async (body: Partial<Schemas["Release"]>): Promise<unknown> => {
    await checkStanding();
    return call("post", "/v1/registry/{name}/release", { name, query, body: { version, replaces: live, ...body } });
  };
  const rollBack = async (comment?: string): Promise<unknown> => {
    await checkStanding();
    return call("post", "/v1/registry/{name}/rollback", { name, query, body: { comment } });
  };
  const turnDown = async (comment?: string): Promise<unknown> => {
    await checkStanding();
    return call("delete", "/v1/registry/{name}", { name, query: { ...query, version, comment } });
  };
  const edit = async (): Promise<void> => {
    workspace.replace(now);
    go({ id });
  };
  const [mayRelease, isLive, isOnTrial] = [place.may("release"), version === live, version === trial?.version];
  const mayStart = mayRelease && !isLive && !isOwn;
  const { draft } = workspace.state.get();
  const deeds: (Deed | false)[] = [
    mayStart && {
      button: "Release",
      className: "primary",
      about: `From then on, version ${version} decides every new case.${live ? " You can roll it back." : ""}`,
      isRisky: true,
      run: (comment) => release({ comment }),
    },
    mayStart &&
      !!live &&
      query.kind === "rule" &&
      !(isOnTrial && !!trial?.shadow) && {
        button: "Run it beside the live one",
        about: `Version ${version} is given new cases too, but its answers are not used. This page counts where they differ.`,
        run: (comment) => release({ comment, shadow: true }),
      },
    mayStart &&
      !!live && {
        button: "Give it a share of cases",
        about: `Version ${version} really decides this share of new cases, and version ${live} the rest.`,
        asks: "share",
        isRisky: true,
        run: (comment, form) => release({ comment, share: Number(form.get("share")) }),
      },
    mayRelease &&
      isOnTrial && {
        button: "End the trial",
        about: `Version ${live} decides every new case, and version ${version} stays as it is.`,
        run: rollBack,
      },
    mayRelease &&
      isLive &&
      !trial &&
      !!previous && {
        button: `Roll back to version ${previous}`,
        about: `From then on, version ${previous} decides every new case again. Cases that are decided already stay as they are.`,
        run: rollBack,
      },
    mayRelease &&
      !isOnTrial &&
      waitingIn(standing).includes(version) && {
        button: "Turn it down",
        about: `Version ${version} is deleted. Its author sees your reason, and keeps any draft in their own browser.`,
        asks: "reason",
        run: turnDown,
      },
    place.may("edit") &&
      !isLive &&
      draft.sent?.version !== version && {
        button: "Edit a copy",
        about: `Version ${version} becomes your draft${isChanged(draft) && !isSent(draft) ? ", in place of the one that you have" : ""}.`,
        asks: "nothing",
        run: edit,
      },
  ];
  return deeds.filter((deed) => deed !== false);
}

function CopyLink(): ReactNode {
  const [isCopied, setIsCopied] = useState(false);
  return (
    <button type="button" onClick={() => navigator.clipboard.writeText(location.href).then(() => setIsCopied(true))}>
      {isCopied ? <Check aria-hidden /> : <Link aria-hidden />}
      {isCopied ? "Copied" : "Copy a link for a colleague"}
    </button>
  );
}

export function Decide(props: Props): ReactNode {
  const { workspace, standing, subject, evidence, onChange } = props;
  const { version } = subject;
  const { listed, trail } = standing;
  const [deed, setDeed] = useState<Deed>();
  const { who, review } = workspace.place.me;
  const [stored, isLive, isWaiting] = [
    listed?.versions.find((own) => own.version === version),
    version === listed?.live,
    waitingIn(standing).includes(version),
  ];
  const isOwn = review && stored?.pushed_by === who;
  const written = trail.findLastIndex((entry) => entry.version === version && entry.action === "push");
  const isOvertaken =
    isWaiting && trail.slice(written).some((entry) => entry.version === listed?.live && isFullRelease(entry));
  const other = isLive || listed?.trial?.version === version ? undefined : listed?.trial;
  const cautions = [
    ...(other ? [`Version ${other.version} is on trial, which ends if this one is released or tried.`] : []),
    ...(isOvertaken
      ? [`It was written before version ${listed?.live} went live, and may undo that version's changes.`]
      : []),
    ...cautionsOf(evidence),
  ];
  const deeds = deedsFor(props, isOwn);
  const run = async (form: FormData): Promise<void> => {
    try {
      await deed?.run(String(form.get("comment") ?? "").trim() || undefined, form);
    } finally {
      onChange();
    }
  };
  const warnings = cautions.map((caution) => (
    <Notice key={caution} tone="warning">
      {caution}
    </Notice>
  ));
  return (
    <section className="card stack">
      <h2>{isLive ? "This version is live" : isWaiting ? "Waiting for review" : "An earlier version"}</h2>
      {isLive && listed?.problem && (
        <Notice tone="error">
          The server cannot use it. <Words>{listed.problem}</Words>
        </Notice>
      )}
      {isLive && (
        <p className="muted">
          It decides {listed?.trial && !listed.trial.shadow ? "all new cases but the trial's share" : "every new case"}.
        </p>
      )}
      {!isLive && (
        <p className="muted">
          {isOwn
            ? "You wrote it, so a colleague has to release it. They will find it under Rules."
            : workspace.place.may("release")
              ? "Look over what it would do before you release it."
              : "It needs someone who may release it."}
        </p>
      )}
      {isWaiting && warnings}
      <div className="stack tight">
        {deeds.map((own) => (
          <button key={own.button} type="button" className={own.className} onClick={() => setDeed(own)}>
            {own.button}
          </button>
        ))}
        {isWaiting && !isFramed && isSecureContext && <CopyLink />}
      </div>
      {deed && (
        <Dialog title={`${deed.button}?`} confirm={{ label: deed.button, run }} onClose={() => setDeed(undefined)}>
          <p>{deed.about}</p>
          {deed.isRisky && warnings}
          {deed.asks === "share" && (
            <label className="field">
              Its share, in percent
              <input
                name="share"
                type="number"
                required
                min={0.1}
                max={100}
                step="any"
                defaultValue={listed?.trial?.share ?? 10}
              />
            </label>
          )}
          {deed.asks !== "nothing" && (
            <label className="field">
              {deed.asks === "reason" ? "Why?" : "A note for the record, if you like"}
              <input name="comment" maxLength={500} required={deed.asks === "reason"} autoComplete="off" />
            </label>
          )}
        </Dialog>
      )}
    </section>
  );
}
