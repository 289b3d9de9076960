// Her change beside someone else's, when both have changed the same file.

import type { ReactNode } from "react";
import { download, extensionOf, formOf, mainOf } from "../../api/files";
import type { Workspace } from "../../draft/workspace";
import type { Source } from "../../places/place";
import { Dialog } from "../../ui/Dialog";
import { Busy, ProblemNotice } from "../../ui/Notice";
import { useLoad } from "../../ui/useLoad";
import { personName } from "../../ui/wording";
import { ChangeList } from "./ChangeList";
import { changesBetween } from "./changes";
import { besideTheirs, editsOnTheirs, overTheirs } from "./combine";

export default function Clash({
  workspace,
  theirs,
  onClose,
}: {
  workspace: Workspace;
  theirs: Source;
  onClose(): void;
}): ReactNode {
  const { value, problem, again } = useLoad(
    async (signal) => {
      const bundle = await workspace.settle();
      const { base, isNew } = workspace.state.get().draft;
      const old = isNew ? undefined : base.bundle;
      const [mine, others] = await Promise.all([
        changesBetween(workspace.place, old, bundle, signal),
        changesBetween(workspace.place, old, theirs.bundle, signal),
      ]);
      return {
        bundle,
        mine,
        others,
        replacing: overTheirs(old, bundle, theirs.bundle),
        both: besideTheirs(old, bundle, theirs.bundle),
      };
    },
    [workspace, theirs],
  );
  const main = value && mainOf(value.bundle);
  const edits =
    value && main && extensionOf(main) === extensionOf(mainOf(theirs.bundle)) && formOf(main) === "table"
      ? editsOnTheirs(value.mine, value.others)
      : undefined;
  const choice = (label: string, choose: () => void, className?: string): ReactNode => (
    <button
      type="button"
      className={className}
      onClick={() => {
        choose();
        onClose();
      }}
    >
      {label}
    </button>
  );
  const buttons = value && main && (
    <>
      {choice("Download mine, and take theirs", () => {
        download(main, value.bundle.files[main] ?? "");
        workspace.startFrom(theirs);
      })}
      {choice("Keep mine in place of theirs", () => workspace.startFrom(theirs, value.replacing))}
      {edits && choice("Keep both changes", () => workspace.startFrom(theirs, value.both, edits), "primary")}
    </>
  );
  return (
    <Dialog title="Someone else has changed this rule too" isWide buttons={buttons} onClose={onClose}>
      <p>
        Nothing has been {workspace.place.isFolder ? "saved" : "sent"}. Choose how to go on, and then look over your
        draft again.
      </p>
      <ProblemNotice problem={problem} again={again} />
      {!value && !problem && <Busy>Comparing the two…</Busy>}
      {value && (
        <div className="pair even">
          <section className="stack">
            <h2>
              {theirs.version
                ? `What ${personName(theirs.by)} changed, in version ${theirs.version}`
                : "What they changed"}
            </h2>
            <ChangeList changes={value.others} />
          </section>
          <section className="stack">
            <h2>What you changed</h2>
            <ChangeList changes={value.mine} />
          </section>
        </div>
      )}
    </Dialog>
  );
}
