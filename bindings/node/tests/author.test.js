const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Rule, author } = require("pointsman");
const { repository, starter } = require("./support.js");

const TABLE = "total,then tags,then fee\n> 500,review,0\n<= 500,ship,4.9\n";
const scopeSchema = { type: "object", properties: { total: { type: "number" } } };

test("a draft is evaluated from memory, now or later", async () => {
  const files = {
    "gate.ts": Buffer.from("import limit from './limit'; export default (o: any) => o.total > limit;"),
    "limit.ts": "export default 500",
  };
  assert.deepEqual(author.evaluate("gate.ts", { total: 900 }, { files }).tags, ["true"]);
  const { value, rows } = await author.evaluateAsync(
    "t.csv",
    { total: 1 },
    { want: "value", files: { "t.csv": TABLE } },
  );
  assert.deepEqual([value, rows], [{ tags: ["ship"], fee: 4.9 }, [3]]);
});

test("files in memory hide the disk", (context) => {
  const { path } = starter(context);
  assert.throws(() => Rule.load(path("gate.js"), { files: { "other.js": "1" } }), { kind: "input" });
});

test("a finding has a code and a place", () => {
  const [cell] = author.check("t.csv", { files: { "t.csv": "n,then tags\n1-5,a" } }).findings;
  assert.deepEqual([cell.code, cell.place.cell], ["rule-does-not-compile", "A2"]);
  const [line] = author.check("a.js", { files: { "a.js": "input.totl > 1" }, scopeSchema }).findings;
  assert.deepEqual(line.place, { file: "a.js", line: 1, column: 7 });
});

test("a loaded rule checks its scopes against a schema", () => {
  const rule = Rule.fromSource("input.total > 500", { scopeSchema });
  assert.deepEqual(rule.tags({ total: 900 }), ["true"]);
  assert.throws(() => rule.tags({ total: "900" }), { kind: "input" });
});

test("tables are compared", () => {
  const files = { "a.csv": TABLE, "b.csv": TABLE.replace("4.9", "5") };
  const [change] = author.diff("a.csv", "b.csv", { files }).changes;
  assert.deepEqual([change.old.value.fee, change.new.value.fee], [4.9, 5]);
});

test("a canvas is compiled with a palette", () => {
  const [canvas, palettes] = [repository("examples/canvas/canvas.json"), repository("examples/canvas/palette")];
  assert.equal(author.compile(canvas, { palettes }).flow.nodes.length, 5);
  assert.equal(author.compile(canvas).findings[0].code, "unknown-node-type");
  assert.ok(author.palette({ palettes }).entries.some((entry) => entry.type === "weekday"));
});

test("tests and records give what the command prints", async (context) => {
  const { path, command, write } = starter(context);
  assert.equal((await author.testAsync(path(""))).passed, 8);
  command("run flow.json --context context.json --mock mocks.json --record runs.jsonl");
  assert.deepEqual(author.explain(path("runs.jsonl")), JSON.parse(command("explain runs.jsonl --json")));
  const replayed = author.replay(path("runs.jsonl"), { changes: write("gate.js", "'ship'") });
  assert.equal(replayed.counts.route_changed, 1);
});

test("the effect of a change is added up", async () => {
  const rules = { "old.js": "({refund: input.amount * 0.8})", "new.js": "({refund: input.amount * 0.08})" };
  const files = { ...rules, "past.csv": "amount\n1\n2" };
  const effects = await author.effectAsync("old.js", "new.js", "past.csv", { files });
  assert.deepEqual([effects.outputs[0].before, effects.outputs[0].after, effects.outputs_changed], [2.4, 0.24, 2]);
});
