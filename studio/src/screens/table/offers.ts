// What is offered while she types in a cell.

import type { Fact } from "../../api/types";
import type { Sheet } from "../../draft/sheets";
import { valueInWords } from "../../ui/wording";
import { type Spot, textAt } from "./selection";

export interface Offer {
  label: string;
  about?: string;
  /** The whole cell, if she takes it. */
  text: string;
}

const MOST_OFFERS = 8;
const HEADINGS: [string, string][] = [
  ["then tags", "the route that a case takes"],
  ["then ", "an answer, such as a fee"],
  ["# Notes", "for your own notes"],
];

/** Text that would be read as a number, a list or a comparison needs quotes. */
function asCell(value: unknown): string {
  const text = value === null ? "null" : valueInWords(value);
  return typeof value !== "string" || /^\p{L}[\p{L}\d _]*$/u.test(text) ? text : JSON.stringify(text);
}

function valuesFor(sheet: Sheet, { column }: Spot, fields: Fact[]): [string, string?][] {
  const top = sheet.headings ?? 0;
  if (sheet.roles[column] === "tags") {
    const used = sheet.cells
      .slice(top)
      .flatMap((line) => (line[column]?.startsWith("=") ? [] : (line[column]?.split(",") ?? [])));
    return [...new Set(used.map((tag) => tag.trim()).filter(Boolean))].map((tag) => [tag]);
  }
  if (sheet.roles[column] !== "test") return [];
  const heading = textAt(sheet.cells, { row: top - 1, column });
  const field = fields.find((own) => own.headings.includes(heading) || own.path.join(".") === heading);
  const values =
    field?.kind === "boolean" ? [true, false] : field?.choices.length ? field.choices : (field?.named ?? []);
  return [...values.map((value): [string] => [asCell(value)]), ["-", "any value"]];
}

export function offersFor(sheet: Sheet, spot: Spot, typed: string, fields: Fact[]): Offer[] {
  const names = fields.map((own): [string, string?] => [own.path.join("."), own.title ?? undefined]);
  const isFormula = typed.startsWith("=");
  const isHeading = !isFormula && spot.row + 1 === (sheet.headings ?? 1);
  // Only the last name of a formula, or the last item of a list, is completed.
  const part =
    (isFormula ? typed.match(/[\p{L}\d_.]*$/u) : isHeading ? [typed] : typed.match(/[^,( ][^,(]*$|$/))?.[0] ?? "";
  const isInTable = sheet.headings && spot.row >= sheet.headings;
  const known = isFormula
    ? part
      ? names
      : []
    : isHeading
      ? [...names, ...HEADINGS]
      : isInTable
        ? valuesFor(sheet, spot, fields)
        : [];
  const fitting = known.filter(([label]) => label !== part && label.toLowerCase().includes(part.toLowerCase()));
  const lead = typed.slice(0, typed.length - part.length);
  return fitting.slice(0, MOST_OFFERS).map(([label, about]) => ({ label, about, text: lead + label }));
}
