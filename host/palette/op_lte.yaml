version: 1
type: op_lte
title: At most
description: The field is a number at or below the value.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: number, title: Value, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.lte, form)
