/** @typedef {import("../index.js").Place} Place */

class RuleError extends Error {
  /**
   * @param {string} kind
   * @param {string} message
   * @param {{ place?: Place | null, transient?: boolean, logs?: string[] }} [details]
   */
  constructor(kind, message, { place = null, transient = false, logs = [] } = {}) {
    super(message);
    this.kind = kind;
    this.place = place;
    this.transient = transient;
    this.logs = logs;
  }
}
RuleError.prototype.name = "RuleError";

module.exports = { RuleError };
