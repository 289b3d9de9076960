// Builds the studio into `prebuilt/`. With `--check` it only fails if what is there is not what the source builds.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { repository } from "./processes.mjs";

const studio = join(repository, "studio");
const prebuilt = join(studio, "prebuilt");
const read = (...path) => readFileSync(join(...path), "utf8");

/** An import from `example:` gives a file of the repository in base64, whatever kind of file that is. */
const examples = {
  name: "examples",
  setup(bundler) {
    bundler.onResolve({ filter: /^example:/ }, ({ path }) => ({ path: path.slice(8), namespace: "example" }));
    bundler.onLoad({ filter: /./, namespace: "example" }, ({ path }) => ({
      contents: readFileSync(join(repository, path)),
      loader: "base64",
    }));
  },
};

const { outputFiles, metafile } = await build({
  absWorkingDir: studio,
  entryPoints: { studio: "src/main.tsx", style: "src/styles/index.css", icon: "src/icon.svg" },
  entryNames: "[name]-[hash]",
  chunkNames: "[name]-[hash]",
  loader: { ".svg": "copy", ".woff2": "file" },
  assetNames: "[name]-[hash]",
  outdir: "prebuilt/files",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2023",
  minify: true,
  legalComments: "none",
  define: { "process.env.NODE_ENV": '"production"' },
  plugins: [examples],
  metafile: true,
  write: false,
});

const files = new Map(outputFiles.map((file) => [basename(file.path), file.contents]));
const named = (_, name) => [...files.keys()].find((own) => own.startsWith(`${name}-`));
// The page names what its script imports, so that the browser asks for all of it at once.
const { imports } = Object.values(metafile.outputs).find((output) => output.entryPoint === "src/main.tsx");
const needed = imports.filter(({ kind }) => kind === "import-statement").map(({ path }) => basename(path));
const preloads = needed.map((name) => `<link rel="modulepreload" href="${name}" />`).join("\n    ");
files.set(
  "index.html",
  read(studio, "src/index.html")
    .replace("{preloads}", preloads)
    .replace(/\{(\w+)\}/g, named),
);

const listed = [...files.keys()].sort().map((name) => `    ("${name}", include_bytes!("files/${name}")),\n`);
const library = `//! The built files of the studio. \`make studio-files\` writes them, and this list.

/// Each file's name and content.
#[rustfmt::skip]
pub static FILES: &[(&str, &[u8])] = &[
${listed.join("")}];
`;

const folders = Object.keys(metafile.inputs).map((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]);
const notices = [...new Set(folders.filter(Boolean))].sort().map((folder) => {
  const { name, version } = JSON.parse(read(studio, folder, "package.json"));
  const licence = readdirSync(join(studio, folder)).find((own) => /^licen[cs]e/i.test(own));
  return `## ${name} ${version}\n\n\`\`\`text\n${read(studio, folder, licence).trim()}\n\`\`\`\n`;
});

const wanted = new Map([
  ...[...files].map(([name, text]) => [`files/${name}`, text]),
  ["lib.rs", library],
  [
    "NOTICES.md",
    `# Notices\n\nThe studio's built files have code and a font from these packages.\n\n${notices.join("\n")}`,
  ],
]);
const isCurrent = ([name, text]) =>
  existsSync(join(prebuilt, name)) && readFileSync(join(prebuilt, name)).equals(Buffer.from(text));

if ([...wanted].every(isCurrent) && readdirSync(join(prebuilt, "files")).length === files.size) {
  console.log("the studio's built files are current");
} else if (process.argv.includes("--check")) {
  console.error("the studio's built files are older than their sources: run 'make studio-files'");
  process.exitCode = 1;
} else {
  rmSync(join(prebuilt, "files"), { recursive: true, force: true });
  mkdirSync(join(prebuilt, "files"));
  for (const [name, text] of wanted) writeFileSync(join(prebuilt, name), text);
}
