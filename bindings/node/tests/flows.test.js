const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Flow, Reply } = require("pointsman");
const { starter } = require("./support.js");

const LARGE = { order: { total: 900 }, customer: { orders: 5 } };
const never = () => new Promise(() => {});
const ask = (uuid, more) => ({
  uuid,
  type: "extrinsicNodeType",
  key: uuid,
  extrinsic: { subject: `svc.${uuid}` },
  ...more,
});
const fanOut = (...ids) => ({ uuid: "start", type: "voidNodeType", next: ids.map((nodeId) => ({ nodeId })) });

test("a function is a service, now or later", async (context) => {
  const asked = [];
  const risk = (request) => {
    asked.push([request.data, request.parameters, request.headers.tenant]);
    return Reply.route("low", { score: 12 });
  };
  const flow = await Flow.loadAsync(starter(context).path("flow.json"), { services: { "svc.{NAME}": risk } });
  const options = { meta: { tenant: "a" } };
  for (const run of [flow.run(LARGE, options), await flow.runAsync(LARGE, options)]) {
    assert.deepEqual([run.ok, run.status, run.visited], [true, "completed", ["gate", "customer", "risk", "ship"]]);
    assert.deepEqual(run.context.order, { total: 900, risk: { score: 12 } });
  }
  assert.deepEqual(asked, Array(2).fill([{ total: 900 }, { NAME: "risk" }, "a"]));
  assert.deepEqual(flow.run({ order: { total: 20 } }).visited, ["gate", "ship"]);
});

test("a service that breaks never approves", async (context) => {
  const flow = Flow.load(starter(context).path("flow.json"));
  for (const [risk, said] of [
    [() => undefined.score, /TypeError/],
    [() => Reply.error("no database"), /no database/],
    [() => {}, /must/],
    [() => ({ _cmd: "next_tags", _next_filter: ["low"] }), /Reply\.route/],
    [() => Reply.route("low", { score: Number.NaN }), /is NaN/],
  ]) {
    const later = async () => risk();
    for (const run of [
      flow.run(LARGE, { services: { "svc.risk": risk } }),
      await flow.runAsync(LARGE, { services: { "svc.risk": later } }),
    ]) {
      assert.deepEqual([run.ok, run.visited.at(-1)], [false, "review"]);
      assert.match(run.errors[0].msg, said);
    }
  }
  const promises = { "svc.risk": () => Promise.reject(new Error("unheard")) };
  assert.throws(() => flow.run(LARGE, { services: promises }), { kind: "input", message: /use `runAsync`/ });
});

test("a service that never answers times out, and so does a run", async (context) => {
  const path = starter(context).path("flow.json");
  const services = { "svc.risk": never };
  const run = await Flow.load(path, { services, limits: { requestTimeoutMs: 30 } }).runAsync(LARGE);
  assert.deepEqual([run.visited.at(-1), run.errors[0].msg], ["review", "`svc.risk`: timeout: no reply in 30ms"]);
  const limits = { runTimeoutMs: 100, requestTimeoutMs: 1e12 };
  assert.equal((await Flow.load(path, { services, limits }).runAsync(LARGE)).status, "stopped");
});

test("the services of parallel branches overlap, and their numbers stay exact", async (context) => {
  const flow = Flow.load(starter(context).writeFlow(fanOut("a", "b"), ask("a"), ask("b")));
  let letAGo;
  const bWasAsked = new Promise((resolve) => {
    letAGo = resolve;
  });
  const services = {
    "svc.a": async ({ data }) => (await bWasAsked) + data.id,
    "svc.b": () => letAGo(1n),
  };
  const run = await flow.runAsync({ id: 10n ** 30n }, { services });
  assert.deepEqual([run.ok, run.context], [true, { id: 10n ** 30n, a: 10n ** 30n + 1n }]);
  assert.deepEqual(flow.run({}, { services: { "svc.{NAME}": ({ parameters }) => parameters.NAME } }).context, {
    a: "a",
    b: "b",
  });
});

test("mocks, events, parking and records", async (context) => {
  const { path, command } = starter(context);
  const flow = Flow.load(path("flow.json"), { mocks: path("mocks.json"), record: path("runs.jsonl") });
  const kinds = [];
  assert.equal(flow.run(LARGE, { onEvent: (event) => kinds.push(event.kind) }).visited.at(-1), "ship");
  assert.deepEqual([kinds[0], kinds.at(-1)], ["proc.start", "proc.finish"]);
  const parked = await flow.runAsync(LARGE, { services: { "svc.risk": async () => Reply.stop() } });
  const resumed = flow.run(parked.context, { resume: parked.header, start: "ship" });
  assert.deepEqual([parked.visited.at(-1), resumed.ok, resumed.warnings], ["risk", true, []]);
  assert.equal(JSON.parse(command("replay runs.jsonl --json")).counts.same, 3);
});

test("a flow that cannot run says why", async (context) => {
  const { path, writeFlow } = starter(context);
  assert.throws(() => Flow.load(writeFlow(fanOut("nowhere"))), { kind: "input", message: /own\.json`: node `start`/ });
  const flow = Flow.load(path("flow.json"));
  assert.throws(() => flow.run({}, { start: "gat" }), { message: /did you mean `gate`/ });
  await assert.rejects(flow.runAsync({}, { stopOnErrors: true }), { message: /unknown field `stopOnErrors`/ });
});

test("waits and retries take real time, now or later", async (context) => {
  const wait = ask("wait", { extrinsic: { subject: "pointsman.wait", op: { for: "50ms" } }, next: [{ nodeId: "a" }] });
  const path = starter(context).writeFlow(wait, ask("a", { meta: { retry: { attempts: 3, delay: "5ms" } } }));
  for (const method of /** @type {const} */ (["run", "runAsync"])) {
    let calls = 0;
    const flow = Flow.load(path, { services: { "svc.a": () => (++calls < 3 ? Reply.error("not yet") : calls) } });
    const started = Date.now();
    const run = await flow[method]();
    assert.deepEqual([run.ok, run.context, Date.now() - started >= 50], [true, { a: 3 }, true]);
  }
});
