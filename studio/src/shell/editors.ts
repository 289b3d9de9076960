// The screens, each of which is fetched when it is first needed.

import { useEffect, useState } from "react";
import { connection } from "../api/client";

const SOURCES = {
  table: () => import("../screens/table/Table"),
  code: () => import("../screens/code/Code"),
  try: () => import("../screens/try/Try"),
  canvas: () => import("../screens/canvas/Canvas"),
  tryFlow: () => import("../screens/try/TryFlow"),
  runs: () => import("../screens/runs/Runs"),
  approvals: () => import("../screens/approvals/Approvals"),
  review: () => import("../screens/review/Review"),
};

export type Name = keyof typeof SOURCES;
type Screen<Own extends Name> = Awaited<ReturnType<(typeof SOURCES)[Own]>>["default"];

const fetched = new Map<Name, Screen<Name>>();
const FETCH_OTHERS_AFTER = 1_500;

async function fetchScreen(name: Name): Promise<void> {
  fetched.set(name, (await SOURCES[name]()).default);
}

/** React's own `lazy` would hold a screen back for a third of a second after it has come. */
export function useScreen<Own extends Name>(name: Own): Screen<Own> | undefined {
  const [, redraw] = useState({});
  useEffect(() => {
    const fail = (thrown: unknown): void =>
      redraw(() => {
        throw thrown;
      });
    fetchScreen(name).then(() => redraw({}), fail);
    // These are small, and with them she can still go between the screens if the host is away later.
    const fetchOthers = (): unknown =>
      connection.get() === "good" &&
      name !== "runs" &&
      name !== "approvals" &&
      Promise.allSettled([fetchScreen(name === "canvas" ? "tryFlow" : "try"), fetchScreen("review")]);
    const timer = setTimeout(fetchOthers, FETCH_OTHERS_AFTER);
    return () => clearTimeout(timer);
  }, [name]);
  return fetched.get(name) as Screen<Own> | undefined;
}
