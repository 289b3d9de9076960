import { setDiagnostics } from "@codemirror/lint";
import type { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { isTestFile, mainOf } from "../../api/files";
import type { Finding } from "../../api/types";
import { isCurrent } from "../../draft/workspace";
import type { ScreenProps } from "../../shell/screen";
import { CODE_IS_SOUND, Findings } from "../../ui/Findings";
import { Busy, ProblemNotice } from "../../ui/Notice";
import { TestSummary } from "../../ui/TestSummary";
import { diagnosticsOf, spanOf, stateFor } from "./editor";

export default function Code({ workspace, state, tests }: ScreenProps): ReactNode {
  const { bundle } = state.draft;
  const own = Object.keys(bundle.files).filter(
    (name) => typeof bundle.files[name] === "string" && !name.includes("node_modules/"),
  );
  const rank = (name: string): number =>
    name === mainOf(bundle) ? 0 : name === workspace.id ? 1 : isTestFile(name) ? 3 : 2;
  const names = own.toSorted((left, right) => rank(left) - rank(right));
  const [chosen, choose] = useState<{ file?: string; finding?: Finding }>({});
  const file = names.find((name) => name === chosen.file) ?? names[0] ?? "";
  const text = String(bundle.files[file] ?? "");
  const [holder, view] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null)];
  /** Each file keeps its own undo and cursor while another is shown. */
  const open = useRef(new Map<string, { text: string; state?: EditorState }>());
  const fileOf = ({ place }: Finding): string | undefined =>
    names.find((name) => name === place.file || name.endsWith(`/${place.file}`)) ?? names[0];

  useEffect(() => {
    // In a shadow root CodeMirror adopts its styles, so the page's policy need allow no style element.
    const root = holder.current?.shadowRoot ?? holder.current?.attachShadow({ mode: "open" });
    view.current = new EditorView({ parent: root, root });
    return () => view.current?.destroy();
  }, [holder, view]);

  const shown = useRef<string>(undefined);
  useEffect(() => {
    const [editor, known] = [view.current, open.current.get(file)];
    if (!editor || (shown.current === file && known?.text === text)) return;
    const left = shown.current === undefined ? undefined : open.current.get(shown.current);
    if (left) left.state = editor.state;
    const onChange = (typed: string): void => {
      open.current.set(file, { text: typed });
      workspace.setFile(file, typed);
    };
    editor.setState(
      (known?.text === text && known.state) || stateFor(file, text, !workspace.place.may("edit"), onChange),
    );
    open.current.set(file, { text });
    shown.current = file;
  }, [view, workspace, file, text]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: While she types, the marks move with her text until new findings come.
  useEffect(() => {
    const editor = view.current;
    const here = state.findings?.filter((finding) => finding.place.line && fileOf(finding) === file) ?? [];
    editor?.dispatch(setDiagnostics(editor.state, diagnosticsOf(editor.state.doc, here)));
  }, [file, state.findings]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || !chosen.finding) return;
    editor.dispatch({ selection: { anchor: spanOf(editor.state.doc, chosen.finding).from }, scrollIntoView: true });
    editor.focus();
  }, [view, chosen]);

  return (
    <div className="workbench">
      <div className="editing">
        <div className="sheet-tabs above">
          <nav aria-label="Files">
            {names.map((name) => (
              <button key={name} type="button" aria-current={name === file} onClick={() => choose({ file: name })}>
                {name}
              </button>
            ))}
          </nav>
        </div>
        <div ref={holder} className="code" />
      </div>
      <aside className="side" aria-label="Checks">
        <section className="stack" aria-busy={!isCurrent(state) && !state.problem}>
          <div className="row">
            <h2 className="grow">Checks</h2>
            {!isCurrent(state) && !state.problem && <Busy>Checking…</Busy>}
          </div>
          <ProblemNotice problem={state.problem?.mayPass ? undefined : state.problem} />
          {state.findings && !state.problem && (
            <Findings
              findings={state.findings}
              allIsWell={CODE_IS_SOUND}
              onShow={(finding) => choose({ file: fileOf(finding), finding })}
            />
          )}
        </section>
        <TestSummary workspace={workspace} state={state} tests={tests} />
      </aside>
    </div>
  );
}
