import type { Bundle } from "../../api/types";
import type { Canvas, Members } from "../../flow/document";
import type { Drawn, Step } from "../../flow/drawn";
import { withData, withStep } from "../../flow/edits";
import type { Facts } from "../../flow/facts";
import type { BoxProps } from "../../forms/boxes";
import type { Place } from "../../places/place";

/** What each part of a step's panel is given. */
export interface FormProps {
  place: Place;
  bundle: Bundle;
  drawn: Drawn;
  step: Step;
  facts?: Facts;
  /** Changes with the same `run` that follow each other are undone together, as the letters of a word are. */
  draw(canvas: Canvas, run?: string): void;
}

export function changeStep({ drawn, step, draw }: FormProps, run: string, change: (node: Members) => Members): void {
  draw(withStep(drawn, step.id, change), `${step.id} ${run}`);
}

/** The value and the change of a box for one member of a step's data. */
export function memberBox(props: FormProps, name: string): Pick<BoxProps, "value" | "onChange"> {
  const data = props.step.node.data as Members | null | undefined;
  return {
    value: data?.[name],
    onChange: (value) => changeStep(props, name, (node) => withData(node, { [name]: value })),
  };
}
