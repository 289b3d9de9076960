// Putting her change on top of someone else's.

import { changedFiles, mainOf, withFile } from "../../api/files";
import type { Bundle, Edit } from "../../api/types";
import { type Changes, changedColumns, STRUCK } from "./changes";

/** Their files, with each that she has changed since `base` in its place. */
export function overTheirs(base: Bundle | undefined, mine: Bundle, theirs: Bundle): Bundle {
  const others = mainOf(theirs) === mainOf(mine) ? theirs.files : withFile(theirs.files, mainOf(theirs), undefined);
  const own = [
    ...changedFiles(base?.files ?? {}, mine.files),
    ...(mainOf(theirs) === mainOf(mine) ? [] : [mainOf(mine)]),
  ];
  return { ...mine, files: own.reduce((files, name) => withFile(files, name, mine.files[name]), others) };
}

/** Their files and their table, with each other file that she has changed. */
export function besideTheirs(base: Bundle | undefined, mine: Bundle, theirs: Bundle): Bundle {
  const own = changedFiles(base?.files ?? {}, mine.files).filter((name) => name !== mainOf(mine));
  return { ...theirs, files: own.reduce((files, name) => withFile(files, name, mine.files[name]), theirs.files) };
}

/** Whether all its rows and columns are where they were, with no line newly drawn through a cell or taken off one. */
function onlyWrites({ sheets }: Changes): boolean {
  const isStruck = (line: readonly string[] = []): boolean => line.some((text) => text.endsWith(STRUCK));
  return sheets.every(
    ({ note, headings, rows }) =>
      !note &&
      rows.every(
        ({ old, now }) =>
          now &&
          old?.number === now.number &&
          now.content !== headings &&
          !isStruck(old.content) &&
          !isStruck(now.content),
      ),
  );
}

/** The edits that make her change in their table. There are none unless each only wrote in rows that the other left alone. */
export function editsOnTheirs(mine: Changes, theirs: Changes): Edit[] | undefined {
  const rowsOf = ({ sheets }: Changes): string[] =>
    sheets.flatMap(({ name, rows }) => rows.map(({ now }) => `${now?.number}!${name}`));
  const taken = new Set(rowsOf(theirs));
  const shareAFile = mine.files.some(({ name }) => theirs.files.some((other) => other.name === name));
  if (shareAFile || !onlyWrites(mine) || !onlyWrites(theirs) || rowsOf(mine).some((row) => taken.has(row)))
    return undefined;
  return mine.sheets.flatMap(({ name: sheet, rows }) =>
    rows.flatMap((row) =>
      changedColumns(row).map((column) => ({
        write: { sheet, row: row.now?.number ?? 0, column, cells: [[row.now?.content[column] ?? ""]] },
      })),
    ),
  );
}
