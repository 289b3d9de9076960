import { type DependencyList, useState } from "react";
import type { Problem } from "../api/problem";
import { useLoad } from "./useLoad";

export interface Page<T> {
  items: T[];
  next?: string | null;
  /** What it has had to leave out. */
  gaps?: string[];
}

export interface Pages<T> {
  items: T[];
  gaps: string[];
  problem?: Problem;
  /** This is false while the same list is only being read again. */
  isLoading: boolean;
  /** Whether she has asked for more than the first page. */
  isPaged: boolean;
  more?(): void;
  /** Reads it again from the start. */
  again(): void;
}

/** A long list, a page at a time. The server may give up on a page before it has found anything, and is then asked to go on. */
export function usePages<T extends { key: string }>(
  read: (after: string | undefined, signal: AbortSignal) => Promise<Page<T>>,
  inputs: DependencyList,
  pause = 0,
): Pages<T> {
  const readSome = async (after: string | undefined, signal: AbortSignal): Promise<Page<T>> => {
    let page = await read(after, signal);
    while (page.items.length === 0 && page.next) page = await read(page.next, signal);
    return page;
  };
  const first = useLoad(async (signal) => ({ ...(await readSome(undefined, signal)), inputs }), inputs, pause);
  const isStale = !first.value?.inputs.every((input, place) => Object.is(input, inputs[place]));
  // What she had when she last asked for more. It counts only for the first page that it began with.
  const [asked, setAsked] = useState<Page<T> & { first: unknown }>();
  const earlier = asked?.first === first.value && !isStale ? asked : undefined;
  const later = useLoad(earlier && ((signal) => readSome(earlier.next ?? undefined, signal)), [earlier]);
  const last = earlier ? (later.isLoading ? undefined : later.value) : isStale ? undefined : first.value;
  const items = [...new Map([...(earlier?.items ?? []), ...(last?.items ?? [])].map((own) => [own.key, own])).values()];
  const problem = first.problem ?? (earlier && later.problem);
  return {
    items,
    gaps: last?.gaps ?? [],
    problem,
    isLoading: !last && !problem,
    isPaged: earlier !== undefined,
    more: last?.next ? () => setAsked({ items, next: last.next, first: first.value }) : undefined,
    again: first.again,
  };
}
