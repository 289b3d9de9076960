// Where a stored version stands, and the buttons that change that.

import { Check, Link } from "lucide-react";
import { type ReactNode, useState } from "react";
import { isFullRelease, waitingIn } from "../../places/registry";
import { isFramed } from "../../session/frame";
import { Dialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Words } from "../../ui/Words";
import { Cautions } from "./Cautions";
import { type Choosing, type Deed, deedsFor } from "./deeds";
import { cautionsOf, type Evidence } from "./useEvidence";

interface Props extends Choosing {
  evidence: Evidence;
  onChange(): void;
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
  const warnings = <Cautions cautions={cautions} />;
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
