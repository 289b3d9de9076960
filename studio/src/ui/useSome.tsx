import { type ReactNode, useState } from "react";
import { formatNumber } from "./wording";

const AT_FIRST = 20;
const AT_A_TIME = 200;

/** The first of many things, and a button for more. */
export function useSome<T>(all: T[], atFirst = AT_FIRST): [T[], ReactNode] {
  const [count, setCount] = useState(atFirst);
  const more = all.length > count && (
    <button type="button" className="link" onClick={() => setCount(count + AT_A_TIME)}>
      Show more ({formatNumber(all.length - count)} left)
    </button>
  );
  return [all.slice(0, count), more];
}
