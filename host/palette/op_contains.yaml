version: 1
type: op_contains
title: Contains
description: The field is text that holds the value, or a list that has it as an item.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: any, title: Value, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.contains, form)
