const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const { test } = require("node:test");
const { Worker } = require("node:worker_threads");

/** It is run as text, so it uses nothing from outside. */
async function work() {
  const { Rule } = require("pointsman");
  const counts = Rule.fromSource("globalThis.calls = (globalThis.calls ?? 0) + 1; calls");
  const kindOf = (source, limits) =>
    Rule.fromSource(source, { limits })
      .tagsAsync({})
      .catch((error) => error.kind);
  let overflow;
  try {
    Rule.fromSource("const f = () => f() + 1; f()").tags({});
  } catch (error) {
    overflow = error.kind;
  }
  return [
    Math.max(...Array.from({ length: 500 }, () => counts.value({}))),
    await kindOf("for (;;);", { fuel: 1e6 }),
    await kindOf("for (;;);", { fuel: 2 ** 50, timeoutMs: 30 }),
    overflow,
  ];
}

const IN_WORKER = `(${work})().then((result) => require("node:worker_threads").parentPort.postMessage(result))`;
const EXPECTED = [1, "fuel", "timeout", "stack"];

async function inWorker(options) {
  const worker = new Worker(IN_WORKER, { eval: true, ...options });
  const [[result]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
  return result;
}

// First, so that a worker is the one to load the addon, and is gone before the next does.
test("pristine state, fuel and timeouts hold in workers that come and go", async () => {
  assert.deepEqual(await inWorker(), EXPECTED);
  assert.deepEqual(await inWorker({ resourceLimits: { stackSizeMb: 0.5 } }), EXPECTED);
  assert.deepEqual(await Promise.all([inWorker(), inWorker(), inWorker(), work()]), Array(4).fill(EXPECTED));
});

test("a worker that is ended in the middle of its calls harms no other", async () => {
  const spins = `
    const rule = require("pointsman").Rule.fromSource("for (;;);", { limits: { fuel: 2 ** 50, timeoutMs: 200 } });
    rule.tagsAsync({}).catch(() => {});
    require("node:worker_threads").parentPort.postMessage("begun");
    for (;;) try { rule.tags({}); } catch {}`;
  const worker = new Worker(spins, { eval: true });
  await once(worker, "message");
  await worker.terminate();
  assert.deepEqual(await work(), EXPECTED);
});

test("Node's own WebAssembly still traps, beside ours", async () => {
  assert.deepEqual(await work(), EXPECTED);
  // (module (memory 1) (func (export "f") (drop (i32.load (i32.const -1)))))
  const module = "0061736d010000000104016000000302010005030100010705010166" + "00000a0a010800417f2802001a0b";
  const { f } = (await WebAssembly.instantiate(Buffer.from(module, "hex"))).instance.exports;
  assert.throws(f, WebAssembly.RuntimeError);
});

test("it keeps no process alive", () => {
  const program = `(${work})().then((result) => console.log(JSON.stringify(result)))`;
  assert.deepEqual(JSON.parse(execFileSync(process.execPath, ["-e", program], { timeout: 120_000 })), EXPECTED);
});
