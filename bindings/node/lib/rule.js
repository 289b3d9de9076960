const { Batch } = require("./batch.js");
const { encodeArgument } = require("./json.js");
const { native, unwrap } = require("./native.js");
const { encodeOptions, pathOf } = require("./options.js");

/** @typedef {import("../index.js").Path} Path */
/** @typedef {import("../index.js").RuleOptions} RuleOptions */
/** @typedef {import("../index.js").SourceOptions} SourceOptions */
/** @typedef {import("../index.js").CallOptions} CallOptions */
/** @typedef {import("../index.js").Evaluation} Evaluation */
/** @typedef {import("../index.js").RuleError} RuleError */

/** @param {unknown} data @param {CallOptions | undefined} options @returns {[string, string | null]} */
function settings(data, options) {
  const dataText = data === undefined || data === null ? "{}" : encodeArgument(data, "the data");
  return [dataText, options === undefined ? null : encodeOptions(options)];
}

class Rule {
  #native = new native.Rule();
  #onLog;

  /** @param {RuleOptions["onLog"]} onLog */
  constructor(onLog) {
    this.#onLog = onLog;
  }

  /** @param {Path} path @param {RuleOptions} [options] */
  static load(path, { onLog, ...options } = {}) {
    const rule = new Rule(onLog);
    unwrap(rule.#native.loadFile(pathOf(path), encodeOptions(options), false));
    return rule;
  }

  /** @param {Path} path @param {RuleOptions} [options] */
  static async loadAsync(path, { onLog, ...options } = {}) {
    const rule = new Rule(onLog);
    unwrap(await rule.#native.loadFile(pathOf(path), encodeOptions(options), true));
    return rule;
  }

  /** @param {string} source @param {SourceOptions} [options] */
  static fromSource(source, { onLog, language = "js", ...options } = {}) {
    const rule = new Rule(onLog);
    unwrap(rule.#native.loadSource(language, source, encodeOptions(options), false));
    return rule;
  }

  /** @param {string} source @param {SourceOptions} [options] */
  static async fromSourceAsync(source, { onLog, language = "js", ...options } = {}) {
    const rule = new Rule(onLog);
    unwrap(await rule.#native.loadSource(language, source, encodeOptions(options), true));
    return rule;
  }

  /** @param {Uint8Array} bytes @param {RuleOptions} [options] */
  static fromPackage(bytes, { onLog, ...options } = {}) {
    const rule = new Rule(onLog);
    unwrap(rule.#native.loadPackage(Buffer.from(bytes), encodeOptions(options), false));
    return rule;
  }

  /** @param {Uint8Array} bytes @param {RuleOptions} [options] */
  static async fromPackageAsync(bytes, { onLog, ...options } = {}) {
    const rule = new Rule(onLog);
    unwrap(await rule.#native.loadPackage(Buffer.from(bytes), encodeOptions(options), true));
    return rule;
  }

  get digest() {
    return this.#native.digest();
  }

  /** @param {unknown} scope @param {unknown} [data] @param {CallOptions} [options] @returns {string[]} */
  tags(scope, data, options) {
    return unwrap(this.#call("tags", scope, data, options, false), this.#onLog);
  }

  /** @param {unknown} scope @param {unknown} [data] @param {CallOptions} [options] @returns {Promise<string[]>} */
  async tagsAsync(scope, data, options) {
    return unwrap(await this.#call("tags", scope, data, options, true), this.#onLog);
  }

  /** @param {unknown} scope @param {unknown} [data] @param {CallOptions} [options] @returns {unknown} */
  value(scope, data, options) {
    return unwrap(this.#call("value", scope, data, options, false), this.#onLog);
  }

  /** @param {unknown} scope @param {unknown} [data] @param {CallOptions} [options] @returns {Promise<unknown>} */
  async valueAsync(scope, data, options) {
    return unwrap(await this.#call("value", scope, data, options, true), this.#onLog);
  }

  /** @param {unknown} scope @param {unknown} [data] @param {CallOptions} [options] @returns {Evaluation} */
  evaluate(scope, data, options) {
    return unwrap(this.#call("evaluate", scope, data, options, false), this.#onLog);
  }

  /** @param {unknown} scope @param {unknown} [data] @param {CallOptions} [options] @returns {Promise<Evaluation>} */
  async evaluateAsync(scope, data, options) {
    return unwrap(await this.#call("evaluate", scope, data, options, true), this.#onLog);
  }

  /** @param {Iterable<unknown>} scopes @param {unknown} [data] @param {CallOptions} [options] @returns {(string[] | RuleError)[]} */
  tagsBatch(scopes, data, options) {
    const batch = new Batch(scopes);
    return batch.results(this.#native.tagsBatch(batch.texts, ...settings(data, options), false), this.#onLog);
  }

  /** @param {Iterable<unknown>} scopes @param {unknown} [data] @param {CallOptions} [options] @returns {Promise<(string[] | RuleError)[]>} */
  async tagsBatchAsync(scopes, data, options) {
    const batch = new Batch(scopes);
    return batch.results(await this.#native.tagsBatch(batch.texts, ...settings(data, options), true), this.#onLog);
  }

  /** @param {Iterable<unknown>} scopes @param {unknown} [data] @param {CallOptions} [options] @returns {unknown[]} */
  valueBatch(scopes, data, options) {
    const batch = new Batch(scopes);
    return batch.results(this.#native.valueBatch(batch.texts, ...settings(data, options), false), this.#onLog);
  }

  /** @param {Iterable<unknown>} scopes @param {unknown} [data] @param {CallOptions} [options] @returns {Promise<unknown[]>} */
  async valueBatchAsync(scopes, data, options) {
    const batch = new Batch(scopes);
    return batch.results(await this.#native.valueBatch(batch.texts, ...settings(data, options), true), this.#onLog);
  }

  /**
   * @template {boolean} Later
   * @param {"tags" | "value" | "evaluate"} wanted
   * @param {unknown} scope
   * @param {unknown} data
   * @param {CallOptions | undefined} options
   * @param {Later} later
   */
  #call(wanted, scope, data, options, later) {
    return this.#native[wanted](encodeArgument(scope, "the scope"), ...settings(data, options), later);
  }
}

module.exports = { Rule };
