// The steps that she can add, by a click or by dragging one onto the canvas.

import { PackagePlus } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { mainOf, readChosen, sameContent, stemOf } from "../../api/files";
import { hasError } from "../../api/findings";
import { Problem } from "../../api/problem";
import type { Bundle } from "../../api/types";
import type { Workspace } from "../../draft/workspace";
import { typeOf } from "../../flow/document";
import type { Drawn } from "../../flow/drawn";
import { pathFrom } from "../../flow/named";
import { KindIcon } from "../../graph/icons";
import { FileButton } from "../../ui/FileButton";
import { Busy, ProblemNotice } from "../../ui/Notice";
import { type Action, useLoad } from "../../ui/useLoad";
import { type Offer, ofAction, offersOf, ofPackage } from "./offers";

/** The kind of data that a step has while it is dragged. */
export const DRAGGED = "application/x-pointsman-step";

/** A package goes with the flow's own files. It is loaded once here, so that a file which is none never gets in. */
export async function takePackage(workspace: Workspace, file: File): Promise<Offer> {
  if (!/\.wasm$/i.test(file.name)) {
    throw new Problem({
      kind: "input",
      message: `\`${file.name}\` is no packaged rule, whose name ends in \`.wasm\`. Bring any other rule from the list of rules.`,
    });
  }
  // A request has it in base64, beside the flow.
  const content = await readChosen(file, workspace.place.me.largest_upload / 2);
  const { findings } = await call("post", "/v1/author/check", { body: { files: { "rule.wasm": content } } });
  if (hasError(findings)) throw new Problem({ kind: "input", message: findings[0]?.message ?? "" });
  const { bundle } = workspace.state.get().draft;
  const stem = stemOf(file.name).replace(/[^\w-]+/g, "-");
  // Steps may name a package that is there already, and must not come to run another.
  for (let count = 1; ; count += 1) {
    const name = `${stem}${count > 1 ? `-${count}` : ""}.wasm`;
    const path = pathFrom(mainOf(bundle), name);
    const old =
      bundle.files[path] ??
      (workspace.place.isFolder ? (await workspace.place.current(path))?.bundle.files[path] : undefined);
    if (old === undefined) workspace.setFile(path, content);
    if (old === undefined || sameContent(old, content)) return ofPackage(name);
  }
}

function Offers({
  title,
  offers,
  onAdd,
  children,
}: {
  title: string;
  offers: Offer[];
  onAdd(offer: Offer): void;
  children?: ReactNode;
}): ReactNode {
  return (
    (offers.length > 0 || children) && (
      <section className="stack tight">
        <h2>{title}</h2>
        <ul>
          {offers.map((offer) => (
            <li key={JSON.stringify(offer.node)}>
              <button
                type="button"
                className="quiet offer"
                title={offer.about}
                draggable
                onDragStart={({ dataTransfer }) => dataTransfer.setData(DRAGGED, JSON.stringify(offer))}
                onClick={() => onAdd(offer)}
              >
                <KindIcon kind={offer.kind} />
                <span>{offer.title}</span>
              </button>
            </li>
          ))}
        </ul>
        {children}
      </section>
    )
  );
}

function PluginOffers({
  name,
  fits,
  onAdd,
}: {
  name: string;
  fits(offer: Offer): boolean;
  onAdd(offer: Offer): void;
}): ReactNode {
  const { value, problem, isLoading } = useLoad(
    (signal) => call("get", "/v1/plugins/{name}", { name, signal }),
    [name],
  );
  const remedies: Record<string, string> = {
    not_found: "It does not answer. Check its name, and that it is running.",
    no_jetstream: "This studio was started without a way to reach plugins.",
  };
  const note = problem ? (remedies[problem.kind] ?? problem.message) : isLoading && "Asking it…";
  return (
    <Offers
      title={`Plugin ${name}`}
      offers={value?.actions.map((action) => ofAction(name, action)).filter(fits) ?? []}
      onAdd={onAdd}
    >
      {note && <p className="muted small">{note}</p>}
    </Offers>
  );
}

interface Props {
  workspace: Workspace;
  bundle: Bundle;
  drawn: Drawn;
  action: Action;
  onAdd(offer: Offer): void;
}

export function Palette({ workspace, bundle, drawn, action, onAdd }: Props): ReactNode {
  const { place } = workspace;
  const [[search, setSearch], [asked, setAsked]] = [useState(""), useState<string[]>([])];
  const listing = useLoad((signal) => place.list(signal), [place]);
  const peers = useLoad((signal) => call("get", "/v1/peers", { signal }), []).value;
  const groups = offersOf({
    place,
    bundle,
    entries: drawn.survey.entries,
    rules: listing.value?.items.filter(({ kind }) => kind === "rule") ?? [],
    services: peers?.services ?? [],
    hasStart: drawn.canvas.nodes.some((node) => typeOf(node) === "startNode"),
  });
  const fits = ({ title }: Offer): boolean => title.toLowerCase().includes(search.trim().toLowerCase());
  const bring = (file: File | undefined): void => file && action.run(() => takePackage(workspace, file));
  const ask = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    setAsked([...asked, String(new FormData(event.currentTarget).get("plugin")).trim()]);
    event.currentTarget.reset();
  };
  const ofRules = !search && (
    <>
      {listing.value && groups.get("Your rules")?.length === 0 && (
        <p className="muted small">A rule shows here once it is {place.isFolder ? "saved" : "live"}.</p>
      )}
      <FileButton className="link small" accept=".wasm" onChoose={bring}>
        <PackagePlus aria-hidden />
        Add a packaged rule
      </FileButton>
      {action.isBusy && <Busy>Reading it…</Busy>}
    </>
  );
  return (
    <aside
      className="palette"
      aria-label="Steps to add"
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        bring(event.dataTransfer.files[0]);
      }}
    >
      <input
        type="search"
        aria-label="Find a step"
        placeholder="Find a step"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
      />
      <ProblemNotice problem={listing.problem} again={listing.again} />
      {[...groups].map(([title, offers], place) => (
        <Offers key={title} title={title} offers={offers.filter(fits)} onAdd={onAdd}>
          {place === 0 && ofRules}
        </Offers>
      ))}
      {[...new Set([...(peers?.plugins ?? []), ...asked])].map((name) => (
        <PluginOffers key={name} name={name} fits={fits} onAdd={onAdd} />
      ))}
      <form className="field" onSubmit={ask}>
        <label htmlFor="plugin">Find a plugin by its name</label>
        <input id="plugin" name="plugin" required pattern="\s*[^\s.*>]+\s*" autoComplete="off" enterKeyHint="search" />
      </form>
    </aside>
  );
}
