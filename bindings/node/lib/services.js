// The application's own functions, as a flow's services.

const { RuleError } = require("./errors.js");
const { encode } = require("./json.js");

/** @typedef {import("../index.js").Service} Service */
/** @typedef {{ id: number, service: number, wait_ms: number, request: import("../index.js").Request }} Question */
/** @typedef {{ id: number, took_ms: number } & Record<string, unknown>} Answer */

/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

class Reply {
  #command;
  #output;

  /** @param {Record<string, unknown>} command @param {unknown} [output] */
  constructor(command, output) {
    this.#command = command;
    this.#output = output;
  }

  /** @param {string | Iterable<string>} tags @param {unknown} [output] */
  static route(tags, output) {
    const listed = typeof tags === "string" ? [tags] : [...tags];
    if (listed.some((tag) => typeof tag !== "string")) throw new TypeError("a tag must be a string");
    return new Reply({ tags: listed }, output);
  }

  /** @param {unknown} [output] */
  static stop(output) {
    return new Reply({ stop: true }, output);
  }

  /** @param {unknown} message */
  static error(message) {
    return new Reply({ error: String(message).toWellFormed() });
  }

  /**
   * What the native half is told of anything that a service returned.
   * @param {unknown} given
   * @returns {Record<string, unknown>}
   */
  static describe(given) {
    const reply = given instanceof Reply ? given : new Reply({}, given);
    const isEmpty = reply.#output === undefined || reply.#output === null;
    return { ...reply.#command, output: isEmpty ? undefined : encode(reply.#output, "its output") };
  }
}

/** Whatever goes wrong in a service fails its node, as a crash over NATS would. @param {unknown} error */
function crash(error) {
  return { crash: String(error).toWellFormed() };
}

/** @param {Service} service @param {Question} question @returns {Answer} */
function answerNow(service, question) {
  const started = performance.now();
  let given;
  let said;
  try {
    given = service(question.request);
    said = Reply.describe(given);
  } catch (error) {
    said = crash(error);
  }
  if (given instanceof Promise) {
    // Nobody waits for it, and its rejection would end the process.
    given.catch(() => {});
    const subject = question.request.headers.recv_subject;
    throw new RuleError("input", `the service for \`${subject}\` returned a promise; use \`runAsync\``);
  }
  return { id: question.id, took_ms: performance.now() - started, ...said };
}

/** The services that a run has called and not yet heard from. */
class PendingAnswers {
  /** @type {Answer[]} */
  #ready = [];
  /** @type {Map<number, NodeJS.Timeout>} */
  #timers = new Map();
  #wake = () => {};

  /** @param {Service} service @param {Question} question */
  ask(service, { id, wait_ms, request }) {
    const started = performance.now();
    // Timers count whole milliseconds, and can be one early.
    const patience = Math.ceil(wait_ms) + 2;
    const giveUp = () => this.#settle({ id, took_ms: patience, ...crash("it gave no answer") });
    this.#timers.set(id, setTimeout(giveUp, Math.min(patience, LONGEST_TIMER_MS)));
    const call = async () => Reply.describe(await service(request));
    call()
      .catch(crash)
      .then((said) => this.#settle({ id, took_ms: performance.now() - started, ...said }));
  }

  /** Waits for at least one, or until a wait of the run's is due. @param {number | null} wakeMs @returns {Promise<Answer[]>} */
  async next(wakeMs) {
    if (this.#ready.length === 0) {
      let timer;
      await new Promise((resolve) => {
        this.#wake = () => resolve(undefined);
        if (wakeMs !== null) timer = setTimeout(this.#wake, Math.min(wakeMs, LONGEST_TIMER_MS));
      });
      clearTimeout(timer);
    }
    return this.#ready.splice(0);
  }

  /** No timer may keep the process alive after its run. */
  close() {
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#timers.clear();
  }

  /** Only the first answer to a question counts. @param {Answer} answer */
  #settle(answer) {
    clearTimeout(this.#timers.get(answer.id));
    if (!this.#timers.delete(answer.id)) return;
    this.#ready.push(answer);
    this.#wake();
  }
}

module.exports = { PendingAnswers, Reply, answerNow };
