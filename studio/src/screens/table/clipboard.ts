// Cells as spreadsheets put them on the clipboard: tabs between cells, and a line for each row.

import type { Cells } from "../../draft/sheets";

/**
 * A spreadsheet quotes a cell only if it has a tab or a line break, or starts by doubling a quote. Any other quotes are
 * the cell's own, and a table needs them: `"2.10"` is text, and `2.10` is a number.
 */
const CELL = /(?:"((?:(?:[^"\t\n]|"")*[\t\n]|"")(?:[^"]|"")*)"|([^\t\n]*))(\t|\n|$)/y;

export function parseClipboard(text: string): string[][] {
  const whole = text.replace(/\r\n?/g, "\n").replace(/\n$/, "");
  const rows: string[][] = [];
  let line: string[] = [];
  CELL.lastIndex = 0;
  for (let cell = CELL.exec(whole); cell; cell = CELL.exec(whole)) {
    line.push(cell[1]?.replaceAll('""', '"') ?? cell[2] ?? "");
    if (cell[3] === "\t") continue;
    rows.push(line);
    line = [];
    if (!cell[3]) break;
  }
  return rows;
}

export function toClipboard(cells: Cells): string {
  const quoted = (text: string): string => (/[\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return cells.map((line) => line.map(quoted).join("\t")).join("\n");
}
