import { type FormEvent, type ReactNode, useState } from "react";
import { askForReview } from "../../draft/saving";
import type { Workspace } from "../../draft/workspace";
import { type Standing, waitingIn } from "../../places/registry";
import { go } from "../../shell/route";
import { remember, remembered } from "../../store";
import { Notice, ProblemNotice } from "../../ui/Notice";
import { useAction } from "../../ui/useLoad";
import { personName } from "../../ui/wording";
import { Cautions } from "./Cautions";
import { cautionsOf, type Evidence } from "./useEvidence";

interface Props {
  workspace: Workspace;
  standing: Standing;
  evidence: Evidence;
  onClash(): void;
}

export function AskForReview({ workspace, standing, evidence, onClash }: Props): ReactNode {
  const { place, id } = workspace;
  const key = `reason.${place.owner}${id}`;
  const [reason, setReason] = useState(remembered("sessionStorage", key) ?? "");
  const action = useAction();
  const others =
    standing.listed?.versions.filter(
      ({ version, pushed_by }) => waitingIn(standing).includes(version) && pushed_by !== place.me.who,
    ) ?? [];
  const rivals = others
    .slice(-1)
    .map(
      ({ version, pushed_by }) =>
        `Version ${version}, by ${personName(pushed_by)}, is waiting for review too. Whichever is released last takes the other's place.`,
    );
  const ask = (event: FormEvent): void => {
    event.preventDefault();
    action.run(async () => {
      const version = await askForReview(workspace, reason.trim());
      if (version === undefined) return onClash();
      remember("sessionStorage", key, undefined);
      go({ id, screen: "review", version });
    });
  };
  return (
    <form className="card stack" onSubmit={ask}>
      <h2>Ready to send it on?</h2>
      <label className="field">
        What did you change, and why?
        <textarea
          required
          rows={3}
          maxLength={500}
          value={reason}
          onChange={({ target }) => {
            setReason(target.value);
            remember("sessionStorage", key, target.value);
          }}
        />
      </label>
      {evidence.mistakes > 0 && <Notice tone="error">Mend the mistakes that the checks found first.</Notice>}
      <Cautions cautions={[...cautionsOf(evidence), ...rivals]} />
      <ProblemNotice problem={action.problem} />
      <button type="submit" className="primary" disabled={evidence.mistakes > 0} aria-busy={action.isBusy}>
        Ask for a review
      </button>
      <p className="muted small">
        It becomes a new version, which decides nothing until {place.me.review ? "a colleague" : "someone"} releases it.
      </p>
    </form>
  );
}
