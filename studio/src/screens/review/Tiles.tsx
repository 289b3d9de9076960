// The few figures that a decision to release rests on. Each leads to its section.

import type { ReactNode } from "react";
import type { Tone } from "../../ui/Notice";
import { counted, formatNumber, labelOf } from "../../ui/wording";
import { countCells } from "./changes";
import { amount, percentOf } from "./PastCases";
import { type Evidence, rewrittenTests } from "./useEvidence";

interface Tile {
  section: string;
  label: string;
  figure: string;
  note: string;
  tone?: Tone;
}

const MOST_TOTALS = 2;

function tilesOf(evidence: Evidence): Tile[] {
  const { changes, effects, tests, mistakes, gaps, findings } = evidence;
  const tiles: Tile[] = [];
  const past = effects.value;
  const where = `in ${effects.chosen?.label}`;
  for (const output of past?.outputs.filter((own) => own.changed > 0).slice(0, MOST_TOTALS) ?? []) {
    tiles.push({
      section: "past",
      label: `${labelOf(output.name)}, in total`,
      figure: amount(output.difference, output, true),
      note: `${percentOf(output)} ${where}`,
    });
  }
  if (past)
    tiles.push({
      section: "past",
      label: "Take another route",
      figure: formatNumber(past.route_changed),
      note: `of ${counted(past.decisions, "past case")}`,
    });
  const runs = evidence.pastRuns.isLoading ? undefined : evidence.pastRuns.value?.counts;
  if (runs) {
    const note = `of ${counted(runs.replayed, "past case")}`;
    tiles.push({ section: "past", label: "Take another route", figure: formatNumber(runs.route_changed), note });
  }
  if (changes.value?.flow) {
    const { steps, drawn } = changes.value.flow;
    const note = `in a flow of ${counted(drawn.steps.size, "step")}`;
    tiles.push({ section: "changes", label: "Steps changed", figure: formatNumber(steps.length), note });
  } else if (changes.value) {
    const { sheets, files } = changes.value;
    const lines = files.reduce((sum, file) => sum + (file.lines?.length ?? 0), 0);
    const moved = sheets.flatMap(({ rows }) => rows).filter((row) => row.isMoved).length;
    const [label, count, note] = sheets.length
      ? [
          "Cells changed",
          countCells(changes.value),
          moved ? `and ${counted(moved, "row")} moved` : `on ${counted(sheets.length, "sheet")}`,
        ]
      : ["Lines changed", lines, `in ${counted(files.length, "file")}`];
    tiles.push({ section: "changes", label, figure: formatNumber(count), note });
  }
  if (tests.value && mistakes === 0) {
    const { passed, failed } = tests.value;
    const rewritten = rewrittenTests(evidence)?.failed;
    const [figure, note] =
      passed + failed
        ? [
            `${passed} of ${passed + failed}`,
            failed ? `${failed} to look at` : rewritten ? `${rewritten} changed to fit` : "all as expected",
          ]
        : ["None", "no tests yet"];
    tiles.push({
      section: "tests",
      label: passed + failed ? "Tests pass" : "Tests",
      figure,
      note,
      tone: failed ? "error" : passed ? "good" : undefined,
    });
  }
  if (findings.value && mistakes + gaps > 0) {
    tiles.push({
      section: "checks",
      label: mistakes ? "Mistakes" : "Warnings",
      figure: formatNumber(mistakes || gaps),
      note: "found by the checks",
      tone: mistakes ? "error" : "warning",
    });
  }
  return tiles;
}

export function Tiles({ evidence }: { evidence: Evidence }): ReactNode {
  return (
    <ul className="tiles" aria-label="In short">
      {tilesOf(evidence).map(({ section, label, figure, note, tone }) => (
        <li key={label}>
          <button
            type="button"
            className={`tile ${tone ?? ""}`}
            onClick={() => document.getElementById(section)?.scrollIntoView({ behavior: "smooth" })}
          >
            <span>{label}</span>
            <strong>{figure}</strong>
            <span className="small">{note}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}
