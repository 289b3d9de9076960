import { type DependencyList, useCallback, useEffect, useState } from "react";
import { connection } from "../api/client";
import { Problem } from "../api/problem";

export interface Load<T> {
  /** While it loads again, this is the last value, so that the screen does not flicker. */
  value?: T;
  problem?: Problem;
  isLoading: boolean;
  again(): void;
}

/** Loads something whenever its inputs change, and again when the host is back after a failure. With no `load` it waits. */
export function useLoad<T>(
  load: ((signal: AbortSignal) => Promise<T>) | undefined,
  inputs: DependencyList,
  pause = 0,
): Load<T> {
  const [round, setRound] = useState(0);
  const [outcome, setOutcome] = useState<{ value?: T; problem?: Problem; inputs?: DependencyList }>({});
  const again = useCallback(() => setRound((count) => count + 1), []);
  const all = [...inputs, round, load === undefined];

  useEffect(() => {
    if (!load) return;
    const controller = new AbortController();
    const settle = (ending: { value?: T; problem?: Problem }): void => {
      if (!controller.signal.aborted) setOutcome({ ...ending, inputs: all });
    };
    const start = (): Promise<void> =>
      load(controller.signal).then(
        (value) => settle({ value }),
        (thrown) => settle({ problem: Problem.of(thrown) }),
      );
    const timer = setTimeout(start, pause);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
    // biome-ignore lint/correctness/useExhaustiveDependencies: Its callers list what `load` depends on.
  }, all);

  const mayPass = outcome.problem?.mayPass;
  useEffect(
    () => (mayPass ? connection.follow(() => connection.get() === "good" && again()) : undefined),
    [mayPass, again],
  );

  const isLoading = !outcome.inputs?.every((input, place) => Object.is(input, all[place]));
  return { value: outcome.value, problem: isLoading ? undefined : outcome.problem, isLoading, again };
}

export interface Action {
  isBusy: boolean;
  problem?: Problem;
  run(work: () => Promise<unknown>): void;
  forget(): void;
}

/** Something that a click sets off. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; problem?: Problem }>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (thrown) => setState({ isBusy: false, problem: Problem.of(thrown) }),
    );
  };
  return { ...state, run, forget: () => setState({ isBusy: false }) };
}
