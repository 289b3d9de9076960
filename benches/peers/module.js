// @ts-check
// Node itself, on the module at a job's `source`. It is apart from the others, as they need the JIT for WebAssembly.

import { timeRounds } from "./rounds.js";

await timeRounds(async ({ source, scope, data }) => {
  const { default: rule } = await import(source);
  return () => rule(JSON.parse(scope), JSON.parse(data));
});
