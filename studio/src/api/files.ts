// Files as the API carries them, and as a browser takes and gives them.

import { Problem } from "./problem";
import type { Bundle, Content, Files, Schemas } from "./types";

export type Form = "table" | "code" | "package" | "flow";

export const TABLES = ".xlsx,.csv,.tsv";

export const fileName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const extensionOf = (path: string): string =>
  fileName(path)
    .match(/\.[^.]+$/)?.[0]
    .toLowerCase() ?? "";
export const stemOf = (path: string): string => fileName(path).replace(/\.[^.]+$/, "");
export const isTestFile = (path: string): boolean => /\.test\.(ya?ml|json)$|_test\.rego$/i.test(path);
export const mainOf = (bundle: Bundle): string => bundle.paths[0] ?? "";

export function formOf(path: string): Form {
  const extension = extensionOf(path);
  if (TABLES.split(",").includes(extension)) return "table";
  if (extension === ".json") return "flow";
  return [".wasm", ".gz", ".tgz"].includes(extension) ? "package" : "code";
}

/** A version may leave out which file is the rule, if it has only one besides its tests and its schema. */
export function bundleOf({ files = {}, paths = [], options = {}, palettes, services }: Schemas["Upload"]): Bundle {
  const own = Object.keys(files).filter((name) => !isTestFile(name) && !options.scope_schema?.includes(name));
  return { files, paths: paths.length ? paths : own.length === 1 ? own : ["."], options, palettes, services };
}

/** What the operations on a draft take of it. */
export const asDraft = ({ beside, ...own }: Bundle): Bundle =>
  beside ? { ...own, files: { ...beside.files, ...own.files }, paths: [...own.paths, ...beside.flows] } : own;

export function sameContent(left: Content | undefined, right: Content | undefined): boolean {
  if (typeof left !== "object" || typeof right !== "object") return left === right;
  return left === right || Object.values(left)[0] === Object.values(right)[0];
}

export function changedFiles(old: Files, now: Files): string[] {
  const names = new Set([...Object.keys(old), ...Object.keys(now)]);
  return [...names].filter((name) => !sameContent(old[name], now[name]));
}

/** The files with one of them replaced, or with no content removed. */
export function withFile(files: Files, name: string, content: Content | undefined): Files {
  const { [name]: _, ...others } = files;
  return content === undefined ? others : { ...others, [name]: content };
}

export function within(folder: string, files: Files): Files {
  const moved = (content: Content): Content =>
    typeof content === "object" && "link" in content ? { link: `${folder}/${content.link}` } : content;
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, moved(content)]));
}

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
}

/** The API gives a file as text whenever it is UTF-8, so the same file is always carried in the same way. */
export function contentOf(base64: string): Content {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytesOf(base64));
  } catch {
    return { base64 };
  }
}

export async function readChosen(file: File, largest: number): Promise<Content> {
  if (file.size > largest) {
    const [own, most] = [file.size, largest].map((bytes) => Number((bytes / 2 ** 20).toFixed(1)));
    const message = `\`${file.name}\` is too large: it has ${own} MB, and the most is ${most} MB. Take out what the rule does not need, such as pictures, and try again.`;
    throw new Problem({ kind: "limit", message });
  }
  if (file.size === 0) throw new Problem({ kind: "input", message: `\`${file.name}\` is empty.` });
  const reader = new FileReader();
  await new Promise((loaded, failed) => {
    reader.onload = loaded;
    reader.onerror = () => failed(reader.error);
    reader.readAsDataURL(file);
  });
  return contentOf(String(reader.result).replace(/^[^,]*,/, ""));
}

export function download(name: string, content: Content): void {
  const bytes = typeof content === "string" ? content : "base64" in content ? bytesOf(content.base64) : "";
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: fileName(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const isFlow = (bundle: Bundle): boolean => formOf(mainOf(bundle)) === "flow";
