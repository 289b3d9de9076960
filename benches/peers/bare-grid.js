// RevoGrid with nothing around it. With `?empty` it has as many rows as the table, with nothing in them, to paste into.

import { defineCustomElements } from "@revolist/revogrid/loader";

defineCustomElements();
const [headings, ...rows] = await (await fetch("cells.json")).json();
const grid = Object.assign(document.createElement("revo-grid"), {
  range: true,
  columns: headings.map((name, prop) => ({ name, prop: String(prop) })),
  source: rows.map((row) => (location.search ? {} : { ...row })),
});
grid.style.height = "100vh";
document.body.append(grid);
