// Saving a draft into its folder, or storing it on a host. Neither goes over someone else's change.

import { call } from "../api/client";
import { changedFiles, formOf, mainOf } from "../api/files";
import { Problem } from "../api/problem";
import type { Files } from "../api/types";
import { store } from "../places/registry";
import type { Workspace } from "./workspace";

/** It gives false if someone else's change stands in the way. The workspace then has that as `theirs`. */
export async function saveToFolder(workspace: Workspace): Promise<boolean> {
  if (!(await workspace.catchUp())) return false;
  const bundle = await workspace.settle();
  const { base, isNew } = workspace.state.get().draft;
  const old = isNew ? {} : base.bundle.files;
  const names = new Set(changedFiles(old, bundle.files));
  const part = (files: Files): Files => Object.fromEntries(Object.entries(files).filter(([name]) => names.has(name)));
  try {
    await call("post", "/v1/folder/files", { body: { files: part(bundle.files), was: part(old) } });
  } catch (thrown) {
    if (Problem.of(thrown).kind === "conflict" && !(await workspace.catchUp())) return false;
    throw thrown;
  }
  workspace.markSaved(bundle);
  // Code may now import other files of the folder, which then belong to the rule.
  if (formOf(mainOf(bundle)) === "code") await workspace.catchUp().catch(() => false);
  return true;
}

/** Gives the new version, unless someone else's change stands in the way. */
export async function askForReview(workspace: Workspace, comment: string): Promise<string | undefined> {
  if (!(await workspace.catchUp())) return undefined;
  const bundle = await workspace.settle();
  const version = await store(workspace.id, bundle, comment);
  workspace.markSent({ bundle, version });
  return version;
}
