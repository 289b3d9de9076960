version: 1
type: op_exists
title: Exists
description: The field is there, even if it is null.
fields:
  - { name: field, type: string, title: Field, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.exists, form)
