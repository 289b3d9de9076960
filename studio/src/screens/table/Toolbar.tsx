import { Download, Redo2, Undo2, Upload } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { download, mainOf, TABLES } from "../../api/files";
import type { Cells } from "../../draft/sheets";
import type { State, Workspace } from "../../draft/workspace";
import { FileButton } from "../../ui/FileButton";
import { MenuButton } from "../../ui/Menu";
import { Busy, ProblemNotice } from "../../ui/Notice";
import { useAction } from "../../ui/useLoad";
import { brought, withMainOf } from "../home/bring";
import type { Commands } from "./commands";
import { found, type Spot } from "./selection";

export function FileButtons({ workspace, children }: { workspace: Workspace; children?: ReactNode }): ReactNode {
  const [{ place }, action] = [workspace, useAction()];
  const upload = (file: File): void =>
    action.run(async () => {
      const other = await brought(place, [file]);
      workspace.replace(withMainOf(place, workspace.state.get().draft.bundle, other));
    });
  const save = (): void =>
    action.run(async () => {
      const bundle = await workspace.settle();
      download(mainOf(bundle), bundle.files[mainOf(bundle)] ?? "");
    });
  return (
    <>
      <div className="toolbar">
        {children}
        {action.isBusy && <Busy>One moment…</Busy>}
        {place.may("edit") && (
          <FileButton className="quiet" accept={TABLES} onChoose={upload}>
            <Upload aria-hidden />
            Upload
          </FileButton>
        )}
        <button type="button" className="quiet" onClick={save}>
          <Download aria-hidden />
          Download
        </button>
      </div>
      <div className="banners">
        <ProblemNotice problem={action.problem} />
      </div>
    </>
  );
}

interface Props {
  workspace: Workspace;
  state: State;
  commands: Commands;
  cells: Cells;
  active: Spot;
  onFound(spot: Spot): void;
  onTravel(way: "past" | "future"): void;
  /** Gives the focus back to the grid. */
  onDone(): void;
}

export function Toolbar({ workspace, state, commands, cells, active, onFound, onTravel, onDone }: Props): ReactNode {
  const [search, [isLacking, setIsLacking]] = [useRef<HTMLInputElement>(null), useState(false)];
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
      const isInText = (event.target as Element).closest("input, textarea, dialog");
      // The browser's own search would see only the rows that are drawn.
      if (key === "f") search.current?.select();
      else if ((key === "z" || key === "y") && !isInText) onTravel(key === "y" || event.shiftKey ? "future" : "past");
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  const inGrid = (groups: ReturnType<Commands["rowChoices"]>): typeof groups =>
    groups.map((group) =>
      group.map((choice) => ({
        ...choice,
        run() {
          choice.run();
          onDone();
        },
      })),
    );
  return (
    <FileButtons workspace={workspace}>
      {workspace.place.may("edit") && (
        <>
          <button
            type="button"
            className="quiet icon"
            aria-label="Undo"
            title="Undo (Ctrl Z)"
            disabled={!state.past.length}
            onClick={() => onTravel("past")}
          >
            <Undo2 aria-hidden />
          </button>
          <button
            type="button"
            className="quiet icon"
            aria-label="Redo"
            title="Redo (Ctrl Y)"
            disabled={!state.future.length}
            onClick={() => onTravel("future")}
          >
            <Redo2 aria-hidden />
          </button>
          <MenuButton groups={() => inGrid(commands.rowChoices())}>Rows</MenuButton>
          <MenuButton groups={() => inGrid(commands.columnChoices())}>Columns</MenuButton>
        </>
      )}
      <span className="grow" />
      <span className="muted" role="status">
        {isLacking && "Not on this sheet"}
      </span>
      <input
        ref={search}
        type="search"
        aria-label="Find on this sheet"
        placeholder="Find on this sheet"
        onChange={() => setIsLacking(false)}
        onKeyDown={({ key, currentTarget: { value } }) => {
          if (key === "Escape") onDone();
          if (key !== "Enter" || !value) return;
          const spot = found(cells, active, value);
          setIsLacking(!spot);
          if (spot) onFound(spot);
        }}
      />
    </FileButtons>
  );
}
