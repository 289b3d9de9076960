import type { ReactNode } from "react";
import { hasError } from "../api/findings";
import type { Schemas } from "../api/types";
import { linkTo } from "../shell/route";
import type { ScreenProps } from "../shell/screen";
import { ProblemNotice, ToneIcon } from "./Notice";
import { counted } from "./wording";

export function testsInWords({ passed, failed }: Schemas["Tested"]): string {
  if (failed > 0) return `${failed} of ${counted(passed + failed, "test")} ${failed === 1 ? "fails" : "fail"}`;
  return passed === 0 ? "There are no tests yet" : passed === 1 ? "The test passes" : `All ${passed} tests pass`;
}

type Props = Pick<ScreenProps, "workspace" | "state" | "tests">;

/** How the tests stand, beside an editor. */
export function TestSummary({ workspace, state, tests }: Props): ReactNode {
  const isWaiting = hasError(state.findings);
  const { value } = tests;
  if (!workspace.place.may("edit")) return null;
  return (
    <section className="stack" aria-busy={tests.isLoading && !isWaiting && !state.problem}>
      <h2>Tests</h2>
      <ProblemNotice problem={tests.problem?.mayPass ? undefined : tests.problem} />
      {isWaiting && <p className="muted">They run again once the mistakes are mended.</p>}
      {value && !isWaiting && (
        <p className="row">
          <ToneIcon tone={value.failed ? "error" : value.passed ? "good" : "info"} />
          <a href={linkTo({ id: workspace.id, screen: "try" })}>{testsInWords(value)}</a>
        </p>
      )}
    </section>
  );
}
