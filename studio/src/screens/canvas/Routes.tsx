// Where each of a step's routes leads. It does all that drawing arrows does, and works by keyboard.

import type { ReactNode } from "react";
import type { Members } from "../../flow/document";
import { targetOf } from "../../flow/drawn";
import { redirected, withArrow, withEdge } from "../../flow/edits";
import type { Port } from "../../flow/ports";
import { ChoiceBox, type Option } from "../../forms/boxes";
import type { FormProps } from "./form";

export function Routes({ drawn, step, draw }: FormProps): ReactNode {
  const boxes = drawn.picture.boxes.filter(({ id, kind }) => drawn.steps.has(id) && kind !== "start");
  const namesakes = Map.groupBy(boxes, ({ title }) => title);
  const options = boxes.map(
    ({ id, title }): Option => [id, namesakes.get(title)?.length === 1 ? title : `${title} (${id})`],
  );
  const edgesOf = (port: Port): Members[] => [...step.portOf].filter(([, own]) => own === port).map(([edge]) => edge);
  const box = (port: Port, edge: Members | undefined, count: number): ReactNode => {
    const name = port.title.charAt(0).toUpperCase() + port.title.slice(1) || "Then";
    const onChange = (to: unknown): void => {
      const target = drawn.steps.get(String(to));
      if (edge) draw(withEdge(drawn, edge, to === undefined || !target ? undefined : redirected(edge, target)));
      else if (to !== undefined) draw(withArrow(drawn, step, port, String(to)));
    };
    const label = `${name}${count ? ", also" : ""}`;
    return (
      <ChoiceBox
        key={`${port.key} ${count}`}
        label={label}
        none="Nowhere"
        options={options}
        value={edge && targetOf(edge, drawn.canvas)}
        onChange={onChange}
      />
    );
  };
  const [used, unused] = [
    step.ports.filter((port) => edgesOf(port).length),
    step.ports.filter((port) => !edgesOf(port).length),
  ];
  const usual = step.ports.filter((port) => !port.isSpare || used.includes(port));
  return (
    <section className="stack routes">
      <h2>Where a case goes next</h2>
      {usual.flatMap((port) =>
        (edgesOf(port).length ? edgesOf(port) : [undefined]).map((edge, count) => box(port, edge, count)),
      )}
      <details>
        <summary>More routes</summary>
        <div className="stack">
          {unused.filter(({ isSpare }) => isSpare).map((port) => box(port, undefined, 0))}
          {used.map((port) => box(port, undefined, edgesOf(port).length))}
        </div>
      </details>
    </section>
  );
}
