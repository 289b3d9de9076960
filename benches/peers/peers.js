// @ts-check
// The engines that we are compared with.

import { deepStrictEqual } from "node:assert";
import { readFileSync } from "node:fs";
import { ZenEngine } from "@gorules/zen-engine";
import opa from "@open-policy-agent/opa-wasm";
import { Rule } from "pointsman";
import { getQuickJS } from "quickjs-emscripten";
import { timeRounds } from "./rounds.js";

/** @typedef {import("./rounds.js").Job} Job */

const quickjs = await getQuickJS();

/** @type {Record<string, (job: Job) => () => unknown>} Each goes from the scope's JSON text to tags. */
const peers = {
  "quickjs-emscripten, fresh context":
    ({ source, scope, data }) =>
    () => {
      const context = quickjs.newContext();
      context.newString(scope).consume((text) => context.setProp(context.global, "scope", text));
      const result = context.evalCode(`((input, data) => {${source}})(JSON.parse(scope), ${data})`);
      const tags = context.unwrapResult(result).consume(context.dump);
      context.dispose();
      return tags;
    },
  "opa-wasm, reused": (job) => {
    const policy = opaInstances(job)();
    return () => opaTags(policy, job);
  },
  "opa-wasm, fresh": (job) => {
    const fresh = opaInstances(job);
    return () => opaTags(fresh(), job);
  },
  "ZEN, function nodes": (job) => {
    const decision = zenDecision(job);
    return async () => (await decision.evaluate(JSON.parse(job.scope))).result.tags;
  },
  // These start from objects, as an application's call does.
  "ZEN, decision table": (job) => {
    const decision = zenChain([{ id: "table", type: "decisionTableNode", content: JSON.parse(job.source) }]);
    const scope = JSON.parse(job.scope);
    return async () => (await decision.evaluate(scope)).result.tags;
  },
  "ZEN, from objects": (job) => {
    const decision = zenDecision(job);
    const scope = JSON.parse(job.scope);
    return async () => (await decision.evaluate(scope)).result.tags;
  },
  "Pointsman, from objects": (job) => {
    const rule = Rule.fromSource(job.source);
    const scope = JSON.parse(job.scope);
    const data = JSON.parse(job.data);
    return () => rule.tags(scope, data);
  },
  "Pointsman, a batch": (job) => {
    const rule = Rule.fromSource(job.source, { language: "rego" });
    const scopes = Array.from({ length: 1000 }, () => JSON.parse(job.scope));
    const data = JSON.parse(job.data);
    deepStrictEqual(rule.tagsBatch(scopes, data), Array(scopes.length).fill(job.tags));
    return () => rule.tagsBatch(scopes, data).at(-1);
  },
};

/** @param {Job} job */
function zenDecision({ source, data, nodes: count }) {
  const code = `const data = ${data}; export const handler = async (input) => ({ ...(${count} > 1 && input), tags: (() => {${source}})() });`;
  const steps = Array.from({ length: count }, (_, n) => ({
    id: `n${n}`,
    type: "functionNode",
    content: { source: code },
  }));
  return zenChain(steps);
}

/** @param {{id: string, type: string, content: object}[]} steps */
function zenChain(steps) {
  const nodes = [{ id: "in", type: "inputNode" }, ...steps, { id: "out", type: "outputNode" }].map((node) => ({
    ...node,
    name: node.id,
  }));
  const edges = nodes.slice(1).map((node, n) => ({ id: node.id, sourceId: nodes[n].id, targetId: node.id }));
  return new ZenEngine().createDecision({ nodes, edges });
}

/** @param {Job} job */
function opaInstances({ source, data }) {
  const compiled = new WebAssembly.Module(readFileSync(source));
  return () => {
    const policy = opa.loadPolicySync(compiled);
    policy.setData(JSON.parse(data));
    return policy;
  };
}

/** @param {any} policy @param {Job} job */
function opaTags(policy, { scope }) {
  return policy.evaluate(new TextEncoder().encode(scope).buffer)[0].result;
}

await timeRounds((job) => peers[job.peer](job));
