import type { ReactNode } from "react";
import { parseIfJson } from "../api/json";
import type { Schemas } from "../api/types";
import { AnswerChange, Becomes } from "./Answer";
import { Notice, ToneIcon } from "./Notice";
import { Words } from "./Words";
import { pathInWords, valueInWords } from "./wording";

const OF_RUNS = new Map([
  ["visited nodes", "Goes through"],
  ["failed nodes", "Fails at"],
  ["status", "Ends as"],
  ["waited", "Waits for"],
]);

function Mismatch({
  mismatch: { what, expected, actual },
  titleOf,
}: { mismatch: Schemas["Mismatch"] } & Pick<Props, "titleOf">): ReactNode {
  const [old, now] = [expected, actual].map(parseIfJson);
  const label = what.startsWith("$") ? pathInWords(what) : OF_RUNS.get(what);
  if (label) {
    // Of a route, only the steps that differ are of interest.
    const side = (own: unknown, other: unknown): string =>
      valueInWords(
        what.endsWith("nodes") && Array.isArray(own) && Array.isArray(other)
          ? own.filter((id) => !other.includes(id)).map((id) => titleOf?.(id) ?? id)
          : own,
      );
    return (
      <p>
        <span className="muted">{label}</span> <Becomes old={side(old, now)} now={side(now, old)} />
      </p>
    );
  }
  if (old !== undefined && now !== undefined && ["tags", "value"].includes(what))
    return <AnswerChange old={old} now={now} />;
  const plain = (text: string): string => text.replace(/^error `\w+`/, "an error");
  return (
    <p className="muted">
      <Words>{`It expected ${what === "outcome" ? "" : `\`${what}\` to be `}${plain(expected)}, and got ${plain(actual)}`}</Words>
    </p>
  );
}

interface Props {
  tested: Schemas["Tested"];
  onlyFailed?: boolean;
  /** Whether these tests are no longer there, and so are no failures. */
  isPast?: boolean;
  /** What a flow's step is called. */
  titleOf?(id: string): string | undefined;
  actionsFor?(file: string, test: Schemas["TestedCase"]): ReactNode;
}

export function TestList({ tested, onlyFailed, isPast, titleOf, actionsFor }: Props): ReactNode {
  return (
    <ul className="list">
      {tested.files.flatMap(({ file, error, cases }) => [
        error && (
          <li key={file}>
            <Notice tone="error">
              <Words>{error.message}</Words>
            </Notice>
          </li>
        ),
        ...cases
          .filter((test) => !onlyFailed || test.mismatches.length > 0)
          .map((test) => (
            <li key={`${file}/${test.name}`} className="row top">
              <ToneIcon tone={isPast ? "info" : test.mismatches.length ? "error" : "good"} />
              <div className="stack tight grow">
                <span>
                  {!isPast && <span className="unseen">{test.mismatches.length ? "Fails: " : "Passes: "}</span>}
                  {test.name}
                </span>
                {test.mismatches.map((mismatch) => (
                  <Mismatch key={mismatch.what} mismatch={mismatch} titleOf={titleOf} />
                ))}
              </div>
              {actionsFor?.(file, test)}
            </li>
          )),
      ])}
    </ul>
  );
}

/** Whether the rule's answer is what a test objects to, and not its fuel. */
export const canAccept = (test: Schemas["TestedCase"]): boolean => test.mismatches.some(({ what }) => what !== "fuel");
