version: 1
type: op_ne
title: Differs
description: The field is missing, or differs from the value.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: any, title: Value, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.ne, form)
