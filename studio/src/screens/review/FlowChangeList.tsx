import type { ReactNode } from "react";
import { Graph } from "../../graph/Graph";
import { Badge } from "../../ui/Notice";
import { useSome } from "../../ui/useSome";
import { valueInWords } from "../../ui/wording";
import type { FlowChanges, StepChange } from "./flowChanges";

/** Values that read alike, such as the number 1 and the text "1", are shown as they are written. */
function inWords(old: unknown, now: unknown): string[] {
  const words = [old, now].map((own) => (own === undefined ? "" : valueInWords(own)));
  return words[0] === words[1] ? [old, now].map((own) => JSON.stringify(own) ?? "") : words;
}

function StepChanges({ step: { title, note, values, routes } }: { step: StepChange }): ReactNode {
  const rows = [
    ...values.map(({ label, old, now }) => [label, ...inWords(old, now)]),
    ...routes.map(({ label, old, now }) => [label, old.join(", "), now.join(", ")]),
  ];
  return (
    <li className="stack tight">
      <h3>
        {title} {note && <Badge tone={note === "new" ? "good" : "error"}>{note}</Badge>}
      </h3>
      <dl className="parts">
        {rows.map(([label, old, now]) => (
          <div key={`${label} ${old} ${now}`}>
            <dt>{label}</dt>
            <dd>
              {old && <del>{old}</del>} {now ? <ins>{now}</ins> : <span className="muted">now nothing</span>}
            </dd>
          </div>
        ))}
      </dl>
    </li>
  );
}

export function FlowChangeList({
  changes: { picture, steps },
  isFirst,
}: {
  changes: FlowChanges;
  isFirst: boolean;
}): ReactNode {
  const [shown, more] = useSome(steps);
  return (
    <>
      <Graph label={isFirst ? "The flow" : "The flow, with its changes"} picture={picture} isInline />
      {steps.length === 0 && !isFirst && (
        <p className="muted">No step and no arrow differs, but for where it is drawn.</p>
      )}
      <details open={!isFirst} hidden={steps.length === 0}>
        <summary>Step by step</summary>
        <ul className="list">
          {shown.map((step) => (
            <StepChanges key={step.id} step={step} />
          ))}
        </ul>
        {more}
      </details>
    </>
  );
}
