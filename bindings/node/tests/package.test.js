const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const { readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { test } = require("node:test");
const pointsman = require("pointsman");
const { repository } = require("./support.js");

const TYPED = `import { Flow, Reply, Rule, RuleError } from "pointsman";
const rule = Rule.load("gate.js", { limits: { fuel: 1 } });
export const tags: string[] = await rule.tagsAsync({ total: 1 });
export const ok: boolean = Flow.load("f", { services: { a: ({ data }) => Reply.route(data.tag) } }).run({}).ok;
export const line = (error: unknown) => error instanceof RuleError && error.place?.line;
export const count: number = rule.tags({});
Rule.load("gate.js", { trustedKey: "a" });
`;

test("it is the installed one, and can be imported by name", async () => {
  assert.ok(!require.resolve("pointsman").startsWith(repository("")));
  const imported = await import("pointsman");
  assert.deepEqual([imported.Rule, imported.Flow, imported.default], [pointsman.Rule, pointsman.Flow, pointsman]);
});

test("a type checker knows it", () => {
  writeFileSync(join(__dirname, "program.mts"), TYPED);
  const flags = "--noEmit --strict --module node16 --target es2022 --pretty false program.mts".split(" ");
  const { stdout } = spawnSync(repository(".tools/node/node_modules/.bin/tsc"), flags, {
    cwd: __dirname,
    encoding: "utf8",
  });
  assert.deepEqual(stdout.match(/^\S+\(\d+/gm), ["program.mts(6", "program.mts(7"], stdout);
});

test("the types declare each method that there is", () => {
  const declared = readFileSync(join(require.resolve("pointsman"), "../index.d.ts"), "utf8");
  for (const { name, prototype } of [pointsman.Rule, pointsman.Flow]) {
    const body = declared.split(`export class ${name} {`)[1].split("\n}")[0];
    const stated = [...body.matchAll(/^ {2}(?:static |readonly |private )?(\w+)/gm)].map((match) => match[1]);
    const statics = Object.getOwnPropertyNames(pointsman[name]).filter(
      (key) => typeof pointsman[name][key] === "function",
    );
    assert.deepEqual(stated.sort(), [...statics, ...Object.getOwnPropertyNames(prototype)].sort());
  }
});

for (const page of ["README.md", "docs/embedding.md", "bindings/node/README.md"]) {
  test(`the examples of ${page} print what their comments say`, () => {
    const blocks = [...readFileSync(repository(page), "utf8").matchAll(/```js\n(.*?)```/gs)];
    const program = blocks.map((block) => block[1]).join("");
    writeFileSync(join(__dirname, "example.cjs"), `(async () => {${program}})()`);
    const options = { cwd: repository("examples/embedding"), encoding: "utf8" };
    const printed = execFileSync(process.execPath, [join(__dirname, "example.cjs")], options);
    const expected = [...program.matchAll(/console\.log\(.*; \/\/ (.*)/g)].map((match) => match[1]);
    assert.deepEqual(printed.trim().split("\n"), expected);
  });
}
