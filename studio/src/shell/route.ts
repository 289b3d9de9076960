// Where she is. It is all after the `#`, so that the host needs to serve only one page.

import { useSyncExternalStore } from "react";

export type Screen = "edit" | "try" | "review";

export interface Route {
  /** With no id, it is Home. */
  id?: string;
  screen?: Screen;
  version?: string;
  sheet?: string;
  row?: string;
}

export function linkTo(route: Route): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;
}

export function go(route: Route): void {
  location.hash = linkTo(route);
}

function follow(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(follow, () => location.hash);
  const { screen, ...rest } = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  return { ...rest, screen: screen === "try" || screen === "review" ? screen : "edit" };
}
