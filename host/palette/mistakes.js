// Follows conditions.js. Lists each part of a form that throws whenever a run gets to it; the scope is the node's type.
const mistakes = [];
// The keys of each field that it reads, for a schema to be held against.
const paths = new Map();
const note = (field) => paths.has(field) || paths.set(field, keysOf(field));

// Returns what `attempt` does, unless that throws.
function at(place, attempt) {
  try {
    return attempt();
  } catch (error) {
    mistakes.push(place ? `in \`${place}\`, ${error.message}` : error.message);
  }
}

function eachOf(place, owner, name, check) {
  const items = at(place, () => list(name, owner?.[name])) ?? [];
  items.forEach((item, index) => check(`${place && place + "."}${name}[${index}]`, item));
}

function condition(place, test) {
  const isSound = at(place, () => [isGroup(operatorOf(test)) || note(test.field), operatorOf(test)(test)]);
  if (isSound && isGroup(operatorOf(test))) eachOf(place, test, "conditions", condition);
}

function gateRule(place, rule) {
  const fields = at(place, () => Object.keys(need((v) => (isRecord(v) ? v : undefined), "an object of fields", "the rule", rule)));
  fields?.forEach((field) => at(place, () => note(field)));
}

if (scope === "switch") {
  at("", () => [note(form.field), isAsText(form)]);
  eachOf("", form, "cases", (place, each) => at(place, () => [given(each), text("tag", each.tag)]));
} else if (scope === "decision_table") {
  eachOf("", form, "rows", (place, row) => {
    eachOf(place, row, "when", condition);
    at(place, () => need((v) => (isRecord(v) ? v : undefined), "an object", "outputs", row?.outputs ?? {}));
    eachOf(place, row, "tags", (place, tag) => at(place, () => text("tags", tag)));
  });
} else if (scope === "policy_gate") {
  at("", () => isAsText(form));
  ["allow", "deny"].forEach((name) => eachOf("", { deny: [], ...form }, name, gateRule));
} else {
  condition("", { ...form, op: scope });
}
({ mistakes, fields: [...paths.values()] });
