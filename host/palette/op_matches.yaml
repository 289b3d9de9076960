version: 1
type: op_matches
title: Matches
description: The field is text in which the JavaScript regular expression finds a match.
fields:
  - { name: field, type: string, title: Field, required: true }
  - { name: value, type: string, title: Pattern, required: true }
ports: ["true", "false"]
exclusive: true
lang: js
files: [conditions.js]
source: decide(operators.matches, form)
