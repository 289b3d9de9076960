// JSON in which a BigInt keeps its digits, and nothing turns into `null` or `{}` in silence.

const { randomUUID } = require("node:crypto");
const { isUint8Array } = require("node:util").types;
const { RuleError } = require("./errors.js");

/** Starts a string that stands for an integer. No rule or user can know it. */
const MARK = `bigint-${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
/** Every integer of fewer digits fits a double. */
const LONG_DIGITS = /\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(\.\d+)?([eE][+-]?\d+)?/g;
const UTF8 = new TextDecoder("utf-8", { fatal: true });

/**
 * @param {unknown} value
 * @param {string} what What an error calls it.
 * @returns {string}
 */
function encode(value, what) {
  try {
    const text = JSON.stringify(value);
    // Whatever has no JSON shows as one of these, and the careful way takes several times as long.
    if (!text.includes("null") && !text.includes("{}")) return text;
  } catch {
    // It may only be a BigInt. If not, the careful way says what it is.
  }
  try {
    const text = JSON.stringify(value, replace);
    if (text === undefined) throw new TypeError(`it is ${typeof value}`);
    return text.replace(MARKED, "$1");
  } catch (error) {
    throw new RuleError("input", `${what} is not JSON: ${error instanceof Error ? error.message : error}`);
  }
}

/**
 * @this {Record<string, unknown>}
 * @param {string} key
 * @param {unknown} value What its `toJSON` made of it.
 */
function replace(key, value) {
  const refuse = (/** @type {unknown} */ it) => new TypeError(`${key === "" ? "it" : `\`${key}\``} is ${it}`);
  if (typeof value === "bigint") return `${MARK}${value}`;
  if (typeof value === "number" && !Number.isFinite(value)) throw refuse(value);
  if (value === null && this[key] instanceof Date) throw refuse("an invalid date");
  if (typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length === 0) {
    // A Map, a Set or a promise has its content elsewhere.
    const name = value.constructor?.name ?? "Object";
    if (name !== "Object") throw refuse(`a ${name}`);
  }
  return value;
}

/**
 * A scope, data or context. Bytes are JSON already.
 * @param {unknown} value
 * @param {string} what
 * @returns {string}
 */
function encodeArgument(value, what) {
  if (isUint8Array(value)) {
    try {
      return UTF8.decode(value);
    } catch {
      throw new RuleError("input", `${what} is not UTF-8`);
    }
  }
  // A rule would find no member in a string, and quietly take its other route.
  if (typeof value === "string" && value.trimStart().startsWith("{")) {
    throw new RuleError("input", `${what} is a string that looks like JSON; parse it, or pass it as a Buffer`);
  }
  return encode(value, what);
}

/**
 * An integer that a double cannot be trusted with becomes a BigInt.
 * @param {string} text
 * @returns {any}
 */
function decode(text) {
  if (!LONG_DIGITS.test(text)) return JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token, fraction, exponent) => {
    const isLong = !token.startsWith('"') && !fraction && !exponent && !Number.isSafeInteger(Number(token));
    return isLong ? `"${MARK}${token}"` : token;
  });
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

module.exports = { decode, encode, encodeArgument };
