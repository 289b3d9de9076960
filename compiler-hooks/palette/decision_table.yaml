version: 1
type: decision_table
title: Decision table
description: Takes the tags of the first row, `{when, tags}`, whose conditions all hold, or of all such rows; or else `default`.
fields:
  - { name: rows, type: array, title: Rows, required: true }
  - { name: hit, type: string, title: Hit policy, default: first, choices: [first, all] }
ports: [default]
ports_from: $.rows[*].tags[*]
lang: js
files: [conditions.js]
source: |
  const applies = (row) => list("when", row.when).every(holds);
  const rows = list("rows", form.rows);
  const hits = form.hit === "all" ? rows.filter(applies) : [rows.find(applies)].filter(Boolean);
  const tags = hits.flatMap((row) => list("tags", row.tags).map((tag) => text("tags", tag)));
  hits.length ? [...new Set(tags)] : "default";
