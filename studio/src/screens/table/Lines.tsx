// biome-ignore-all lint/a11y/useSemanticElements: Only the rows in sight are drawn, each at its own place, which a table's elements do not allow.
// biome-ignore-all lint/a11y/useFocusableInteractive: The grid keeps the focus, and names the active cell.
// The lines of the grid: its letters, and its rows of cells.

import type { CSSProperties, ReactNode } from "react";
import { lettersOf, type Sheet } from "../../draft/sheets";
import { levelOf } from "../../ui/Findings";
import { ToneIcon } from "../../ui/Notice";
import { type Layout, leftOf, topOf } from "./geometry";
import type { Marks } from "./marks";
import { drag } from "./mouse";
import { has, type Range, type Spot, textAt } from "./selection";

const ROLES = { test: "When", tags: "Route", output: "Answer", notes: "Notes" };

export const idOf = ({ row, column }: Spot): string => `cell-${lettersOf(column)}${row + 1}`;

export interface View {
  sheet: Sheet;
  layout: Layout;
  columns: number[];
  range: Range;
}

function placed(layout: Layout, column: number): CSSProperties {
  return { left: leftOf(layout, column), width: leftOf(layout, column + 1) - leftOf(layout, column) };
}

interface LettersProps extends View {
  /** Whether the table's own headings are out of sight, and so are repeated here. */
  repeatsHeadings: boolean;
  onResize(column: number, width: number): void;
}

export function Letters({ sheet, layout, columns, range, repeatsHeadings, onResize }: LettersProps): ReactNode {
  return (
    <div className="letters" role="row" aria-rowindex={1}>
      <div className="number" role="columnheader" aria-colindex={1}>
        <span className="unseen">Row</span>
      </div>
      {columns.map((column) => {
        const role = sheet.roles[column];
        const heading = repeatsHeadings && textAt(sheet.cells, { row: (sheet.headings ?? 1) - 1, column });
        const isSelected = range.left <= column && column <= range.right;
        return (
          <div
            key={column}
            className={isSelected ? "selected" : undefined}
            role="columnheader"
            aria-colindex={column + 2}
            style={placed(layout, column)}
          >
            {lettersOf(column)}
            {role && <span className={`role ${role}`}>{heading || ROLES[role]}</span>}
            <span
              className="grip"
              aria-hidden
              onMouseDown={(event) => {
                event.stopPropagation();
                drag((moved) => onResize(column, Number(placed(layout, column).width) + moved.clientX - event.clientX));
              }}
            />
          </div>
        );
      })}
    </div>
  );
}

interface RowProps extends View {
  row: number;
  active: Spot;
  marks: Marks;
  struck: Set<string>;
  /** What goes into the active cell. */
  editor: ReactNode;
}

export function Row({ sheet, layout, columns, range, row, active, marks, struck, editor }: RowProps): ReactNode {
  const [ofRow, top] = [marks.ofRow(row), (sheet.headings ?? Number.POSITIVE_INFINITY) - 1];
  const kind = row === top ? "heading" : row > top && row < layout.filled ? "rule" : "free";
  return (
    <div
      className={`line ${kind} ${ofRow ? levelOf(ofRow) : ""}`}
      role="row"
      aria-rowindex={row + 2}
      style={{ top: topOf(row) }}
    >
      <div
        className={range.top <= row && row <= range.bottom ? "number selected" : "number"}
        role="rowheader"
        aria-colindex={1}
      >
        {ofRow && <ToneIcon tone={levelOf(ofRow)} />}
        {row + 1}
      </div>
      {columns.map((column) => {
        const spot = { row, column };
        const [text, finding, isActive] = [
          textAt(sheet.cells, spot),
          marks.ofCell(spot),
          row === active.row && column === active.column,
        ];
        const classes = [
          "cell",
          kind !== "free" && sheet.roles[column],
          text.startsWith("=") && "formula",
          text === "-" && "any",
          kind === "free" && !textAt(sheet.cells, { row, column: column + 1 }) && "spills",
          struck.has(`${row + 1},${column}`) && "struck",
          isActive && "active",
        ];
        return (
          <div
            key={column}
            id={idOf(spot)}
            className={classes.filter(Boolean).join(" ")}
            role="gridcell"
            aria-colindex={column + 2}
            aria-selected={has(range, spot)}
            aria-invalid={finding && true}
            aria-describedby={isActive && (finding ?? ofRow) ? "grid-hint" : undefined}
            style={placed(layout, column)}
          >
            <span>{text}</span>
            {isActive && editor}
          </div>
        );
      })}
    </div>
  );
}
