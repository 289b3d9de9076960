// All that Review finds out about a change. Each part shows as soon as it is known.

import { useState } from "react";
import { isFlow } from "../../api/files";
import { hasError } from "../../api/findings";
import type { Finding, Schemas } from "../../api/types";
import { runTests } from "../../draft/testing";
import type { Workspace } from "../../draft/workspace";
import { mayCheck } from "../../places/place";
import { isMistake } from "../../ui/Findings";
import { type Load, useLoad } from "../../ui/useLoad";
import { counted } from "../../ui/wording";
import { type Changes, changesBetween } from "./changes";
import { type PastRuns, replayed } from "./pastRuns";
import { check, isTable, proveChanges, runOldTests, type Subject } from "./subject";
import { type Effects, useEffects } from "./useEffects";

const MOST_NEW_ROUTES = 5;

export interface Evidence {
  changes: Load<Changes>;
  findings: Load<Finding[]>;
  /** Those of the old rule. One that is live is known to be sound, and has none. */
  oldFindings: Load<Finding[]>;
  tests: Load<Schemas["Tested"]>;
  /** The old tests on the new rule, if the tests have been changed too. */
  oldTests: Load<Schemas["Tested"] | undefined>;
  proof: Load<Schemas["TableDifference"]>;
  effects: Effects;
  /** For a flow, what it would have done to the runs since some time. */
  pastRuns: Load<PastRuns | undefined> & { since: string; choose(since: string): void };
  canReplay: boolean;
  mistakes: number;
  gaps: number;
  /** Whether she may have the server work on it. */
  mayAsk: boolean;
  /** Whether there is an old rule and a sound new one to decide cases with. */
  canCompare: boolean;
  /** Whether both are tables, too. */
  canProve: boolean;
}

export function useEvidence(workspace: Workspace, subject: Subject): Evidence {
  const { old, now } = subject;
  const mayAsk = mayCheck(workspace.place);
  const changes = useLoad((signal) => changesBetween(workspace.place, old, now, signal), [subject]);
  const findings = useLoad(mayAsk ? (signal) => check(now, signal) : undefined, [subject]);
  const isSound = !findings.isLoading && findings.value !== undefined && !hasError(findings.value);
  const tests = useLoad(isSound ? (signal) => runTests(now, signal) : undefined, [subject]);
  const oldTests = useLoad(isSound && old ? (signal) => runOldTests(old, now, signal) : undefined, [subject]);
  // A workbook that she has just brought may have been no table at all, and then decides nothing.
  const oldFindings = useLoad(
    async (signal) => (mayAsk && old && !subject.isOldLive && !isFlow(now) ? check(old, signal) : []),
    [old],
  );
  const isOldSound = oldFindings.value !== undefined && !hasError(oldFindings.value);
  const canCompare = isSound && isOldSound && old !== undefined && !isFlow(now);
  const canProve = canCompare && isTable(old) && isTable(now);
  const proof = useLoad(canProve ? (signal) => proveChanges(old, now, signal) : undefined, [subject]);
  const effects = useEffects(workspace, subject, canCompare);
  const [since, choose] = useState("30d");
  const canReplay =
    isSound && isFlow(now) && (subject.isOldLive || workspace.place.isFolder) && workspace.place.may("view");
  const pastRuns = useLoad(canReplay ? (signal) => replayed(workspace, now, since, signal) : undefined, [
    subject,
    since,
  ]);
  const mistakes = findings.value?.filter(isMistake).length ?? 0;
  const gaps = findings.value?.filter((own) => own.level === "warning" && !isMistake(own)).length ?? 0;
  return {
    changes,
    findings,
    oldFindings,
    tests,
    oldTests,
    proof,
    effects,
    pastRuns: { ...pastRuns, since, choose },
    canReplay,
    mistakes,
    gaps,
    mayAsk,
    canCompare,
    canProve,
  };
}

/** The old tests that the new rule would fail, and that have been changed or deleted so that it does not. */
export function rewrittenTests({ tests, oldTests }: Evidence): Schemas["Tested"] | undefined {
  const failing = (tested?: Schemas["Tested"]): Schemas["TestedCase"][] =>
    tested?.files.flatMap(({ cases }) => cases.filter((own) => own.mismatches.length)) ?? [];
  const still = new Set(failing(tests.value).map(({ name }) => name));
  const cases = failing(oldTests.value).filter(({ name }) => !still.has(name));
  return cases.length
    ? { ok: false, passed: 0, failed: cases.length, files: [{ file: "", cases, coverage: [] }] }
    : undefined;
}

/** What someone should know before they send a change on or release it. */
export function cautionsOf({ tests, findings, gaps, mistakes, mayAsk, effects, proof, canProve }: Evidence): string[] {
  const failing = effects.value?.routes
    .filter((route) => route.after.includes("_exception"))
    .reduce((sum, route) => sum + route.decisions, 0);
  const isProving = canProve && proof.isLoading;
  const cautions = [
    (findings.isLoading || tests.isLoading || isProving) &&
      !findings.problem &&
      mistakes === 0 &&
      mayAsk &&
      "Its checks and tests are still running.",
    (findings.problem ?? tests.problem) && "It could not be checked and tested.",
    // A flow ends in silence on a route that it does not know, as it would on a misspelt one.
    ...(proof.value?.new_tags ?? [])
      .slice(0, MOST_NEW_ROUTES)
      .map(
        (tag) =>
          `The route “${tag}” is new. Check its spelling, and that whatever uses this rule knows what to do with it.`,
      ),
    tests.value?.failed && `${counted(tests.value.failed, "test fails", "tests fail")}.`,
    gaps && `The checks have ${counted(gaps, "warning")}.`,
    failing && `It would have stopped with an error on ${counted(failing, "past case")}.`,
  ];
  return cautions.filter((own) => typeof own === "string");
}
