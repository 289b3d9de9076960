version: 1
type: op_gte
title: At least
description: The field is a number at or above the value.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: number, title: Value, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.gte, form)
