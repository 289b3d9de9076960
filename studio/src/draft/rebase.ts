// What becomes of a draft when the rule that it began from has changed.

import { changedFiles, mainOf, sameContent, withFile } from "../api/files";
import type { Source } from "../places/place";
import type { Draft } from "./keeping";

export const draftOf = (base: Source, isNew: boolean): Draft => ({ base, isNew, bundle: base.bundle, pending: [] });

/** The files that she has changed since some source. */
export function changedSince({ bundle, pending }: Draft, source: Source): string[] {
  const typedIn = pending.length ? [mainOf(bundle)] : [];
  return [...new Set([...changedFiles(source.bundle.files, bundle.files), ...typedIn])];
}

export const isChanged = (draft: Draft): boolean => draft.isNew || changedSince(draft, draft.base).length > 0;
export const isSent = (draft: Draft): boolean => !!draft.sent && changedSince(draft, draft.sent).length === 0;

/** The draft on top of what is there now. It gives `undefined` if she and someone else have changed the same file. */
export function rebased(draft: Draft, now: Source | undefined): Draft | undefined {
  if (!now) return { ...draft, isNew: true };
  // Until her own version is live, it may yet be turned down, and the draft is then all that is left of it.
  if (draft.sent && draft.sent.version === now.version)
    return now.isLive ? { ...draft, base: now, isNew: false, sent: undefined } : draft;
  const base = draft.isNew ? { bundle: { ...draft.base.bundle, files: {} } } : draft.base;
  const [mine, theirs] = [changedSince(draft, base), changedFiles(base.bundle.files, now.bundle.files)];
  if (mine.length === 0) return draftOf(now, false);
  const isAlike = (name: string): boolean =>
    sameContent(draft.bundle.files[name], now.bundle.files[name]) &&
    !(draft.pending.length && name === mainOf(draft.bundle));
  const hasOtherMain = theirs.length > 0 && mainOf(now.bundle) !== mainOf(draft.bundle);
  if (hasOtherMain || mine.some((name) => theirs.includes(name) && !isAlike(name))) return undefined;
  const files = theirs.reduce((all, name) => withFile(all, name, now.bundle.files[name]), draft.bundle.files);
  const hasOtherOptions = JSON.stringify(now.bundle.options) !== JSON.stringify(base.bundle.options);
  const options = hasOtherOptions && !draft.isNew ? now.bundle.options : draft.bundle.options;
  const bundle = theirs.length || hasOtherOptions ? { ...draft.bundle, files, options } : draft.bundle;
  return { ...draft, base: now, isNew: false, bundle };
}
