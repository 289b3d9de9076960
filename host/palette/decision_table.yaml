version: 1
type: decision_table
title: Decision table
description: Takes the tags of the first row, `{when, tags, outputs}`, whose conditions all hold, or of all such rows; or else `default`.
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
  const tagsOf = (row) => list("tags", row.tags).map((tag) => text("tags", tag));
  const tags = hits.length ? [...new Set(hits.flatMap(tagsOf))] : ["default"];
  const valueOf = (row) => ({ ...need((v) => (isRecord(v) ? v : undefined), "an object", "outputs", row.outputs ?? {}), tags: tagsOf(row) });
  // The engine takes the list for tags, and its JSON for a value.
  tags.toJSON = () => {
    if (!rows.some((row) => row?.outputs)) return hits.length ? [...tags] : "default";
    return form.hit === "all" ? hits.map(valueOf) : valueOf(hits[0] ?? { tags });
  };
  tags;
