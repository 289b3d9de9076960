// Drafts in the browser's own database, where they outlast a reload, a token and the host.

import { createStore, del, get, set, values } from "idb-keyval";
import type { Bundle, Edit } from "../api/types";
import type { Source } from "../places/place";
import { Store } from "../store";

const FORMAT = 1;

export interface Draft {
  /** What she began with. */
  base: Source;
  /** Whether the base is only what she brought, and is in no folder or registry yet. */
  isNew: boolean;
  /** Whether she has yet to change a rule of a new table. Until then, its base follows what she does to set it up. */
  isBeingSetUp?: boolean;
  bundle: Bundle;
  /** The edits to its table that the server has yet to make in the file. */
  pending: readonly Edit[];
  /** The last version that she made of it. */
  sent?: Source;
}

export interface Kept {
  format: number;
  owner: string;
  id: string;
  at: string;
  draft: Draft;
}

/** Whether the browser has refused to store the latest change of some draft. */
export const cannotKeep = new Store(false);

const otherTabs = new BroadcastChannel("pointsman.drafts");
const keyOf = (owner: string, id: string): string => JSON.stringify([owner, id]);
const refused = new Set<string>();
const table = createStore("pointsman", "drafts");
let writes = 0;

// Opening the database takes a moment, which can pass while the host is asked who she is.
Promise.resolve()
  .then(() => get("", table))
  .catch(() => undefined);

addEventListener("beforeunload", (event) => {
  if (writes > 0 || refused.size > 0) event.preventDefault();
});

export async function keptDraft(owner: string, id: string): Promise<Draft | undefined> {
  const read = async (): Promise<Kept | undefined> => get<Kept>(keyOf(owner, id), table);
  const kept = await read().catch(() => cannotKeep.set(true));
  if (kept && kept.format !== FORMAT)
    throw new Error("Your draft of this was made by a newer studio, and is left as it is.");
  return kept?.draft;
}

export async function keptDrafts(owner: string): Promise<Kept[]> {
  const read = async (): Promise<Kept[]> => values<Kept>(table);
  return (await read().catch(() => [])).filter((kept) => kept.owner === owner);
}

/** With no draft, it forgets the one that was kept. The database makes writes in the order in which they come. */
export async function keep(owner: string, id: string, draft: Draft | undefined): Promise<void> {
  const key = keyOf(owner, id);
  writes += 1;
  try {
    const kept = draft && ({ format: FORMAT, owner, id, at: new Date().toISOString(), draft } satisfies Kept);
    await (kept ? set(key, kept, table) : del(key, table));
    refused.delete(key);
    otherTabs.postMessage(key);
  } catch {
    if (draft) refused.add(key);
    else refused.delete(key);
  }
  writes -= 1;
  cannotKeep.set(refused.size > 0);
}

export function onChangeInOtherTab(owner: string, id: string, listener: () => void): void {
  otherTabs.addEventListener("message", ({ data }) => data === keyOf(owner, id) && listener());
}
