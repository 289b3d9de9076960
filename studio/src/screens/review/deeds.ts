// What can be done with a stored version: release it, try it on real cases, turn it down or roll it back.

import { call } from "../../api/client";
import { Problem } from "../../api/problem";
import type { Schemas } from "../../api/types";
import { isChanged, isSent } from "../../draft/rebase";
import type { Workspace } from "../../draft/workspace";
import { kindOf, listedOf, nameOf, type Standing, waitingIn } from "../../places/registry";
import { go } from "../../shell/route";
import type { Subject } from "./subject";

export interface Choosing {
  workspace: Workspace;
  standing: Standing;
  subject: Subject & { version: string };
}

export interface Deed {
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

/** `isOwn` is whether she wrote the version, and so must leave its release to a colleague. */
export function deedsFor({ workspace, standing, subject: { version, now } }: Choosing, isOwn: boolean): Deed[] {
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
