// @ts-check
// Times one round of a peer for each line of standard input, and prints the seconds for one call.

import { deepStrictEqual } from "node:assert";
import { createInterface } from "node:readline";

/** @typedef {{peer: string, source: string, scope: string, data: string, tags: string[], nodes: number, roundMs: number}} Job */

/** @param {(job: Job) => (() => unknown) | Promise<() => unknown>} prepare */
export async function timeRounds(prepare) {
  let current = { line: "", call: /** @type {() => unknown} */ (() => {}) };
  for await (const line of createInterface({ input: process.stdin })) {
    /** @type {Job} */
    const job = JSON.parse(line);
    if (current.line !== line) current = { line, call: await prepare(job) };
    deepStrictEqual(await current.call(), job.tags, `${job.peer} gives a wrong answer`);
    const started = performance.now();
    let calls = 0;
    for (; performance.now() - started < job.roundMs; calls++) {
      const answer = current.call();
      if (answer instanceof Promise) await answer;
    }
    console.log((performance.now() - started) / 1000 / calls);
  }
}
