version: 1
type: op_eq
title: Equals
description: The field equals the value.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: any, title: Value, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.eq, form)
