import { type ReactNode, useState } from "react";
import { isFlow, mainOf, stemOf } from "../../api/files";
import { Problem } from "../../api/problem";
import type { Bundle } from "../../api/types";
import { keptDraft } from "../../draft/keeping";
import { openWorkspace, startNew } from "../../draft/open";
import type { Item, Place } from "../../places/place";
import { go } from "../../shell/route";
import { Dialog } from "../../ui/Dialog";
import { renamed, withMainOf } from "./bring";
import { TEMPLATES } from "./templates";

export type Start = { from: keyof typeof TEMPLATES } | { brought: Bundle };

interface Props {
  place: Place;
  start: Start;
  /** The rules that a file which she brought could be a new version of. */
  rules: Item[];
  onClose(): void;
}

/** A name as programs can call it, from whatever she typed. */
function callable(name: string): string {
  const plain = name.normalize("NFKD").replace(/\p{M}/gu, "");
  return plain
    .replace(/[^A-Za-z0-9_]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 64);
}

/** Its file is `NAME.flow.json`, so that its tests are not taken for those of a rule with the same name. On a host, it gets its id when it is stored. */
function namedFlow(place: Place, bundle: Bundle, name: string): Bundle {
  const flow = JSON.parse(String(bundle.files[mainOf(bundle)])) as object;
  const text = `${JSON.stringify({ ...(place.isFolder && { id: name }), ...flow }, null, 2)}\n`;
  return { ...bundle, files: { [`${name}.flow.json`]: text }, paths: [`${name}.flow.json`] };
}

async function create(place: Place, bundle: Bundle, name: string): Promise<string> {
  if (!callable(name)) throw new Problem({ kind: "input", message: "A name needs a letter from A to Z, or a digit." });
  const own = isFlow(bundle) ? namedFlow(place, bundle, callable(name)) : renamed(bundle, callable(name));
  const id = place.idFor(mainOf(own));
  if ((await keptDraft(place.owner, id)) ?? (await place.current(id))) {
    throw new Problem({
      kind: "conflict",
      message: `There is already something called \`${place.titleOf(id)}\`. Choose another name.`,
    });
  }
  await startNew(place, id, own);
  return id;
}

async function replace(place: Place, bundle: Bundle, id: string): Promise<string> {
  const workspace = await openWorkspace(place, id);
  workspace?.replace(withMainOf(place, workspace.state.get().draft.bundle, bundle));
  return id;
}

export default function NewRule({ place, start, rules, onClose }: Props): ReactNode {
  const templates = "from" in start ? TEMPLATES[start.from] : [];
  const file = "brought" in start ? mainOf(start.brought) : undefined;
  const stem = file && stemOf(file);
  const [template, setTemplate] = useState(templates[0]);
  const [typed, setTyped] = useState<string>();
  const [target, setTarget] = useState(rules.find(({ id }) => file && id === place.idFor(file))?.id ?? "");
  const name = typed ?? stem ?? template?.name ?? "";
  const run = async (): Promise<void> => {
    const bundle = "brought" in start ? start.brought : await template?.make();
    if (bundle) go({ id: await (target ? replace(place, bundle, target) : create(place, bundle, name)) });
  };
  return (
    <Dialog
      title={file ? `Bring ${file}` : templates === TEMPLATES.flows ? "A new flow" : "A new rule"}
      confirm={{ label: target ? "Open as my draft" : "Create", run }}
      onClose={onClose}
    >
      {templates.length > 1 && (
        <fieldset className="choices">
          <legend>Start with</legend>
          {templates.map((own) => (
            <label key={own.title}>
              <input type="radio" name="template" checked={own === template} onChange={() => setTemplate(own)} />
              <strong>{own.title}</strong>
              <span className="muted">{own.about}</span>
            </label>
          ))}
        </fieldset>
      )}
      {stem && rules.length > 0 && (
        <label className="field">
          What is it?
          <select value={target} onChange={(event) => setTarget(event.target.value)}>
            <option value="">A new rule</option>
            {rules.map(({ id }) => (
              <option key={id} value={id}>
                A new version of {place.titleOf(id)}
              </option>
            ))}
          </select>
          {target && (
            <small>It takes the place of any draft that you have of that rule. Nothing changes for others yet.</small>
          )}
        </label>
      )}
      {!target && (
        <label className="field">
          Name
          <input required value={name} onChange={(event) => setTyped(event.target.value)} />
          {callable(name) && callable(name) !== name && <small>It will be called {callable(name)}.</small>}
        </label>
      )}
    </Dialog>
  );
}
