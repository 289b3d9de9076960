version: 1
type: policy_gate
title: Policy gate
description: Allows if a rule of `allow` matches and none of `deny` does. A rule maps fields to a value, or to a list of values.
fields:
  - { name: allow, type: array, title: Allow when, required: true }
  - { name: deny, type: array, title: Deny when, default: [] }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: [allow, deny]
exclusive: true
lang: js
files: [conditions.js]
source: |
  const isText = isAsText(form);
  function matches(rule) {
    const fields = isRecord(rule) ? Object.keys(rule) : [];
    const isWanted = (field) => isAmong(read(field), Array.isArray(rule[field]) ? rule[field] : [rule[field]], isText);
    return fields.length > 0 && fields.every(isWanted);
  }
  // A malformed deny must not open the gate.
  const isDenied = list("deny", form.deny ?? []).some((rule) => !isRecord(rule) || matches(rule));
  !isDenied && list("allow", form.allow).some(matches) ? "allow" : "deny";
