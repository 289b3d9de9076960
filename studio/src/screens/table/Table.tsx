import { Plus } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { call } from "../../api/client";
import { asDraft } from "../../api/files";
import type { Edit, Finding } from "../../api/types";
import { filledRows, lettersOf, type Sheet, sheetOf } from "../../draft/sheets";
import { isCurrent } from "../../draft/workspace";
import { linkTo } from "../../shell/route";
import type { ScreenProps } from "../../shell/screen";
import { remember, remembered, useStore } from "../../store";
import { Findings, TABLE_IS_SOUND } from "../../ui/Findings";
import { Busy, Empty, Notice, ProblemNotice } from "../../ui/Notice";
import { TestSummary } from "../../ui/TestSummary";
import { useLoad } from "../../ui/useLoad";
import { Words } from "../../ui/Words";
import { explain } from "../../ui/wording";
import { Commands, hasToWait } from "./commands";
import { FormulaBar } from "./FormulaBar";
import { Grid } from "./Grid";
import { Guide } from "./Guide";
import { canClose, spotOf } from "./marks";
import { SheetTabs } from "./SheetTabs";
import { at, type Selection, type Spot, textAt } from "./selection";
import { FileButtons, Toolbar } from "./Toolbar";

/** Where she is in a workbook, with any text that she has typed there and not yet entered. */
interface Position {
  sheet: string;
  selection: Selection;
  typed?: string;
}

const NO_FINDINGS: Finding[] = [];
const PAUSE_BEFORE_FIELDS = 500;

function firstCell(sheet: Sheet): Position {
  return { sheet: sheet.name, selection: at({ row: sheet.headings ?? 0, column: 0 }) };
}

function placeOfEdit(edit: Edit, now: Spot): Spot {
  if ("write" in edit) return { row: edit.write.row - 1, column: edit.write.column };
  const { lines, at: line = 1 } = Object.values(edit)[0] as { sheet: string; lines?: string; at?: number };
  return lines === "rows" ? { ...now, row: line - 1 } : lines ? { ...now, column: line } : now;
}

function Editor({
  workspace,
  state,
  tests,
  route,
  sheets,
  first,
}: ScreenProps & { sheets: readonly Sheet[]; first: Sheet }): ReactNode {
  const { place, id } = workspace;
  const [grid, key, isReadOnly] = [useRef<HTMLDivElement>(null), `position.${place.owner}${id}`, !place.may("edit")];
  const [position, setPosition] = useState<Position>(() => {
    if (route.row)
      return {
        sheet: route.sheet ?? "",
        selection: { ...at({ row: Number(route.row) - 1 || 0, column: 0 }), whole: "rows" },
      };
    return (JSON.parse(remembered("sessionStorage", key) ?? "null") as Position | null) ?? firstCell(first);
  });
  const sheet = sheets.find((own) => own.name === position.sheet) ?? first;
  const { selection } = sheet.name === position.sheet ? position : firstCell(sheet);
  const { active } = selection;
  useEffect(() => remember("sessionStorage", key, JSON.stringify(position)), [key, position]);
  // A link to a row has done its job, and a reload is to bring her back to where she has got to.
  useEffect(() => history.replaceState(null, "", linkTo({ id })), [id]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: Each sheet has a grid of its own, which needs the focus.
  useEffect(() => void (position.typed === undefined && grid.current?.focus({ preventScroll: true })), [sheet.name]);

  const findings = state.findings ?? NO_FINDINGS;
  // biome-ignore lint/correctness/useExhaustiveDependencies: The notice goes when she moves on.
  useEffect(() => hasToWait.set(false), [position]);
  const headings = JSON.stringify(sheets.map((own) => own.headings && own.cells[own.headings - 1]));
  const fields = useLoad(
    isReadOnly
      ? undefined
      : async (signal) =>
          (await call("post", "/v1/author/fields", { body: asDraft(await workspace.settle()), signal })).fields,
    [headings],
    PAUSE_BEFORE_FIELDS,
  );

  const focus = (): void => grid.current?.focus({ preventScroll: true });
  const select = (next: Selection): void => setPosition({ sheet: sheet.name, selection: next });
  const show = (name: string, spot: Spot): void => {
    setPosition({ sheet: name, selection: at(spot) });
    focus();
  };
  const commands = new Commands(workspace, sheet, selection, select);
  // It is written at once, as a reload leaves no time for the database.
  const onTyping = (typed: string | undefined): void => {
    remember("sessionStorage", key, JSON.stringify({ sheet: sheet.name, selection, typed }));
    if (position.typed !== undefined) setPosition((old) => ({ ...old, typed: undefined }));
  };
  const travel = (way: "past" | "future"): void => {
    const edit = workspace.travel(way);
    if (edit) show(sheetOf(edit), placeOfEdit(edit, active));
  };
  const closeGap = (gap: Finding): void => {
    const own = sheets.find(({ name }) => name === (gap.place.sheet ?? "")) ?? sheet;
    const [row, cells] = [filledRows(own.cells), [own.roles.map((_, column) => gap.closing_row?.[column] ?? "")]];
    workspace.edit({ write: { sheet: own.name, row: row + 1, column: 0, cells } });
    show(own.name, { row, column: own.roles.findIndex((role) => role === "tags" || role === "output") });
  };
  const closeButton = (gap: Finding): ReactNode =>
    canClose(gap) &&
    !isReadOnly && (
      <button type="button" disabled={!isCurrent(state)} onClick={() => closeGap(gap)}>
        <Plus aria-hidden />
        Add the row
      </button>
    );

  const [name, text] = [lettersOf(active.column) + (active.row + 1), textAt(sheet.cells, active)];
  const isWaiting = useStore(hasToWait);
  const isStuck = state.problem && !state.problem.mayPass;
  const takeBack = state.draft.pending.length > 0 && (
    <button type="button" onClick={() => workspace.dropLastEdit()}>
      Take back my last change
    </button>
  );
  return (
    <div className="workbench">
      <div className="editing">
        <Toolbar
          workspace={workspace}
          state={state}
          commands={commands}
          cells={sheet.cells}
          active={active}
          onFound={(spot) => select(at(spot))}
          onTravel={travel}
          onDone={focus}
        />
        <div className="banners">
          {isStuck && state.problem && (
            <Notice tone="error" action={takeBack}>
              <Words>{explain(state.problem)}</Words>
            </Notice>
          )}
          {isWaiting && (
            <Notice tone="info">
              That formula is still being brought up to date with your last change. Try again in a moment.
            </Notice>
          )}
          {findings.some((own) => own.code === "no-table") && (
            <Notice tone="info">
              <strong>Say which columns give the answer.</strong> Click a cell in such a column, open Columns, and
              choose “This column gives an answer”. The other columns are then its conditions.
            </Notice>
          )}
        </div>
        <FormulaBar
          key={`${sheet.name}!${name}=${text}`}
          name={name}
          text={text}
          isReadOnly={isReadOnly || commands.isOutdated(text)}
          onTyping={onTyping}
          onChange={(typed) => commands.type(active, typed)}
          onDone={focus}
        />
        <Grid
          key={sheet.name}
          grid={grid}
          sheet={sheet}
          findings={findings}
          fields={fields.value ?? []}
          selection={selection}
          commands={commands}
          isReadOnly={isReadOnly}
          unfinished={position.typed}
          select={select}
          onTyping={onTyping}
          onCloseGap={(gap) => isCurrent(state) && closeGap(gap)}
        />
        {sheet.name && (
          <SheetTabs
            workspace={workspace}
            sheets={sheets}
            shown={sheet}
            findings={findings}
            onShow={(other) =>
              setPosition(
                firstCell(sheets.find((own) => own.name === other) ?? { ...sheet, name: other, headings: null }),
              )
            }
          />
        )}
      </div>
      <aside className="side" aria-label="Checks">
        <section className="stack" aria-busy={!isCurrent(state) && !state.problem}>
          <div className="row">
            <h2 className="grow">Checks</h2>
            {!isCurrent(state) &&
              (state.problem ? <span className="muted">Not checked yet</span> : <Busy>Checking…</Busy>)}
          </div>
          {state.findings && !state.problem && (
            <Findings
              findings={findings}
              allIsWell={TABLE_IS_SOUND}
              actionFor={closeButton}
              onShow={(finding) =>
                show(
                  finding.place.sheet ?? "",
                  finding.place.row
                    ? spotOf(finding)
                    : {
                        row: filledRows(sheets.find((own) => own.name === finding.place.sheet)?.cells ?? []),
                        column: 0,
                      },
                )
              }
            />
          )}
        </section>
        <TestSummary workspace={workspace} state={state} tests={tests} />
        <Guide />
      </aside>
    </div>
  );
}

export default function Table(props: ScreenProps): ReactNode {
  const { grid, problem } = props.state;
  const first = grid?.shown.find((own) => !own.hidden) ?? grid?.shown[0];
  if (grid && first) return <Editor {...props} sheets={grid.shown} first={first} />;
  if (!problem) return <Busy>Opening the table…</Busy>;
  return (
    <Empty title="This table cannot be opened">
      <ProblemNotice problem={problem} />
      {!problem.mayPass && <FileButtons workspace={props.workspace} />}
    </Empty>
  );
}
