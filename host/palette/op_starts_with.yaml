version: 1
type: op_starts_with
title: Starts with
description: The field is text that starts with the value.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: string, title: Value, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.starts_with, form)
