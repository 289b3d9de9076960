const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { Rule, RuleError } = require("pointsman");
const { repository, starter } = require("./support.js");

const SPIN = "for (;;);";
const ENDLESS_FUEL = 2 ** 50;

test("a rule loads from each kind of file, now or later", async (context) => {
  const { path } = starter(context);
  const bytes = readFileSync(path("packages/gate.wasm"));
  const source = readFileSync(path("gate.js"), "utf8");
  for (const rule of [
    Rule.load(path("gate.js")),
    await Rule.loadAsync(pathToFileURL(path("packages/gate.wasm"))),
    Rule.fromPackage(bytes),
    await Rule.fromPackageAsync(new Uint8Array(bytes)),
    Rule.fromSource(source),
    await Rule.fromSourceAsync(source),
  ]) {
    assert.deepEqual(rule.tags({ total: 900 }, { limit: 500 }), ["review"]);
    assert.deepEqual(await rule.tagsAsync({ total: 900 }), ["ship"]);
    assert.match(rule.digest, /^sha256:/);
  }
  assert.deepEqual(Rule.load(repository("examples/policy")).tags({ country: "AQ", total: 900 }), ["embargo", "review"]);
});

test("a value is any JSON, or undefined", async () => {
  const echo = Rule.fromSource("input");
  const value = JSON.parse('{"a": [1, 2.5, "é\\"1234567890123456789", null, {}], "__proto__": 1}');
  assert.deepEqual(echo.value(value), value);
  assert.equal(await echo.valueAsync(null), null);
  assert.equal(Rule.fromSource("next := input.absent", { language: "rego", result: "next" }).value({}), undefined);
});

test("large integers stay exact", () => {
  const echo = Rule.fromSource("tags := [input, input == data.id]", { language: "rego" });
  for (const number of [2n ** 53n + 1n, -(2n ** 63n) - 1n, 10n ** 40n + 1n]) {
    assert.deepEqual(echo.value(number, { id: number }), [number, true]);
    assert.deepEqual(echo.value(number, { id: number + 1n }), [number, false]);
  }
  for (const number of [Number.MAX_SAFE_INTEGER, 0.1 + 0.2, 1.2345678901234567e300]) {
    assert.equal(Rule.fromSource("input").value(number), number);
  }
  assert.deepEqual(echo.value(Buffer.from("9007199254740993"), { id: 9007199254740993n }), [9007199254740993n, true]);
});

test("what would turn into null or {} is refused", () => {
  const rule = Rule.fromSource("'ship'");
  const circle = {};
  circle.self = circle;
  for (const [scope, message] of [
    [{ total: Number.NaN }, /`total` is NaN/],
    [{ totals: [Number.POSITIVE_INFINITY] }, /`0` is Infinity/],
    [{ roles: new Set(["admin"]) }, /`roles` is a Set/],
    [Promise.resolve({ total: 900 }), /it is a Promise/],
    [{ due: new Date("never") }, /`due` is an invalid date/],
    [undefined, /it is undefined/],
    [circle, /circular/],
    ['{"total": 900}', /looks like JSON/],
    [Buffer.from([0xff]), /not UTF-8/],
  ]) {
    assert.throws(() => rule.tags(scope), { name: "RuleError", kind: "input", message });
  }
  assert.deepEqual(rule.tags({ none: null, empty: {}, bare: Object.create(null), due: new Date(0) }), ["ship"]);
});

test("a failure has its kind, message and place", async (context) => {
  const { write, path } = starter(context);
  const rule = Rule.load(write("broken.js", "console.log('before');\ninput.order.total > 1"));
  const isIt = (error) => {
    assert.ok(error instanceof RuleError && error instanceof Error);
    assert.deepEqual([error.kind, error.transient, error.logs], ["exception", false, ["before"]]);
    assert.deepEqual([error.place.file, error.place.line], [path("broken.js"), 2]);
    return /total/.test(error.message);
  };
  assert.throws(() => rule.tags({}), isIt);
  await assert.rejects(rule.tagsAsync({}), isIt);
  await assert.rejects(rule.tagsAsync(Number.NaN), { kind: "input" });
  await assert.rejects(Rule.fromSourceAsync("1 +"), { kind: "compile" });
  assert.throws(() => Rule.load(path("absent.js")), { kind: "input", place: null });
});

test("limits are for a rule or a call", async () => {
  const rule = Rule.fromSource("let n = 0; while (n < input) n++; 'done'", { limits: { fuel: 1e5 } });
  assert.throws(() => rule.tags(1e4), { kind: "fuel", message: /100000 \(limits\.fuel\)/ });
  assert.deepEqual(rule.tags(1e4, null, { limits: { fuel: 5e7 } }), ["done"]);
  const late = Rule.fromSource(SPIN).tagsAsync({}, {}, { limits: { fuel: ENDLESS_FUEL, timeoutMs: 30 } });
  await assert.rejects(late, { kind: "timeout", transient: true, message: /limits\.timeoutMs/ });
  const recurses = Rule.fromSource("const f = () => f() + 1; f()");
  assert.throws(() => recurses.tags({}), { kind: "stack" });
  await assert.rejects(recurses.tagsAsync({}), { kind: "stack" });
});

test("an option that is misspelt or malformed is refused", () => {
  for (const [options, message] of [
    [{ trustedKey: "team.key.pub" }, /unknown field `trustedKey`/],
    [{ trustedKeys: [] }, /trustedKeys is empty/],
    [{ limits: { timeout: 5 } }, /unknown field `timeout`/],
    [{ language: "python" }, /`python` is none of `js`, `ts`, `rego`/],
  ]) {
    assert.throws(() => Rule.fromSource("'a'", options), { kind: "input", message });
  }
});

test("only what a trusted key signed loads", (context) => {
  const { path, command } = starter(context);
  const key = command("keygen -o team.key");
  command("build gate.js -o signed.wasm --sign team.key");
  for (const trustedKeys of [key, [pathToFileURL(path("team.key.pub"))]]) {
    assert.deepEqual(Rule.load(path("signed.wasm"), { trustedKeys }).tags({}), ["ship"]);
    assert.throws(() => Rule.load(path("packages/gate.wasm"), { trustedKeys }), { kind: "component" });
    assert.throws(() => Rule.load(path("gate.js"), { trustedKeys }), { message: /\(allowSource\)/ });
  }
});

test("logs, the clock and the seed", async () => {
  const lines = [];
  const source = "console.log(input); [new Date().toISOString(), String(Math.random())]";
  const rule = Rule.fromSource(source, { onLog: (line) => lines.push(line) });
  const now = new Date("2030-01-02T03:04:05Z");
  const first = rule.tags(1, {}, { now, seed: 1 });
  assert.equal(first[0], "2030-01-02T03:04:05.000Z");
  assert.deepEqual(await rule.tagsAsync(2, {}, { now, seed: 1n }), first);
  assert.notDeepEqual(rule.tags(3, {}, { now, seed: 2 }), first);
  assert.deepEqual(lines, ["1", "2", "3"]);
});

test("a promise form leaves the event loop free", async () => {
  const order = [];
  const slow = Rule.fromSource(SPIN, { limits: { fuel: ENDLESS_FUEL, timeoutMs: 1000 } });
  const call = slow.tagsAsync({}).catch((error) => order.push(error.kind));
  await new Promise((resolve) => setTimeout(resolve, 10));
  order.push("timer");
  await call;
  assert.deepEqual(order, ["timer", "timeout"]);
});

test("many promises at once each get their own answer", async () => {
  const rule = Rule.fromSource("globalThis.calls = (globalThis.calls ?? 0) + 1; [input, calls]");
  const numbers = Array.from({ length: 2000 }, (_, number) => number);
  assert.deepEqual(
    await Promise.all(numbers.map((number) => rule.valueAsync(number))),
    numbers.map((number) => [number, 1]),
  );
});

test("a table is a rule", () => {
  const parcel = { customer: { country: "DE" }, order: { total: 64.5, weight: 2.5 } };
  assert.deepEqual(Rule.load(repository("examples/rates/rates.csv")).value(parcel), { tags: ["parcel"], fee: 4.9 });
  const perks = Rule.fromSource("total,then tags\n> 100,gift\n> 500,call", { language: "csv", hit: "all" });
  assert.deepEqual(perks.tags({ total: 900 }), ["gift", "call"]);
  assert.throws(() => perks.tags({}), /row 2 compares `total`/);
});

test("a call has a fresh seed, and says which", async () => {
  const rule = Rule.fromSource("({ tags: ['audit'], drawn: Math.random(), id: input })");
  const first = rule.evaluate(2n ** 53n + 1n);
  assert.deepEqual([first.tags, first.value.id], [["audit"], 2n ** 53n + 1n]);
  assert.notEqual((await rule.evaluateAsync(0)).value.drawn, first.value.drawn);
  assert.equal(rule.value(0, {}, { seed: first.seed }).drawn, first.value.drawn);
});
