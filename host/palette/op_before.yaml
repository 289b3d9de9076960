version: 1
type: op_before
title: Before
description: The field is a date before the value, which may be `now`.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: string, title: Date, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.before, form)
