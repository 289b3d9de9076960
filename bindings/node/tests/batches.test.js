const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Rule, RuleError } = require("pointsman");

const RULE =
  "globalThis.calls = (globalThis.calls ?? 0) + 1; if (input.n == 7) throw Error('seven'); String(input.n * calls)";

test("each scope gets its own tags or its own error, in order", async () => {
  const rule = Rule.fromSource(RULE);
  const scopes = Array.from({ length: 3000 }, (_, n) => ({ n: n === 5 ? Number.NaN : n }));
  const expected = scopes.map((_, n) => ({ 5: "input", 7: "exception" })[n] ?? [String(n)]);
  for (const results of [rule.tagsBatch(scopes), await rule.tagsBatchAsync(scopes.values())]) {
    assert.deepEqual(
      results.map((own) => (own instanceof RuleError ? own.kind : own)),
      expected,
    );
  }
});

test("data, options and logs hold for each scope", async () => {
  const lines = [];
  const rule = Rule.fromSource("console.log(input); while (!input); [input + data, Date.now()]", {
    onLog: (line) => lines.push(line),
  });
  const options = { now: "1970-01-01T00:00:01Z", limits: { fuel: 500_000 } };
  const [first, spun, last] = await rule.valueBatchAsync([1, 0, Buffer.from("2")], 10, options);
  assert.deepEqual([first, spun.kind, spun.logs, last], [[11, 1000], "fuel", ["0"], [12, 1000]]);
  assert.deepEqual(lines, ["1", "0", "2"]);
  const echo = Rule.fromSource("tags := input.n", { language: "rego" });
  assert.deepEqual(echo.valueBatch([{ n: 2n ** 60n }, {}]), [2n ** 60n, undefined]);
});

test("what is no list of scopes is refused", () => {
  const rule = Rule.fromSource(RULE);
  for (const scopes of [{ n: 1 }, '[{"n": 1}]', Buffer.from("[1]"), new Map(), undefined]) {
    assert.throws(() => rule.tagsBatch(scopes), /must be an array/);
  }
});
