// The scopes of one batch, of which each gets its own answer or its own error.

const { RuleError } = require("./errors.js");
const { encodeArgument } = require("./json.js");
const { outcomeOf, unwrap } = require("./native.js");

class Batch {
  /** @type {string[]} The scopes that have JSON. */
  texts = [];
  /** @type {(import("../index.js").RuleError | undefined)[]} For each scope, why it has none. */
  #refusals = [];

  /** @param {Iterable<unknown>} scopes */
  constructor(scopes) {
    // Going through one of these gives characters, bytes or pairs, on which a rule would quietly take its other route.
    const isNoList = typeof scopes === "string" || ArrayBuffer.isView(scopes) || scopes instanceof Map;
    if (isNoList || !scopes?.[Symbol.iterator]) throw new RuleError("input", "the scopes must be an array");
    for (const scope of scopes) {
      try {
        this.texts.push(encodeArgument(scope, "the scope"));
        this.#refusals.push(undefined);
      } catch (error) {
        if (!(error instanceof RuleError)) throw error;
        this.#refusals.push(error);
      }
    }
  }

  /** @param {string} reply @param {import("./native.js").OnLog} onLog @returns {any[]} */
  results(reply, onLog) {
    const replies = unwrap(reply);
    let next = 0;
    return this.#refusals.map((refusal) => refusal ?? outcomeOf(replies[next++], onLog));
  }
}

module.exports = { Batch };
