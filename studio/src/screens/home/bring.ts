// Files from her computer, as a rule.

import { call } from "../../api/client";
import { extensionOf, formOf, isTestFile, mainOf, readChosen, stemOf, withFile } from "../../api/files";
import { Problem } from "../../api/problem";
import type { Bundle, Files } from "../../api/types";
import type { Place } from "../../places/place";

const RULES = /\.(xlsx|csv|tsv|m?js|ts|rego)$/i;

/** A table's file is opened once here, so that a damaged one is refused before it replaces anything. */
export async function brought(place: Place, chosen: File[]): Promise<Bundle> {
  const [main, second] = chosen.map((file) => file.name).filter((name) => RULES.test(name) && !isTestFile(name));
  if (main === undefined || second !== undefined) {
    const advice = "Choose one `.xlsx` or `.csv` file. Save a spreadsheet of another kind as an Excel workbook first.";
    throw new Problem({
      kind: "input",
      message: `${second ? "Those are several rules." : "That kind of file cannot be read."} ${advice}`,
    });
  }
  const files: Files = {};
  for (const file of chosen) files[file.name] = await readChosen(file, place.me.largest_table);
  const scope_schema = Object.keys(files).filter((name) => name.endsWith(".schema.json"));
  const bundle = { files, paths: [main], options: scope_schema.length ? { scope_schema } : {} };
  if (formOf(main) === "table") await call("post", "/v1/author/sheets", { body: bundle });
  return bundle;
}

/** The same rule under another name. Its tests are found by that name, so they get it too. */
export function renamed(bundle: Bundle, stem: string): Bundle {
  const main = mainOf(bundle);
  const isOwn = (name: string): boolean => name === main || (isTestFile(name) && name.startsWith(`${stemOf(main)}.`));
  const nameOf = (name: string): string => (isOwn(name) ? stem + name.slice(stemOf(main).length) : name);
  const files = Object.fromEntries(Object.entries(bundle.files).map(([name, content]) => [nameOf(name), content]));
  return { ...bundle, files, paths: [nameOf(main)] };
}

/** A rule with its main file replaced by one that she brought. Its tests and its schema stay. */
export function withMainOf(place: Place, rule: Bundle, other: Bundle): Bundle {
  const [old, kind] = [mainOf(rule), extensionOf(mainOf(other))];
  const isSameKind = extensionOf(old) === kind;
  if (!isSameKind && (place.isFolder || formOf(old) !== formOf(mainOf(other)))) {
    const message = `This rule is a \`${extensionOf(old)}\` file, and yours is a \`${kind}\` file. Bring it as a new rule with a name of its own.`;
    throw new Problem({ kind: "input", message });
  }
  const name = isSameKind ? old : old.replace(/\.[^.]+$/, kind);
  const files = withFile(withFile(rule.files, old, undefined), name, other.files[mainOf(other)]);
  return { ...rule, files, paths: [name, ...rule.paths.slice(1)] };
}
