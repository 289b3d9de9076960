// Options, as the JSON that the native half takes. That refuses any that it does not know.

const { fileURLToPath } = require("node:url");
const { encode } = require("./json.js");

/** @typedef {import("../index.js").Path} Path */

const LISTS = ["trustedKeys", "flows", "palettes", "start"];

/**
 * @template T
 * @param {T | URL} value
 * @returns {T | string}
 */
function pathOf(value) {
  return value instanceof URL ? fileURLToPath(value) : value;
}

/**
 * @param {object} options
 * @returns {string}
 */
function encodeOptions(options) {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const plain = given.map(([name, value]) => [name, LISTS.includes(name) ? [value].flat().map(pathOf) : pathOf(value)]);
  return encode(Object.fromEntries(plain), "an option");
}

module.exports = { encodeOptions, pathOf };
