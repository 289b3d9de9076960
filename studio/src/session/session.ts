// Who is using the studio, and whether the host still answers them.

import { call, connection, token } from "../api/client";
import { Problem } from "../api/problem";
import type { Me } from "../api/types";
import { remember, Store } from "../store";

export interface Settings {
  frameOrigins: string[];
  signsIn: boolean;
}

export const settings = new Store<Settings | undefined>(undefined);
export const me = new Store<Me | undefined>(undefined);
/** Why nobody is signed in, if that is more than that nobody has tried. */
export const obstacle = new Store<Problem | undefined>(undefined);

const LOOK_EVERY = { good: 15_000, away: 2_000, refused: 15_000 };
const ANSWER_WITHIN = 10_000;
let nextLook: number | undefined;

/** Asks the host who the token's bearer is. It goes on asking, so that an outage shows before she saves. */
export async function look(): Promise<void> {
  const used = token.get();
  if (used === undefined) return;
  try {
    const found = await call("get", "/v1/me", { signal: AbortSignal.timeout(ANSWER_WITHIN) });
    if (used !== token.get()) return;
    if (JSON.stringify(found) !== JSON.stringify(me.get())) me.set(found);
    connection.set("good");
  } catch (thrown) {
    obstacle.set(Problem.of(thrown));
  }
  lookLater();
}

export function lookLater(): void {
  clearTimeout(nextLook);
  nextLook = setTimeout(look, LOOK_EVERY[connection.get()]);
}

export function takeToken(given: string): void {
  token.set(given);
  void look();
}

export function signOut(): void {
  remember("sessionStorage", "token", undefined);
  location.reload();
}
