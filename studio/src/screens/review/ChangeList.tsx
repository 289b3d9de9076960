// The cells and lines that differ, each with what it was.

import type { ReactNode } from "react";
import { isTestFile } from "../../api/files";
import { lettersOf } from "../../draft/sheets";
import { Badge } from "../../ui/Notice";
import { useSome } from "../../ui/useSome";
import { type Changes, changedColumns, type Difference, type FileChange, type SheetChange } from "./changes";
import { FlowChangeList } from "./FlowChangeList";

function ChangedRow({ row, columns }: { row: Difference<readonly string[]>; columns: number[] }): ReactNode {
  const { old, now } = row;
  const changed = changedColumns(row);
  return (
    <tr>
      <th scope="row">
        {(now ?? old)?.number} {!old && <Badge tone="good">new</Badge>}
        {!now && <Badge tone="error">deleted</Badge>}
        {row.isMoved && <Badge tone="info">moved from {old?.number}</Badge>}
      </th>
      {columns.map((column) => {
        const [before, after] = [old?.content[column], now?.content[column]];
        return (
          <td key={column}>
            {changed.includes(column) ? (
              <>
                {before && <del>{before}</del>} {after && <ins>{after}</ins>}
              </>
            ) : (
              after
            )}
          </td>
        );
      })}
    </tr>
  );
}

/** In a wide table, the cell that has changed could otherwise be out of sight. */
function showFirstChange(scroller: HTMLElement | null): void {
  const cell = scroller?.querySelector("ins, del")?.closest("td");
  if (scroller && cell) scroller.scrollLeft = cell.offsetLeft + cell.offsetWidth - scroller.clientWidth;
}

function SheetRows({ change, isFirst }: { change: SheetChange; isFirst: boolean }): ReactNode {
  const { name, note, headings, rows } = change;
  // A first version is shown as it is, with nothing marked as new.
  const plain = isFirst && rows.filter(({ now }) => now?.content !== headings).map(({ now }) => ({ old: now, now }));
  const [shown, more] = useSome<Difference<readonly string[]>>(plain || rows);
  const width = Math.max(0, ...shown.flatMap(({ old, now }) => [old?.content.length ?? 0, now?.content.length ?? 0]));
  const columns = [...Array(width).keys()];
  return (
    <div className="stack tight">
      {name && (
        <h3>
          {name} {note && !isFirst && <Badge tone="info">{note} sheet</Badge>}
        </h3>
      )}
      {rows.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: A wide table scrolls, which the keyboard must be able to do.
        <div ref={showFirstChange} className="wide-table" tabIndex={0}>
          <table className="cells">
            <thead>
              <tr>
                <th scope="col">Row</th>
                {columns.map((column) => (
                  <th key={column} scope="col">
                    {headings?.[column] || lettersOf(column)}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map((row) => (
                <ChangedRow key={`${row.old?.number}:${row.now?.number}`} row={row} columns={columns} />
              ))}
            </tbody>
          </table>
        </div>
      )}
      {more}
    </div>
  );
}

function FileLines({ change: { name, lines }, isFolded }: { change: FileChange; isFolded: boolean }): ReactNode {
  const [shown, more] = useSome(lines ?? []);
  const isTests = isTestFile(name);
  return (
    <details open={!isFolded && !isTests}>
      <summary>{isTests ? `The tests (${name})` : name}</summary>
      {lines ? (
        <div className="lines">
          {shown.flatMap(({ old, now }) => [
            old && (
              <del key={`-${old.number}`}>
                <span>{old.number} −</span>
                {old.content}
              </del>
            ),
            now && (
              <ins key={`+${now.number}`}>
                <span>{now.number} +</span>
                {now.content}
              </ins>
            ),
          ])}
        </div>
      ) : (
        <p className="muted">This file has changed. It is no text, so its changes cannot be shown.</p>
      )}
      {more}
    </details>
  );
}

export function ChangeList({ changes: { sheets, flow, files, isFirst } }: { changes: Changes }): ReactNode {
  const [shown, more] = useSome(files);
  if (!flow && sheets.length + files.length === 0) return <p className="muted">No cell and no line differs.</p>;
  return (
    <div className="stack">
      {flow && <FlowChangeList changes={flow} isFirst={isFirst} />}
      {sheets.map((change) => (
        <SheetRows key={change.name} change={change} isFirst={isFirst} />
      ))}
      {shown.map((change) => (
        <FileLines key={change.name} change={change} isFolded={sheets.length > 0 || !!flow} />
      ))}
      {more}
    </div>
  );
}
