version: 1
type: switch
title: Switch
description: Takes the tag of the first case, `{value, tag}`, that the field equals, or else `default`.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: cases, type: array, title: Cases, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: [default]
ports_from: $.cases[*].tag
exclusive: true
lang: js
files: [conditions.js]
source: |
  const found = read(form.field);
  const isText = isAsText(form);
  const hit = list("cases", form.cases).find((each) => same(found, given(each), isText));
  hit ? text("tag", hit.tag) : "default";
