// The screens of a rule, each of which is fetched when it is first needed.

import { type ComponentType, useEffect, useState } from "react";
import { connection } from "../api/client";
import type { ScreenProps } from "./screen";

const SOURCES = {
  table: () => import("../screens/table/Table"),
  code: () => import("../screens/code/Code"),
  try: () => import("../screens/try/Try"),
  review: () => import("../screens/review/Review"),
};

type Name = keyof typeof SOURCES;

const fetched = new Map<Name, ComponentType<ScreenProps>>();
const FETCH_OTHERS_AFTER = 1_500;

async function fetchScreen(name: Name): Promise<void> {
  fetched.set(name, (await SOURCES[name]()).default);
}

/** React's own `lazy` would hold a screen back for a third of a second after it has come. */
export function useScreen(name: Name): ComponentType<ScreenProps> | undefined {
  const [, redraw] = useState({});
  useEffect(() => {
    const fail = (thrown: unknown): void =>
      redraw(() => {
        throw thrown;
      });
    fetchScreen(name).then(() => redraw({}), fail);
    // These are small, and with them she can still go between the screens if the host is away later.
    const fetchOthers = (): unknown =>
      connection.get() === "good" && Promise.allSettled([fetchScreen("try"), fetchScreen("review")]);
    const timer = setTimeout(fetchOthers, FETCH_OTHERS_AFTER);
    return () => clearTimeout(timer);
  }, [name]);
  return fetched.get(name);
}
