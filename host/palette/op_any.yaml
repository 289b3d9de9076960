version: 1
type: op_any
title: Any of
description: Some condition holds. They are tried in order, up to the first that does.
fields:
  - { name: conditions, type: array, title: Conditions, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.any, form)
