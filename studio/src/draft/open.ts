// The rules that are open in this tab.

import type { Bundle } from "../api/types";
import type { Place } from "../places/place";
import { isFullRelease, trailOf } from "../places/registry";
import { keep, keptDraft } from "./keeping";
import { draftOf, isSent } from "./rebase";
import { Workspace } from "./workspace";

const open = new Map<string, Workspace>();

/** Brings a draft up to date with what has become of the version that was made of it, and with the rule. */
export async function refresh(workspace: Workspace): Promise<void> {
  const { place, id } = workspace;
  const version = workspace.state.get().draft.sent?.version;
  const fate = version === undefined ? [] : (await trailOf(id)).filter((entry) => entry.version === version);
  // A draft that was released is done with, even if that version has been replaced or rolled back since.
  const now = fate.some(isFullRelease) ? await place.current(id) : undefined;
  if (now && isSent(workspace.state.get().draft)) return workspace.startFrom(now);
  if (fate.at(-1)?.action === "remove") workspace.markSent(undefined);
  await workspace.catchUp();
}

/** A rule stays open while she looks at others, so undo still works when she comes back to it. */
export async function openWorkspace(place: Place, id: string): Promise<Workspace | undefined> {
  const key = place.owner + id;
  const kept = open.get(key)?.state.get().draft ?? (await keptDraft(place.owner, id));
  const now = kept ? undefined : await place.current(id);
  const draft = kept ?? (now && draftOf(now, false));
  if (!draft) return undefined;
  const workspace = open.get(key) ?? new Workspace(place, id, draft);
  open.set(key, workspace);
  // Her draft is shown even if the host cannot be asked, and a save asks again.
  if (kept) await refresh(workspace).catch(() => undefined);
  return workspace;
}

export async function startNew(place: Place, id: string, bundle: Bundle): Promise<void> {
  const draft = { ...draftOf({ bundle }, true), isBeingSetUp: true };
  open.set(place.owner + id, new Workspace(place, id, draft));
  await keep(place.owner, id, draft);
}

/** Forgets a rule that was never saved. */
export async function abandon({ place, id }: Workspace): Promise<void> {
  open.delete(place.owner + id);
  await keep(place.owner, id, undefined);
}
