// CodeMirror, set up for one file.

import { autocompletion, closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, type Text } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { extensionOf } from "../../api/files";
import type { Finding } from "../../api/types";
import { inHerWords } from "../../ui/wording";
import { rego } from "./rego";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent-text)" },
  { tag: [tags.string, tags.regexp], color: "var(--good)" },
  { tag: [tags.number, tags.atom, tags.bool, tags.null], color: "var(--warning)" },
  { tag: tags.typeName, color: "var(--formula)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const panel = { background: "var(--surface)", color: "var(--text)", border: "1px solid var(--line)" };
const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--fixed)", fontSize: "13px", lineHeight: "1.7" },
  ".cm-gutters": { background: "var(--background)", color: "var(--muted)", borderRight: "1px solid var(--line)" },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--text) 4%, transparent)" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-selectionLayer .cm-selectionBackground": { background: "var(--selected) !important" },
  // CodeMirror's own marks are pictures in addresses, which the page's policy does not allow.
  ".cm-lintRange.cm-lintRange": {
    background: "none",
    textDecoration: "underline wavy var(--error)",
    textDecorationSkipInk: "none",
  },
  ".cm-lint-marker.cm-lint-marker": {
    content: "normal",
    margin: "3px 1px",
    width: "9px",
    height: "9px",
    borderRadius: "50%",
    background: "var(--error)",
  },
  ".cm-tooltip": panel,
  ".cm-panels": panel,
  ".cm-button, .cm-textfield": panel,
});

function languageOf(file: string): Extension {
  const extension = extensionOf(file);
  if (extension === ".rego") return rego;
  return /^\.ya?ml$/.test(extension) ? [] : javascript({ typescript: extension.endsWith("ts") });
}

export function stateFor(
  file: string,
  text: string,
  isReadOnly: boolean,
  onChange: (text: string) => void,
): EditorState {
  // A file keeps the line endings that it has.
  const ending = text.includes("\r\n") ? "\r\n" : "\n";
  return EditorState.create({
    doc: text,
    extensions: [
      [lineNumbers(), lintGutter(), highlightActiveLine(), drawSelection(), history(), theme],
      [
        languageOf(file),
        syntaxHighlighting(colours),
        indentOnInput(),
        bracketMatching(),
        closeBrackets(),
        autocompletion(),
      ],
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      EditorState.readOnly.of(isReadOnly),
      EditorView.contentAttributes.of({ "aria-label": `Code of ${file}`, tabindex: "0" }),
      EditorView.updateListener.of(
        ({ docChanged, state }) => docChanged && onChange(state.doc.sliceString(0, undefined, ending)),
      ),
    ],
  });
}

/** From a finding's line and column to the end of the word there. */
export function spanOf(doc: Text, { place }: Finding): { from: number; to: number } {
  const line = doc.line(Math.min(Math.max(place.line ?? 1, 1), doc.lines));
  const before = [...line.text].slice(0, (place.column ?? 1) - 1).join("");
  const word = line.text.slice(before.length).match(place.column ? /^(\w+|.?)/ : /^.*/)?.[0] ?? "";
  return { from: line.from + before.length, to: line.from + before.length + word.length };
}

export function diagnosticsOf(doc: Text, findings: Finding[]): Diagnostic[] {
  return findings.map((finding) => ({
    ...spanOf(doc, finding),
    severity: finding.level,
    message: inHerWords(finding.message),
  }));
}
