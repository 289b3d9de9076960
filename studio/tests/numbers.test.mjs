// Numbers on their way through the page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { repository } from "../tools/processes.mjs";
import { visit } from "./support.mjs";

test("a double stays a plain number, and any other keeps its digits", async (t) => {
  const entryPoints = [`${repository}/studio/src/api/json.ts`];
  const [script] = buildSync({ entryPoints, bundle: true, globalName: "json", write: false }).outputFiles;
  const page = await visit(t, "about:blank");
  await page.addScriptTag({ content: script.text });
  const read = (text) =>
    page.evaluate((own) => [typeof json.parseJson(own), JSON.stringify(json.parseJson(own))], text);
  for (const text of ["0.3333333333333333", "-0.41666666666666663", "1.2345678901234568e-7", "9007199254740992"]) {
    assert.deepEqual(await read(text), ["number", text]);
  }
  for (const text of ["9007199254740993", "123456789.123456789012", "-0.10000000000000000001"]) {
    assert.deepEqual(await read(text), ["object", text]);
  }
});
