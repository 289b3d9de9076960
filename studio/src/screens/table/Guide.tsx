import type { ReactNode } from "react";

const CELLS = [
  ["-", "any value"],
  ["meal", "just that"],
  ["travel, hotel", "any of these"],
  ["> 500", "more than 500. Also >=, < and <="],
  ["[2..5]", "from 2 to 5"],
  ["not(DE, AT)", "anything but these"],
  ["2030-01-31", "that day"],
  ["missing", "a case that lacks this fact"],
  ["=amount * 80%", "a formula, as in Excel"],
];

export function Guide(): ReactNode {
  return (
    <section className="stack">
      <h2>How a table decides</h2>
      <p className="muted">
        Rows are tried from the top. The first whose conditions all fit gives its answers, which stand under the
        headings that start with <code>then</code>. With <code>hit: all</code> above the headings, every row that fits
        answers.
      </p>
      <dl className="legend">
        {CELLS.map(([cell, meaning]) => (
          <div key={cell}>
            <dt>
              <code>{cell}</code>
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
