// The author's operations. Each has a second form, with `Async` after its name, that works off the event loop.

const { native, unwrap } = require("./native.js");
const { encodeOptions } = require("./options.js");

/**
 * Both forms of an operation. Its arguments are the members that `names` lists, and then an object with the others.
 * @param {string} operation
 * @param {string[]} names
 */
function forms(operation, names) {
  const request = (/** @type {any[]} */ given) =>
    encodeOptions({ ...Object.fromEntries(names.map((name, at) => [name, given[at]])), ...given[names.length] });
  return /** @type {const} */ ([
    (/** @type {any[]} */ ...given) => unwrap(native.perform(operation, request(given), false)),
    async (/** @type {any[]} */ ...given) => unwrap(await native.perform(operation, request(given), true)),
  ]);
}

const [evaluate, evaluateAsync] = forms("evaluate", ["paths", "scope"]);
const [check, checkAsync] = forms("check", ["paths"]);
const [diff, diffAsync] = forms("diff", ["old", "new"]);
const [effect, effectAsync] = forms("effect", ["old", "new", "scopes"]);
const [test, testAsync] = forms("test", ["paths"]);
const [compile, compileAsync] = forms("compile", ["paths"]);
const [palette, paletteAsync] = forms("palette", []);
const [explain, explainAsync] = forms("explain", ["paths"]);
const [replay, replayAsync] = forms("replay", ["paths"]);

const author = {
  ...{ evaluate, check, diff, effect, test, compile, palette, explain, replay },
  ...{ evaluateAsync, checkAsync, diffAsync, effectAsync, testAsync },
  ...{ compileAsync, paletteAsync, explainAsync, replayAsync },
};

module.exports = { author };
