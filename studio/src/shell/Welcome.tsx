import type { ReactNode } from "react";
import { connection, token } from "../api/client";
import { isFramed } from "../session/frame";
import { obstacle, settings } from "../session/session";
import { signIn } from "../session/signIn";
import { useStore } from "../store";
import { Busy, Notice, ProblemNotice } from "../ui/Notice";
import { useAction } from "../ui/useLoad";

/** What shows until the host has said who she is. */
export function Welcome(): ReactNode {
  const [known, given, problem, action] = [useStore(settings), useStore(token), useStore(obstacle), useAction()];
  const isRefused = useStore(connection) === "refused";
  if (!problem && (!known || given !== undefined || isFramed)) return <Busy>Opening the studio…</Busy>;
  const signsIn = known?.signsIn && !isFramed;
  return (
    <div className="empty">
      <h1>{signsIn ? "Sign in to the studio" : "You are not signed in"}</h1>
      {isRefused ? (
        <Notice tone="warning">
          Your sign-in has run out, or is not for this server. Any draft of yours is kept in this browser.
        </Notice>
      ) : (
        <ProblemNotice problem={action.problem ?? problem} />
      )}
      {signsIn ? (
        <button type="button" className="primary" aria-busy={action.isBusy} onClick={() => action.run(signIn)}>
          Sign in
        </button>
      ) : (
        <p>Open the whole link that you were given for the studio. If you have none, ask whoever runs it for one.</p>
      )}
    </div>
  );
}
