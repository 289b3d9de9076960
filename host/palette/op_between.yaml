version: 1
type: op_between
title: Between
description: The field is a number from the minimum to the maximum, both included.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: min, type: number, title: Minimum, required: true }
  - { name: max, type: number, title: Maximum, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.between, form)
