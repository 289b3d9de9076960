version: 1
type: op_in
title: One of
description: The field equals one of the values.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: array, title: Values, required: true }
  - { name: as, type: string, title: Compare as, choices: [value, text] }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.in, form)
