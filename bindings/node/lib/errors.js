/** @typedef {import("../index.js").Place} Place */

/** @typedef {import("../index.js").Finding} Finding */

class RuleError extends Error {
  /**
   * @param {string} kind
   * @param {string} message
   * @param {{ place?: Place | null, transient?: boolean, logs?: string[], findings?: Finding[] }} [details]
   */
  constructor(kind, message, { place = null, transient = false, logs = [], findings = [] } = {}) {
    super(message);
    this.kind = kind;
    this.place = place;
    this.transient = transient;
    this.logs = logs;
    this.findings = findings;
  }
}
RuleError.prototype.name = "RuleError";

module.exports = { RuleError };
