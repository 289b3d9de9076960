// The rows of a table that decided, with what each of their cells made of the case.

import type { ReactNode } from "react";
import { parseIfJson } from "../api/json";
import type { Schemas } from "../api/types";
import { linkTo } from "../shell/route";
import { valueInWords } from "./wording";

function Reason({ cell: { heading, written, value, against } }: { cell: Schemas["CellAccount"] }): ReactNode {
  const shown = value == null ? "not given" : valueInWords(parseIfJson(value) ?? value);
  const isAnswer = /^then\b/i.test(heading);
  return (
    <li>
      <code>{heading}</code> is <strong>{shown}</strong>
      {written && (
        <>
          , {isAnswer ? "from" : "which fits"} <code>{written}</code>
        </>
      )}
      {against && ` (${valueInWords(parseIfJson(against) ?? against)})`}
    </li>
  );
}

/** With the `id` of the table, each row leads to its place there. */
export function Why({
  id,
  account: { sheet, rows, cells },
}: {
  id?: string;
  account: Schemas["SheetAccount"];
}): ReactNode {
  const where = sheet ? ` of ${sheet}` : "";
  if (rows.length === 0) return <li className="muted">No row{where} fits.</li>;
  return rows.slice(0, 20).map((row) => (
    <li key={row}>
      {id === undefined ? (
        <strong>{`Row ${row}${where}`}</strong>
      ) : (
        <a href={linkTo({ id, screen: "edit", sheet: sheet ?? undefined, row: String(row) })}>{`Row ${row}${where}`}</a>
      )}
      <ul>
        {cells
          .filter((cell) => cell.row === row)
          .map((cell) => (
            <Reason key={cell.heading} cell={cell} />
          ))}
      </ul>
    </li>
  ));
}
