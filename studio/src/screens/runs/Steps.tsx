// What each step of a run was given, what it decided and why, and what it changed.

import { type ReactNode, useEffect } from "react";
import { parseIfJson } from "../../api/json";
import type { Schemas } from "../../api/types";
import { routeOf } from "../../flow/ports";
import { KindIcon } from "../../graph/icons";
import type { Place } from "../../places/place";
import { linkTo } from "../../shell/route";
import { Becomes } from "../../ui/Answer";
import { Notice } from "../../ui/Notice";
import { useSome } from "../../ui/useSome";
import { Why } from "../../ui/Why";
import { Words } from "../../ui/Words";
import { formatTime, labelOf, pathInWords, valueInWords } from "../../ui/wording";
import { kindOfDrawn, wasStopped } from "./route";

type Explanation = Pick<Schemas["Explanation"], "steps"> & { drawing: Schemas["Drawing"] };

const shown = (json: string | null | undefined): string =>
  json === null || json === undefined ? "nothing" : valueInWords(parseIfJson(json) ?? json) || "nothing";

function Values({ title, rows, isOpen }: { title: string; rows: [string, ReactNode][]; isOpen?: boolean }): ReactNode {
  return (
    rows.length > 0 && (
      <details open={isOpen}>
        <summary>{title}</summary>
        <dl className="parts small">
          {rows.map(([label, value], place) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: A step that ran several times has a label several times.
            <div key={place}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      </details>
    )
  );
}

interface StepProps {
  place: Place;
  explanation: Explanation;
  turn: number;
  /** The id of a rule whose rows are still as they were in this run. */
  tableOf?(node: Schemas["DrawnNode"]): string | undefined;
}

function Step({ place, explanation: { steps, drawing }, turn, tableOf }: StepProps): ReactNode {
  const [step, visit] = [steps[turn], drawing.visits[turn]];
  const node = visit && drawing.nodes[visit.node];
  if (!step || !visit || !node) return null;
  const said = (label: string): Schemas["Line"][] => step.lines.filter((line) => line.label === label);
  const isRule = said("scope").length > 0;
  const given = said("given").map(({ path, text, type }): [string, ReactNode] => {
    const own = (path ?? "").replace(isRule ? /^input\b/ : /^(data|op|body)\b/, "").replace(/^data\b/, "setting");
    return path
      ? [pathInWords(own), type === "missing" ? "not given" : shown(text)]
      : ["And", text.replace(/ \(.*/, "")];
  });
  const changes = visit.changes
    .filter((change) => shown(change.old) !== shown(change.new))
    .map(({ path, old, new: now }): [string, ReactNode] => [
      pathInWords(path),
      typeof old === "string" ? (
        <Becomes key={path} old={shown(old)} now={shown(now)} />
      ) : (
        shown(now).replace(/\bTags:/, "Route:")
      ),
    ]);
  const [waited, until] = said("waited").at(-1)?.text.split(", until ") ?? [];
  const targets = visit.taken.map(({ to }) => drawing.nodes[to]?.title).filter(Boolean);
  const kind = kindOfDrawn(node);
  const why = (sheets: Schemas["SheetAccount"][]): ReactNode => (
    <ul className="why">
      {sheets.map((account) => (
        <Why key={account.sheet ?? ""} id={tableOf?.(node)} account={account} />
      ))}
    </ul>
  );
  const isOpenWait = said("waits").length > said("waited").length && !visit.error;
  return (
    <div className="stack tight grow">
      <h3>{step.title}</h3>
      {step.rule && (
        <p className="muted small">
          By the rule{" "}
          {place.isFolder ? (
            step.rule
          ) : (
            <a href={linkTo({ id: step.rule, screen: "review", version: step.version ?? undefined })}>
              {place.titleOf(step.rule)}
            </a>
          )}
          {step.version && `, version ${step.version}`}
        </p>
      )}
      {isOpenWait && <p>It is waiting.</p>}
      {wasStopped(drawing, visit) && <p>The run was stopped here.</p>}
      {step.answered_by && until && (
        <p>
          Answered by <strong>{step.answered_by}</strong>, {formatTime(until)}.
        </p>
      )}
      {!step.answered_by && waited && !/^0/.test(waited) && (
        <p className="muted">It waited {waited.replace(/ \d+ms$/, "")}.</p>
      )}
      {visit.error && !wasStopped(drawing, visit) && (
        <Notice tone="error">
          <strong>This step failed.</strong> <Words>{visit.error.replace(/^exception: /, "")}</Words>
        </Notice>
      )}
      {(step.tags || (targets.length > 0 && kind !== "call")) && (
        <p>
          {step.tags && (
            <>
              It gave{" "}
              {step.tags.length ? (
                <span className="route">{step.tags.map((tag) => routeOf([tag], node.kind)).join(" and ")}</span>
              ) : (
                "no route"
              )}
              , so the case
            </>
          )}
          {!step.tags && "The case"} {targets.length ? "went to " : "went no further from here."}
          {targets.length > 0 && (
            <>
              <strong>{new Intl.ListFormat("en").format(targets as string[])}</strong>.
            </>
          )}
        </p>
      )}
      {visit.sheets.length > 0 && why(visit.sheets.slice(-1))}
      {visit.sheets.length > 1 && (
        <details>
          <summary>The sheets before that</summary>
          {why(visit.sheets.slice(0, -1))}
        </details>
      )}
      <Values title="What it was given" rows={given} isOpen={kind === "test"} />
      <Values title="What it changed" rows={changes} isOpen />
      <Values
        title="What it wrote to its log"
        rows={[...said("log"), ...said("warning")].map(({ label, text }) => [labelOf(label), text])}
      />
    </div>
  );
}

/** `chosen` is the box that she has clicked, whose steps stand out. */
export function Steps({ chosen, ...props }: Omit<StepProps, "turn"> & { chosen?: string }): ReactNode {
  const { visits, nodes } = props.explanation.drawing;
  const [turns, more] = useSome([...visits.keys()], 50);
  useEffect(() => {
    if (chosen !== undefined)
      document.querySelector(".steps .chosen")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }, [chosen]);
  return (
    <>
      <ol className="steps">
        {turns.map((turn) => {
          const place = visits[turn]?.node ?? 0;
          return (
            <li key={turn} className={`${place}` === chosen ? "row top chosen" : "row top"}>
              {nodes[place] && <KindIcon kind={kindOfDrawn(nodes[place])} />}
              <Step {...props} turn={turn} />
            </li>
          );
        })}
      </ol>
      {more}
    </>
  );
}
