// Where rules are kept. The screens are the same on a folder and on a host, and only Review tells them apart.

import type { Bundle, Me, Schemas } from "../api/types";

/** A rule, a flow or a file of past cases, as Home lists it. */
export interface Item {
  id: string;
  kind: Schemas["Holding"];
  changedAt?: string | null;
  changedBy?: string | null;
  /** How it stands in a host's registry. */
  listed?: Schemas["Listed"];
  /** The versions that nobody has released yet. */
  waiting: string[];
}

/** What a draft starts from. On a host that is a version. */
export interface Source {
  bundle: Bundle;
  version?: string;
  by?: string | null;
  isLive?: boolean;
}

export interface Place {
  readonly me: Me;
  readonly isFolder: boolean;
  /** Drafts are kept apart for each folder, and for each person on a host. */
  readonly owner: string;
  may(role: Schemas["Role"]): boolean;
  /** What she calls the thing with this id. */
  titleOf(id: string): string;
  /** The id of a new rule with this main file. */
  idFor(file: string): string;
  list(signal: AbortSignal): Promise<{ items: Item[]; isComplete: boolean }>;
  /** It gives `undefined` if nothing has this id. */
  current(id: string): Promise<Source | undefined>;
}

/** Whether she may have the server check, try and test a rule. A reviewer may, as well as an editor. */
export const mayCheck = (place: Place): boolean => place.may("edit") || place.may("release");
