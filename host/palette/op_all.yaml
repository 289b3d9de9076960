version: 1
type: op_all
title: All of
description: Every condition holds. They are tried in order, up to the first that does not.
fields:
  - { name: conditions, type: array, title: Conditions, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.all, form)
