// Where on a sheet each finding belongs.

import type { Finding } from "../../api/types";
import { columnIn, type Sheet } from "../../draft/sheets";
import type { Spot } from "./selection";

export interface Marks {
  ofCell(spot: Spot): Finding | undefined;
  ofRow(row: number): Finding | undefined;
  gaps: Finding[];
}

export function spotOf({ place }: Finding): Spot {
  return { row: (place.row ?? 1) - 1, column: place.cell ? columnIn(place.cell) : 0 };
}

export const canClose = (finding: Finding): boolean => Object.keys(finding.closing_row ?? {}).length > 0;

export function marksOn(sheet: Sheet, findings: Finding[]): Marks {
  const own = findings.filter(({ level, place }) => level !== "info" && (place.sheet ?? "") === sheet.name);
  const ofCells = new Map(
    own.filter(({ place }) => place.cell).map((finding) => [Object.values(spotOf(finding)).join(), finding]),
  );
  const ofRows = new Map(
    own.filter(({ place }) => place.row && !place.cell).map((finding) => [spotOf(finding).row, finding]),
  );
  return {
    ofCell: ({ row, column }) => ofCells.get(`${row},${column}`),
    ofRow: (row) => ofRows.get(row),
    gaps: own.filter(canClose),
  };
}
