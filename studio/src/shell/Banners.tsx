import type { ReactNode } from "react";
import { connection } from "../api/client";
import { cannotKeep } from "../draft/keeping";
import { isFramed } from "../session/frame";
import { settings } from "../session/session";
import { signIn } from "../session/signIn";
import { useStore } from "../store";
import { Notice, ProblemNotice } from "../ui/Notice";
import { useAction } from "../ui/useLoad";

export function Banners({ isFolder }: { isFolder: boolean }): ReactNode {
  const [state, isUnkept, action] = [useStore(connection), useStore(cannotKeep), useAction()];
  const signsIn = useStore(settings)?.signsIn && !isFramed;
  const button = signsIn && (
    <button type="button" className="primary" onClick={() => action.run(signIn)}>
      Sign in again
    </button>
  );
  const cause = isFolder ? "The studio has been started again, and has a new address." : "Your sign-in has run out.";
  const remedy = isFramed
    ? "Load this page again to go on."
    : isFolder
      ? "Open the address that it printed."
      : "Open a new link to go on.";
  return (
    <div className="banners">
      {state === "away" && (
        <Notice tone="warning">
          <strong>The server does not answer.</strong> You can go on editing. Your draft is kept in this browser, and is
          checked when the server is back.
        </Notice>
      )}
      {state === "refused" && (
        <Notice tone="warning" action={button}>
          <strong>{cause}</strong> Your draft is kept in this browser. {!signsIn && remedy}
        </Notice>
      )}
      <ProblemNotice problem={action.problem} />
      {isUnkept && (
        <Notice tone="error">
          <strong>This browser does not let the studio keep drafts.</strong> Its storage may be full or turned off. Save
          or download your work before you close this page.
        </Notice>
      )}
    </div>
  );
}
