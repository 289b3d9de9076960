// biome-ignore-all lint/a11y/useSemanticElements: Only the rows in sight are drawn, each at its own place, which a table's elements do not allow.

import { Plus } from "lucide-react";
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  type RefObject,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { flushSync } from "react-dom";
import type { Fact, Finding } from "../../api/types";
import { lettersOf, type Sheet } from "../../draft/sheets";
import { levelOf, messageOf } from "../../ui/Findings";
import { Menu, type Point } from "../../ui/Menu";
import { ToneIcon } from "../../ui/Notice";
import { Words } from "../../ui/Words";
import { CellEditor, type Typing } from "./CellEditor";
import type { Commands } from "./commands";
import { bringIntoSight, drawn, layoutOf, leftOf, NUMBERS_WIDTH, ROW_HEIGHT, topOf, useSight } from "./geometry";
import { command, isTyping, type Step, selectionAfter } from "./keys";
import { idOf, Letters, Row } from "./Lines";
import { marksOn } from "./marks";
import { type Drop, press } from "./mouse";
import { offersFor } from "./offers";
import { at, rangeOf, type Selection, stepped, textAt } from "./selection";

const GAPS_IN_PLACE = 3;

interface Props {
  /** The element that has the focus while she is in the grid. */
  grid: RefObject<HTMLDivElement | null>;
  sheet: Sheet;
  findings: Finding[];
  fields: Fact[];
  selection: Selection;
  commands: Commands;
  isReadOnly: boolean;
  /** What she was typing into the active cell when the page was last closed. */
  unfinished?: string;
  select(selection: Selection): void;
  /** It hears of each keystroke in a cell, and with no text of the end of them. */
  onTyping(text: string | undefined): void;
  onCloseGap(gap: Finding): void;
}

function useClipboard(grid: Props["grid"], commands: Commands): void {
  useEffect(() => {
    const handle = (event: ClipboardEvent): void => {
      if (document.activeElement !== grid.current || !event.clipboardData) return;
      event.preventDefault();
      if (event.type !== "paste") event.clipboardData.setData("text/plain", commands.copy(event.type === "cut"));
      else if (event.clipboardData.types.includes("text/plain"))
        commands.paste(event.clipboardData.getData("text/plain"));
    };
    const controller = new AbortController();
    for (const type of ["copy", "cut", "paste"] as const) document.addEventListener(type, handle, controller);
    return () => controller.abort();
  }, [grid, commands]);
}

export function Grid({
  grid,
  sheet,
  findings,
  fields,
  selection,
  commands,
  isReadOnly,
  unfinished,
  select,
  onTyping,
  onCloseGap,
}: Props): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [typing, setTyping] = useState<Typing | undefined>(
    unfinished === undefined ? undefined : { text: unfinished, isFresh: false },
  );
  const [widths, setWidths] = useState<Record<number, number>>({});
  const [drop, showDrop] = useState<Drop>();
  const [menu, setMenu] = useState<Point>();
  const sight = useSight(scroller);
  const layout = useMemo(() => layoutOf(sheet, widths), [sheet, widths]);
  const marks = useMemo(() => marksOn(sheet, findings), [sheet, findings]);
  const struck = useMemo(() => new Set(sheet.struck.map((place) => place.join())), [sheet.struck]);
  const { active, corner } = selection;
  useClipboard(grid, commands);

  const moving = typing ? active : corner;
  // biome-ignore lint/correctness/useExhaustiveDependencies: Only her own moves scroll the grid, and not the server's answers.
  useLayoutEffect(() => {
    if (scroller.current) bringIntoSight(scroller.current, layout, moving);
  }, [moving]);

  // The editor has the focus before the key that opened it takes effect, so that key types into it.
  const begin = (start: Typing): void => flushSync(() => setTyping(isReadOnly ? undefined : start));
  const change = (): void => {
    const text = textAt(sheet.cells, active);
    if (commands.canUse([[text]])) begin({ text, isFresh: false });
  };
  const end = (text: string | undefined, step?: Step): void => {
    if (step) grid.current?.focus({ preventScroll: true });
    setTyping(undefined);
    if (text !== undefined) commands.type(active, text);
    onTyping(undefined);
    if (step) select(at(stepped(active, step, layout)));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== grid.current) return;
    if (isTyping(event) && !(event.key === " " && event.shiftKey)) {
      begin({ text: "", isFresh: true });
      return;
    }
    const next = selectionAfter(event, {
      cells: sheet.cells,
      selection,
      size: layout,
      rowsOnScreen: Math.floor(sight.height / ROW_HEIGHT) - 2,
    });
    if (next) select(next);
    else if (event.key === "Enter" || event.key === "F2") change();
    else if (!command(event, commands)) return;
    event.preventDefault();
  };
  const isInEditor = (event: MouseEvent): boolean => (event.target as Element).closest(".editor") !== null;
  const onMouseDown = (event: MouseEvent): void => {
    if (isInEditor(event) || !scroller.current || event.defaultPrevented) return;
    event.preventDefault();
    grid.current?.focus({ preventScroll: true });
    press(event, { scroller: scroller.current, layout, selection, commands, select, showDrop });
  };
  const onContextMenu = (event: MouseEvent): void => {
    if (isInEditor(event) || isReadOnly) return;
    event.preventDefault();
    const cell = document.getElementById(idOf(active))?.getBoundingClientRect();
    const isByKey = event.target === grid.current && cell;
    setMenu(isByKey ? { x: cell.left, y: cell.bottom } : { x: event.clientX, y: event.clientY });
  };

  const { rows, columns } = drawn(layout, sight, active);
  const view = { sheet, layout, columns, range: rangeOf(selection, layout) };
  const editor = typing && (
    <CellEditor
      name={lettersOf(active.column) + (active.row + 1)}
      start={typing}
      offersFor={(text) => offersFor(sheet, active, text, fields)}
      onType={onTyping}
      onEnd={end}
    />
  );
  const hint = marks.ofCell(active) ?? marks.ofRow(active.row);
  return (
    <div ref={scroller} className="scroller">
      <div
        ref={grid}
        className="grid"
        role="grid"
        tabIndex={0}
        aria-label={sheet.name || "Table"}
        aria-rowcount={layout.rows + 1}
        aria-colcount={layout.columns + 1}
        aria-multiselectable
        aria-readonly={isReadOnly}
        aria-activedescendant={idOf(active)}
        style={{ width: leftOf(layout, layout.columns), height: topOf(layout.rows) }}
        onKeyDown={onKeyDown}
        onMouseDown={onMouseDown}
        onDoubleClick={(event) => isInEditor(event) || change()}
        onContextMenu={onContextMenu}
      >
        <Letters
          {...view}
          repeatsHeadings={sight.top >= topOf((sheet.headings ?? 1) - 1)}
          onResize={(column, width) => setWidths({ ...widths, [column]: width })}
        />
        {rows.map((row) => (
          <Row key={row} {...view} row={row} active={active} marks={marks} struck={struck} editor={editor} />
        ))}
      </div>
      {hint && (
        <p
          id="grid-hint"
          className="hint row top"
          hidden={!!typing}
          style={{ top: topOf(active.row + 1), left: leftOf(layout, active.column) }}
        >
          <ToneIcon tone={levelOf(hint)} />
          <span>
            <Words>{messageOf(hint)}</Words>
          </span>
        </p>
      )}
      <div
        className="gaps"
        style={{ top: topOf(layout.filled + 1), left: NUMBERS_WIDTH, maxWidth: sight.width - NUMBERS_WIDTH }}
      >
        {marks.gaps.slice(0, isReadOnly || active.row > layout.filled ? 0 : GAPS_IN_PLACE).map((gap) => (
          <p key={gap.message} className="row">
            <ToneIcon tone="warning" />
            <span className="grow">
              <Words>{messageOf(gap)}</Words>
            </span>
            <button type="button" onClick={() => onCloseGap(gap)}>
              <Plus aria-hidden />
              Add this row
            </button>
          </p>
        ))}
      </div>
      {drop && (
        <div
          className={`drop ${drop.lines}`}
          style={
            drop.lines === "rows"
              ? { top: topOf(drop.before), width: leftOf(layout, layout.columns) }
              : { left: leftOf(layout, drop.before), height: topOf(layout.rows) }
          }
        />
      )}
      {menu && (
        <Menu
          at={menu}
          groups={[
            ...(selection.whole === "columns" ? [] : commands.rowChoices()),
            ...(selection.whole === "rows" ? [] : commands.columnChoices()),
          ]}
          onClose={() => setMenu(undefined)}
        />
      )}
    </div>
  );
}
