import { type ReactNode, useState } from "react";
import { abandon } from "../draft/open";
import type { Workspace } from "../draft/workspace";
import { Dialog } from "../ui/Dialog";
import { go } from "./route";

export function DiscardButton({ workspace }: { workspace: Workspace }): ReactNode {
  const [isAsking, setIsAsking] = useState(false);
  const run = async (): Promise<void> => {
    const now = await workspace.place.current(workspace.id);
    if (now) return workspace.startFrom(now);
    await abandon(workspace);
    go({});
  };
  return (
    <>
      <button type="button" className="quiet" onClick={() => setIsAsking(true)}>
        Discard draft
      </button>
      {isAsking && (
        <Dialog
          title="Discard your draft?"
          confirm={{ label: "Discard", isDangerous: true, run }}
          onClose={() => setIsAsking(false)}
        >
          <p>
            The changes that you have not {workspace.place.isFolder ? "saved" : "sent for review"} will be gone for
            good.
          </p>
        </Dialog>
      )}
    </>
  );
}
