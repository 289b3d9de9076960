version: 1
type: op_ends_with
title: Ends with
description: The field is text that ends with the value.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: string, title: Value, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.ends_with, form)
