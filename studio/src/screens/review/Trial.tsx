// How a version fares beside the live one, on real cases.

import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { Becomes, Routes } from "../../ui/Answer";
import { counted, formatNumber } from "../../ui/wording";

export function Trial({ trial: { version, shadow, share, tally } }: { trial: Schemas["ListedTrial"] }): ReactNode {
  const { trial, live, different, differences, skipped } = tally;
  return (
    <section className="card stack">
      <h2>
        {shadow ? `Version ${version} runs beside the live one` : `Version ${version} decides ${share}% of new cases`}
      </h2>
      <p role="status">
        {trial.calls === 0 ? (
          "No new case has come to it yet. This page counts them as they come."
        ) : shadow ? (
          <>
            It would have answered{" "}
            <strong>{`${formatNumber(different)} of ${counted(trial.calls, "new case")}`}</strong> differently, and
            failed on {formatNumber(trial.errors)}.
            {skipped > 0 && ` Another ${formatNumber(skipped)} were not given to it.`}
          </>
        ) : (
          <>
            It has decided <strong>{counted(trial.calls, "case")}</strong>, and failed on {formatNumber(trial.errors)}.
            The live version has decided {formatNumber(live.calls)}, and failed on {formatNumber(live.errors)}.
          </>
        )}
      </p>
      {differences.length > 0 && (
        <ul className="list">
          {differences.map(({ old, new: now, calls }) => (
            <li key={JSON.stringify([old, now])} className="row">
              <Becomes old={<Routes tags={old} />} now={<Routes tags={now} />} /> in {counted(calls, "case")}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
