import { useSyncExternalStore } from "react";

/** A value that lives outside any component, and that components can follow. */
export class Store<T> {
  #value: T;
  readonly #listeners = new Set<() => void>();

  constructor(value: T) {
    this.#value = value;
  }

  readonly get = (): T => this.#value;

  readonly follow = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  set(value: T): void {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const listener of [...this.#listeners]) listener();
  }
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.follow, store.get);
}

/** A browser may deny a page its storage, as some do in a frame. The studio then works on without it. */
export function remembered(where: "localStorage" | "sessionStorage", key: string): string | undefined {
  try {
    return window[where].getItem(`pointsman.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(where: "localStorage" | "sessionStorage", key: string, value: string | undefined): void {
  try {
    if (value === undefined) window[where].removeItem(`pointsman.${key}`);
    else window[where].setItem(`pointsman.${key}`, value);
  } catch {
    // Nothing that is remembered here is needed to go on.
  }
}
