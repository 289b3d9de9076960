// Where she is. It is all after the `#`, so that the host needs to serve only one page.

import { useSyncExternalStore } from "react";

const SCREENS = ["edit", "try", "review", "text"] as const;
const SECTIONS = ["runs", "approvals"] as const;

export type Screen = (typeof SCREENS)[number];

export interface Route {
  /** With no id, it is Home. */
  id?: string;
  screen?: Screen;
  version?: string;
  sheet?: string;
  row?: string;
  /** With none, she is among the rules. */
  section?: (typeof SECTIONS)[number];
  /** A run, and in a folder the file that has its record. */
  run?: string;
  file?: string;
  /** Which runs are listed. */
  ref?: string;
  flow?: string;
  status?: string;
  from?: string;
  to?: string;
}

export function linkTo(route: Route): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;
}

export function go(route: Route): void {
  location.hash = linkTo(route);
}

/** Goes there without a further entry in the browser's history, as for each letter of a search. */
export function stay(route: Route): void {
  const oldURL = location.href;
  history.replaceState(null, "", linkTo(route));
  dispatchEvent(new HashChangeEvent("hashchange", { oldURL }));
}

function follow(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(follow, () => location.hash);
  const { screen, section, ...rest } = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  return { ...rest, screen: SCREENS.find((own) => own === screen), section: SECTIONS.find((own) => own === section) };
}
