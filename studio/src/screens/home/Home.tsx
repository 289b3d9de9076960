import { FilePlus2, FileSpreadsheet, Sparkles, Workflow } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { isFlow, TABLES } from "../../api/files";
import { keptDrafts } from "../../draft/keeping";
import type { Item, Place } from "../../places/place";
import { linkTo } from "../../shell/route";
import { FileButton } from "../../ui/FileButton";
import { Busy, Empty, Notice, ProblemNotice } from "../../ui/Notice";
import { useAction, useLoad } from "../../ui/useLoad";
import { personName } from "../../ui/wording";
import { brought } from "./bring";
import type { Start } from "./NewRule";
import { RuleList } from "./RuleList";

const NewRule = lazy(() => import("./NewRule"));

function Starts({ place, onStart }: { place: Place; onStart(start: Start): void }): ReactNode {
  const action = useAction();
  const bring = (_: File, files: File[]): void =>
    action.run(async () => onStart({ brought: await brought(place, files) }));
  return (
    <>
      <div className="starts">
        <FileButton
          className="start"
          accept={`${TABLES},.js,.mjs,.ts,.rego,.json,.yaml,.yml`}
          multiple
          onChoose={bring}
        >
          <FileSpreadsheet aria-hidden />
          <strong>Bring a workbook</strong>
          <span>An Excel or CSV file of yours becomes a rule.</span>
        </FileButton>
        <button type="button" className="start" onClick={() => onStart({ from: "examples" })}>
          <Sparkles aria-hidden />
          <strong>Start from an example</strong>
          <span>An expenses policy, or a table of shipping rates.</span>
        </button>
        <button type="button" className="start" onClick={() => onStart({ from: "blanks" })}>
          <FilePlus2 aria-hidden />
          <strong>Start from nothing</strong>
          <span>A new table, or a rule in code.</span>
        </button>
        <button type="button" className="start" onClick={() => onStart({ from: "flows" })}>
          <Workflow aria-hidden />
          <strong>Draw a flow</strong>
          <span>Say which rules and people decide a case, and in which order.</span>
        </button>
      </div>
      {action.isBusy && <Busy>Reading your file…</Busy>}
      <ProblemNotice problem={action.problem} />
    </>
  );
}

function Waiting({ place, items }: { place: Place; items: Item[] }): ReactNode {
  const asked = items.flatMap(({ id, listed, waiting }) =>
    (listed?.versions ?? []).filter((own) => waiting.includes(own.version)).map((own) => ({ id, ...own })),
  );
  return (
    asked.length > 0 && (
      <section className="stack">
        <h2>Waiting for review</h2>
        <ul className="card list">
          {asked.map(({ id, version, pushed_by, comment }) => (
            <li key={`${id}@${version}`} className="row">
              <div className="grow">
                <strong>
                  {place.titleOf(id)}, version {version}
                </strong>
                <p className="muted">
                  From {personName(pushed_by)}
                  {comment && `: ${comment}`}
                </p>
              </div>
              <a className="button" href={linkTo({ id, screen: "review", version })}>
                Review
              </a>
            </li>
          ))}
        </ul>
      </section>
    )
  );
}

export function Home({ place }: { place: Place }): ReactNode {
  const [search, setSearch] = useState("");
  const [start, setStart] = useState<Start>();
  const listing = useLoad((signal) => place.list(signal), [place]);
  const drafts = useLoad(() => keptDrafts(place.owner), [place]).value ?? [];
  useEffect(() => {
    document.title = "Rules · Pointsman";
    // A colleague may have asked for a review while she was in another window.
    addEventListener("focus", listing.again);
    return () => removeEventListener("focus", listing.again);
  }, [listing.again]);

  const stored = listing.value?.items ?? [];
  const unsaved = drafts.filter(({ id }) => !stored.some((item) => item.id === id));
  const items = [
    ...unsaved.map(
      ({ id, at, draft }): Item => ({
        id,
        kind: isFlow(draft.bundle) ? "flow" : "rule",
        changedAt: at,
        waiting: [],
      }),
    ),
    ...stored,
  ];
  const found = items.filter(({ id }) => place.titleOf(id).toLowerCase().includes(search.trim().toLowerCase()));
  return (
    <div className="page">
      <div className="column stack loose">
        <div className="stack">
          <h1>Rules</h1>
          <p className="muted">
            Open a rule to change it, try it, and see what the change would do
            {place.isFolder ? "." : " before it goes live."}
          </p>
          {place.may("edit") && <Starts place={place} onStart={setStart} />}
        </div>
        <Waiting place={place} items={stored} />
        <section className="stack">
          <div className="row">
            <h2 className="grow">{place.isFolder ? "In this folder" : "All rules and flows"}</h2>
            <input
              type="search"
              aria-label="Find a rule"
              placeholder="Find a rule"
              value={search}
              onChange={(event) => setSearch(event.target.value)}
            />
          </div>
          <ProblemNotice problem={listing.problem} again={listing.again} />
          {listing.value?.isComplete === false && (
            <Notice tone="info">
              This folder has more files than are listed. Start the studio on a smaller one to see the rest.
            </Notice>
          )}
          {found.length > 0 && <RuleList place={place} items={found} drafts={drafts} />}
          {listing.isLoading && !listing.value && <Busy>Looking for rules…</Busy>}
          {listing.value && found.length === 0 && (
            <Empty title={items.length ? "No rule has that in its name" : "There are no rules yet"}>
              <p>
                {items.length
                  ? "Try a shorter part of the name."
                  : place.may("edit")
                    ? "Bring a workbook, or start from an example."
                    : "They will show here once a colleague has made one."}
              </p>
            </Empty>
          )}
        </section>
      </div>
      <Suspense>
        {start && (
          <NewRule
            place={place}
            start={start}
            rules={items.filter(({ kind }) => kind === "rule")}
            onClose={() => setStart(undefined)}
          />
        )}
      </Suspense>
    </div>
  );
}
