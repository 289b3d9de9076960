const { encodeArgument } = require("./json.js");
const { native, unwrap } = require("./native.js");
const { encodeOptions, pathOf } = require("./options.js");
const { PendingAnswers, answerNow } = require("./services.js");

/** @typedef {import("../index.js").Path} Path */
/** @typedef {import("../index.js").FlowOptions} FlowOptions */
/** @typedef {import("../index.js").RunOptions} RunOptions */
/** @typedef {import("../index.js").Run} Run */
/** @typedef {import("./services.js").Question} Question */

class Flow {
  #native = new native.Flow();
  #services;
  #onLog;

  /** @param {FlowOptions["services"]} services @param {FlowOptions["onLog"]} onLog */
  constructor(services, onLog) {
    this.#services = { ...services };
    this.#onLog = onLog;
  }

  /** @param {Path} path @param {FlowOptions} [options] */
  static load(path, { services, onLog, ...options } = {}) {
    const flow = new Flow(services, onLog);
    unwrap(flow.#native.load(pathOf(path), encodeOptions(options), false));
    return flow;
  }

  /** @param {Path} path @param {FlowOptions} [options] */
  static async loadAsync(path, { services, onLog, ...options } = {}) {
    const flow = new Flow(services, onLog);
    unwrap(await flow.#native.load(pathOf(path), encodeOptions(options), true));
    return flow;
  }

  /** @param {unknown} [context] @param {RunOptions} [options] @returns {Run} */
  run(context = {}, options = {}) {
    const { run, functions, started } = this.#start(context, options, false);
    unwrap(started);
    let news = this.#hear(run.advance("[]", false), options);
    const questions = news.questions;
    let asked = 0;
    while (!news.result) {
      const question = asked < questions.length ? questions[asked++] : undefined;
      if (!question) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, news.wake_ms ?? 0);
      const answers = question ? [answerNow(functions[question.service], question)] : [];
      news = this.#hear(run.advance(JSON.stringify(answers), false), options);
      for (const later of news.questions) questions.push(later);
    }
    return news.result;
  }

  /** @param {unknown} [context] @param {RunOptions} [options] @returns {Promise<Run>} */
  async runAsync(context = {}, options = {}) {
    const { run, functions, started } = this.#start(context, options, true);
    unwrap(await started);
    const pending = new PendingAnswers();
    try {
      let news = this.#hear(await run.advance("[]", true), options);
      while (!news.result) {
        for (const question of news.questions) pending.ask(functions[question.service], question);
        news = this.#hear(await run.advance(JSON.stringify(await pending.next(news.wake_ms)), true), options);
      }
      return news.result;
    } finally {
      pending.close();
    }
  }

  /**
   * @template {boolean} Later
   * @param {unknown} context
   * @param {RunOptions} options
   * @param {Later} later
   */
  #start(context, { services, onEvent, ...options }, later) {
    const byTopic = { ...this.#services, ...services };
    const given = encodeOptions({ ...options, services: Object.keys(byTopic), events: onEvent !== undefined });
    const run = new native.Run();
    const started = run.start(this.#native, encodeArgument(context, "the context"), given, later);
    return { run, functions: Object.values(byTopic), started };
  }

  /**
   * Passes logs and events on. The result is null until the run is over.
   * @param {string} reply
   * @param {RunOptions} options
   * @returns {{ questions: Question[], wake_ms: number | null, result: Run }}
   */
  #hear(reply, { onEvent }) {
    const news = unwrap(reply);
    for (const line of news.logs) this.#onLog?.(line);
    for (const event of news.events) onEvent?.(event);
    return news;
  }
}

module.exports = { Flow };
