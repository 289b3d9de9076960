// What she can do to the selected cells, rows and columns, by key or from a menu.

import type { Edit, Schemas } from "../../api/types";
import { filledRows, lettersOf, movesReferences, type Sheet } from "../../draft/sheets";
import type { Workspace } from "../../draft/workspace";
import { Store } from "../../store";
import type { Choice } from "../../ui/Menu";
import { parseClipboard, toClipboard } from "./clipboard";
import { at, cellsIn, count, type Range, rangeOf, type Selection, type Spot, textAt, widthOf } from "./selection";

type Lines = Schemas["Lines"];

/** What was last copied here. If that is pasted, its formulas' references move along, as in a spreadsheet. */
let copied: { text: string; from: Spot } | undefined;
/** What was last cut here, while the sheet is as that left it. If that is pasted, formulas that refer to it follow it. */
let cut: { text: string; sheet: string; cells: string; step: unknown } | undefined;

const REFERENCE = /^=.*([a-z]\$?\d|:)/is;

/** Whether she has just been kept from copying or changing a formula that the server is still bringing up to date. */
export const hasToWait = new Store(false);

export class Commands {
  readonly #workspace: Workspace;
  readonly #sheet: Sheet;
  readonly #selection: Selection;
  readonly #select: (selection: Selection) => void;

  constructor(workspace: Workspace, sheet: Sheet, selection: Selection, select: (selection: Selection) => void) {
    this.#workspace = workspace;
    this.#sheet = sheet;
    this.#selection = selection;
    this.#select = select;
  }

  get #range(): Range {
    const { cells } = this.#sheet;
    const { whole } = this.#selection;
    return rangeOf(this.#selection, { rows: whole ? filledRows(cells) : 0, columns: whole ? widthOf(cells) : 0 });
  }

  get #lastStep(): unknown {
    return this.#workspace.state.get().past.at(-1);
  }

  #writing({ row, column }: Spot, cells: string[][], from?: Spot): Edit {
    return {
      write: { sheet: this.#sheet.name, row: row + 1, column, cells, copied: from && [from.row + 1, from.column] },
    };
  }

  /** After rows have moved, the grid has a formula's old references until the server has answered. */
  isOutdated(text: string): boolean {
    return REFERENCE.test(text) && this.#workspace.state.get().draft.pending.some(movesReferences);
  }

  /** Whether these cells can be taken as they show. If not, she is asked to wait. */
  canUse(cells: string[][]): boolean {
    hasToWait.set(cells.some((line) => line.some((text) => this.isOutdated(text))));
    return !hasToWait.get();
  }

  type(spot: Spot, text: string): void {
    if (text !== textAt(this.#sheet.cells, spot)) this.#workspace.edit(this.#writing(spot, [[text]]));
  }

  clear(): void {
    const range = this.#range;
    const cells = cellsIn(this.#sheet.cells, range);
    if (!cells.some((line) => line.some(Boolean))) return;
    this.#workspace.edit(
      this.#writing(
        { row: range.top, column: range.left },
        cells.map((line) => line.fill("")),
      ),
    );
  }

  copy(isCut: boolean): string {
    const range = this.#range;
    const cells = cellsIn(this.#sheet.cells, range);
    if (!this.canUse(cells)) return "";
    const text = toClipboard(cells);
    copied = isCut ? undefined : { text, from: { row: range.top, column: range.left } };
    if (isCut) this.clear();
    const name = `${lettersOf(range.left)}${range.top + 1}:${lettersOf(range.right)}${range.bottom + 1}`;
    cut = isCut ? { text, sheet: this.#sheet.name, cells: name, step: this.#lastStep } : undefined;
    return text;
  }

  /** A single cell fills all that are selected. */
  paste(text: string): void {
    const [cells, { top, left, bottom, right }] = [parseClipboard(text), this.#range];
    const [plain, sheet] = [text.replaceAll("\r\n", "\n"), this.#sheet.name];
    const from = copied?.text === plain ? copied.from : undefined;
    const moved = cut?.text === plain && cut.sheet === sheet && cut.step === this.#lastStep ? cut.cells : undefined;
    if (text === "") return;
    const first = { row: top, column: left };
    if (cells.length === 1 && cells[0]?.length === 1 && !moved) {
      this.#fill({ top, left, bottom, right }, () => [cells[0]?.[0] ?? "", from]);
      return;
    }
    const following = moved ? [{ follow: { sheet, cut: moved, row: top + 1, column: left } }] : [];
    this.#workspace.edit([this.#writing(first, cells, from), ...following]);
    this.#select({
      active: first,
      corner: { row: top + cells.length - 1, column: left + (cells[0]?.length ?? 1) - 1 },
    });
  }

  fillDown(): void {
    const range = this.#range;
    const row = range.top === range.bottom ? range.top - 1 : range.top;
    if (row < 0 || !this.canUse(cellsIn(this.#sheet.cells, { ...range, top: row, bottom: row }))) return;
    this.#fill({ ...range, top: row + 1 }, (column) => [textAt(this.#sheet.cells, { row, column }), { row, column }]);
  }

  /** `source` gives a column's text, and the cell that it is a copy of. Each formula is written from there on its own. */
  #fill({ top, left, bottom, right }: Range, source: (column: number) => [string, Spot | undefined]): void {
    const rows = count(top, bottom);
    const edits = count(left, right).flatMap((column) => {
      const [text, from] = source(column);
      if (from && text.startsWith("=")) return rows.map((row) => this.#writing({ row, column }, [[text]], from));
      return this.#writing(
        { row: top, column },
        rows.map(() => [text]),
      );
    });
    this.#workspace.edit(edits);
  }

  /** The selected lines, as an edit counts them. */
  #lines(lines: Lines): { sheet: string; lines: Lines; at: number; count: number } {
    const { top, left, bottom, right } = this.#range;
    const [first, last] = lines === "rows" ? [top + 1, bottom + 1] : [left, right];
    return { sheet: this.#sheet.name, lines, at: first, count: last - first + 1 };
  }

  #selectFurther(lines: Lines, by: number): void {
    const moved = ({ row, column }: Spot): Spot =>
      lines === "rows" ? { row: row + by, column } : { row, column: column + by };
    this.#select({ ...this.#selection, active: moved(this.#selection.active), corner: moved(this.#selection.corner) });
  }

  insert(lines: Lines, isAfter: boolean): void {
    const own = this.#lines(lines);
    this.#workspace.edit({ insert: { ...own, at: own.at + (isAfter ? own.count : 0) } });
    this.#selectFurther(lines, isAfter ? own.count : 0);
  }

  remove(lines: Lines): void {
    const { top, left } = this.#range;
    this.#workspace.edit({ remove: this.#lines(lines) });
    this.#select(at({ row: top, column: left }));
  }

  move(lines: Lines, by: number): void {
    const own = this.#lines(lines);
    if (by === 0 || own.at + by < (lines === "rows" ? 1 : 0)) return;
    this.#workspace.edit({ move: { ...own, before: own.at + by + (by > 0 ? own.count : 0) } });
    this.#selectFurther(lines, by);
  }

  /** A column's heading says what it is for. If there are no headings yet, they are taken to be the first of the widest rows. */
  #markColumn(lead: string, name?: string): void {
    const { cells, headings } = this.#sheet;
    const filled = cells.slice(0, 50).map((line) => line.filter(Boolean).length);
    const spot = {
      row: headings ? headings - 1 : Math.max(0, filled.indexOf(Math.max(...filled))),
      column: this.#selection.active.column,
    };
    this.type(spot, lead + (name ?? (textAt(cells, spot).replace(/^(then\b:?|#)\s*/i, "") || "value")));
    this.#select(at(spot));
  }

  rowChoices(): Choice[][] {
    const noun = this.#lines("rows").count > 1 ? "rows" : "row";
    return [
      [
        { label: `Insert ${noun} above`, run: () => this.insert("rows", false) },
        { label: `Insert ${noun} below`, run: () => this.insert("rows", true) },
        { label: `Move ${noun} up`, keys: "Alt ↑", run: () => this.move("rows", -1) },
        { label: `Move ${noun} down`, keys: "Alt ↓", run: () => this.move("rows", 1) },
        { label: "Fill down", keys: "Ctrl D", run: () => this.fillDown() },
        { label: `Delete ${noun}`, run: () => this.remove("rows") },
      ],
    ];
  }

  columnChoices(): Choice[][] {
    const noun = this.#lines("columns").count > 1 ? "columns" : "column";
    return [
      [
        { label: `Insert ${noun} on the left`, run: () => this.insert("columns", false) },
        { label: `Insert ${noun} on the right`, run: () => this.insert("columns", true) },
        { label: `Move ${noun} left`, keys: "Alt ←", run: () => this.move("columns", -1) },
        { label: `Move ${noun} right`, keys: "Alt →", run: () => this.move("columns", 1) },
        { label: `Delete ${noun}`, run: () => this.remove("columns") },
      ],
      [
        { label: "This column gives an answer", run: () => this.#markColumn("then ") },
        { label: "This column gives the route", run: () => this.#markColumn("then ", "tags") },
        { label: "This column is a condition", run: () => this.#markColumn("") },
        { label: "This column is for notes", run: () => this.#markColumn("# ") },
      ],
    ];
  }
}
