// The native half, and how its replies are read.

const { RuleError } = require("./errors.js");
const { decode } = require("./json.js");

/**
 * A reply, or with `later` a promise of one.
 * @template {boolean} Later
 * @typedef {Later extends true ? Promise<string> : string} Given
 */

/**
 * @typedef {<L extends boolean>(scope: string, data: string, options: string | null, later: L) => Given<L>} Evaluate
 *
 * @typedef {<L extends boolean>(scopes: string[], data: string, options: string | null, later: L) => Given<L>} EvaluateBatch
 *
 * @typedef {object} NativeRule
 * @property {<L extends boolean>(path: string, options: string, later: L) => Given<L>} loadFile
 * @property {<L extends boolean>(language: string, source: string, options: string, later: L) => Given<L>} loadSource
 * @property {<L extends boolean>(bytes: Buffer, options: string, later: L) => Given<L>} loadPackage
 * @property {() => string} digest
 * @property {Evaluate} tags
 * @property {Evaluate} value
 * @property {Evaluate} evaluate
 * @property {EvaluateBatch} tagsBatch
 * @property {EvaluateBatch} valueBatch
 *
 * @typedef {object} NativeFlow
 * @property {<L extends boolean>(path: string, options: string, later: L) => Given<L>} load
 *
 * @typedef {object} NativeRun
 * @property {<L extends boolean>(flow: NativeFlow, context: string, options: string, later: L) => Given<L>} start
 * @property {<L extends boolean>(answers: string, later: L) => Given<L>} advance
 */

/** @typedef {<L extends boolean>(name: string, request: string, later: L) => Given<L>} Perform */

/** @type {{ perform: Perform, Rule: new () => NativeRule, Flow: new () => NativeFlow, Run: new () => NativeRun }} */
// @ts-expect-error: the addon is there only in the built package.
const native = require("../pointsman.node");

/** @typedef {((line: string) => unknown) | undefined} OnLog */

/**
 * The answer or the error in a decoded reply, after passing its logs on.
 * @param {any} reply
 * @param {OnLog} onLog
 * @returns {any}
 */
function outcomeOf({ answer, error, logs = [] }, onLog) {
  for (const line of logs) onLog?.(line);
  return error ? new RuleError(error.kind, error.message, { ...error, logs }) : answer;
}

/**
 * The answer in a reply. It throws the reply's error.
 * @param {string} reply
 * @param {OnLog} [onLog]
 * @returns {any}
 */
function unwrap(reply, onLog) {
  const outcome = outcomeOf(decode(reply), onLog);
  if (outcome instanceof RuleError) throw outcome;
  return outcome;
}

module.exports = { native, outcomeOf, unwrap };
