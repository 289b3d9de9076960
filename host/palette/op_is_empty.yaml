version: 1
type: op_is_empty
title: Is empty
description: The field is missing, null, or an empty text, list or object.
fields:
  - { name: field, type: string, title: Field, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.is_empty, form)
