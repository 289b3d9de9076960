// Options, as the JSON that the native half takes. That refuses any that it does not know.

const { fileURLToPath } = require("node:url");
const { encode } = require("./json.js");

/** @typedef {import("../index.js").Path} Path */

const LISTS = ["trustedKeys", "flows", "palettes", "start", "paths", "scopes", "changes"];

/**
 * @template T
 * @param {T | URL} value
 * @returns {T | string}
 */
function pathOf(value) {
  return value instanceof URL ? fileURLToPath(value) : value;
}

/**
 * Files in memory as JSON: text stays as it is, and bytes go in base64.
 * @param {import("../index.js").Files} files
 */
function filesOf(files) {
  const plain = (/** @type {string | Uint8Array} */ content) =>
    content instanceof Uint8Array ? { base64: Buffer.from(content).toString("base64") } : content;
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [name, plain(content)]));
}

/** @param {string} name @param {any} value */
function plainOption(name, value) {
  if (name === "files") return filesOf(value);
  const isList = LISTS.includes(name) || (name === "scopeSchema" && Array.isArray(value));
  return isList ? [value].flat().map(pathOf) : pathOf(value);
}

/**
 * @param {object} options
 * @returns {string}
 */
function encodeOptions(options) {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const plain = given.map(([name, value]) => [name, plainOption(name, value)]);
  return encode(Object.fromEntries(plain), "an option");
}

module.exports = { encodeOptions, pathOf };
