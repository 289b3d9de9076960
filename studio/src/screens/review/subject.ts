// What Review looks at, and what it compares that with.

import { call } from "../../api/client";
import { asDraft, changedFiles, formOf, isFlow, isTestFile, mainOf, withFile, within } from "../../api/files";
import type { Bundle, Files, Finding, Schemas } from "../../api/types";
import type { Draft } from "../../draft/keeping";
import { isChanged } from "../../draft/rebase";
import { runTests } from "../../draft/testing";
import { filesOf, type Standing } from "../../places/registry";

export interface Subject {
  now: Bundle;
  /** The stored version that `now` is. A draft has none. */
  version?: string;
  /** There is nothing to compare a first version with. */
  old?: Bundle;
  /** What she calls the old one, as in "compared with the saved file". */
  oldName?: string;
  /** Whether the old one is live on a host, which has the history of its decisions. */
  isOldLive: boolean;
}

export async function subjectOf(
  id: string,
  draft: Draft,
  version: string | undefined,
  standing: Standing | undefined,
  signal: AbortSignal,
): Promise<Subject> {
  const { live, previous, versions = [] } = standing?.listed ?? {};
  const stored = async (own: string): Promise<Bundle> =>
    own === draft.base.version ? draft.base.bundle : filesOf(id, own, signal);
  const now = version === undefined ? draft.bundle : await stored(version);
  if (live && version !== live)
    return { now, version, old: await stored(live), oldName: `version ${live}, which is live`, isOldLive: true };
  if (version === undefined) {
    // A new flow began as a start alone, which is nothing to compare it with.
    const isNewFlow = draft.isNew && isFlow(now);
    const oldName = draft.isNew
      ? "the rule as you began it"
      : standing
        ? `version ${draft.base.version}`
        : "the saved file";
    return { now, old: isChanged(draft) && !isNewFlow ? draft.base.bundle : undefined, oldName, isOldLive: false };
  }
  const before =
    version === live ? previous : versions[versions.findIndex((own) => own.version === version) - 1]?.version;
  return before
    ? { now, version, old: await stored(before), oldName: `version ${before}`, isOldLive: false }
    : { now, version, isOldLive: false };
}

/** Both rules as one request's files, with the names that they have there. */
export function sideBySide(
  old: Bundle,
  now: Bundle,
  others: Files = {},
): { files: Files; old: string; new: string; options: Bundle["options"] } {
  // A rule of several modules is named by the folder that has them all.
  const nameOf = (folder: string, { paths }: Bundle): string => (paths.length > 1 ? folder : `${folder}/${paths[0]}`);
  const options = { ...now.options, scope_schema: now.options.scope_schema?.map((name) => `new/${name}`) };
  return {
    files: { ...within("old", old.files), ...within("new", now.files), ...others },
    old: nameOf("old", old),
    new: nameOf("new", now),
    options,
  };
}

export const isTable = (bundle: Bundle | undefined): bundle is Bundle => !!bundle && formOf(mainOf(bundle)) === "table";

export function proveChanges(old: Bundle, now: Bundle, signal: AbortSignal): Promise<Schemas["TableDifference"]> {
  return call("post", "/v1/author/diff", { body: sideBySide(old, now), signal });
}

/** A test that was changed along with its rule passes, and so would tell a reviewer nothing. */
export async function runOldTests(
  old: Bundle,
  now: Bundle,
  signal: AbortSignal,
): Promise<Schemas["Tested"] | undefined> {
  const changed = changedFiles(old.files, now.files).filter((name) => isTestFile(name) && name in old.files);
  if (changed.length === 0 || mainOf(old) !== mainOf(now)) return undefined;
  return runTests(
    { ...now, files: changed.reduce((files, name) => withFile(files, name, old.files[name]), now.files) },
    signal,
  );
}

export async function check(bundle: Bundle, signal: AbortSignal): Promise<Finding[]> {
  return (await call("post", "/v1/author/check", { body: asDraft(bundle), signal })).findings;
}
