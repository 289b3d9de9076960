// `node answer.mjs RULE COUNT`: writes scopes.jsonl with what the rule's `scope` makes, and prints the rule's answers.
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [file, count] = process.argv.slice(2);
const rule = await import(pathToFileURL(file));

let state = 1;
const below = (bound) => {
  state = (state * 48271) % 2147483647;
  return Math.floor((state / 2147483647) * bound);
};
const pick = (choices) => choices[below(choices.length)];

const scopes = Array.from({ length: Number(count) }, (_, index) => JSON.stringify(rule.scope({ below, pick }, index)));
writeFileSync("scopes.jsonl", `${scopes.join("\n")}\n`);
for (const scope of scopes) console.log(JSON.stringify(await rule.default(JSON.parse(scope))));
