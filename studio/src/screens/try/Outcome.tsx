// What a rule made of one case, and why.

import type { ReactNode } from "react";
import { call } from "../../api/client";
import { asDraft } from "../../api/files";
import { isObject } from "../../api/json";
import type { Bundle, Schemas } from "../../api/types";
import { AnswerParts } from "../../ui/Answer";
import { Notice } from "../../ui/Notice";
import { Why } from "../../ui/Why";
import { Words } from "../../ui/Words";
import { formatNumber } from "../../ui/wording";

export type Given = Omit<Schemas["ListedCase"], "name">;
export type Evaluated = Schemas["Evaluated"] & { given: Given };

/** A rule may give a value, a route or both. Its clock and its random numbers are those that a test of it would have. */
export async function evaluate(bundle: Bundle, facts: Given, signal: AbortSignal): Promise<Evaluated> {
  const given = { ...facts, now: facts.now ?? new Date().toISOString().replace(/\.\d+/, "") };
  const ask = (want: Schemas["Want"]): Promise<Schemas["Evaluated"]> =>
    call("post", "/v1/author/evaluate", { body: { ...asDraft(bundle), ...given, want, seed: 0 }, signal });
  const answer = await ask("value");
  const isTable = answer.sheets !== undefined && !answer.error;
  const routed = isTable ? undefined : await ask("tags");
  return routed?.tags ? { ...routed, value: answer.value, given } : { ...answer, given };
}

function answerOf({ tags, value }: Evaluated): unknown {
  if (!tags) return value;
  return isObject(value) ? { ...value, tags } : { tags };
}

/** `lacking` has the labels of the facts that she has not given. */
export function Outcome({
  id,
  evaluated,
  lacking,
}: {
  id: string;
  evaluated: Evaluated;
  lacking: string[];
}): ReactNode {
  const { error, sheets, logs, fuel } = evaluated;
  return (
    <>
      {error ? (
        <Notice tone="warning">
          <strong>The rule stops with an error, and takes no route.</strong>{" "}
          {lacking.length > 0 && `You have not given ${new Intl.ListFormat("en").format(lacking)}.`}
          <details open={lacking.length === 0}>
            <summary>What it says</summary>
            <Words>{error.message}</Words>
          </details>
        </Notice>
      ) : (
        <div className="answer">
          <AnswerParts value={answerOf(evaluated)} />
        </div>
      )}
      {sheets && (
        <div className="stack tight">
          <h3>Why</h3>
          <ul className="why">
            {sheets.map((account) => (
              <Why key={account.sheet ?? ""} id={id} account={account} />
            ))}
          </ul>
        </div>
      )}
      {logs.length > 0 && (
        <div className="stack tight">
          <h3>What it wrote to its log</h3>
          <pre>{logs.join("\n")}</pre>
        </div>
      )}
      <p className="muted small">
        It used {formatNumber(fuel)} units of fuel, which measures a rule's work. A rule that uses too much is stopped.
      </p>
    </>
  );
}
