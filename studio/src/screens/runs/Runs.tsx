import type { ReactNode } from "react";
import type { SectionProps } from "../../shell/screen";
import { RunList } from "./RunList";
import { RunPage } from "./RunPage";

export default function Runs(props: SectionProps): ReactNode {
  return props.route.run === undefined ? <RunList {...props} /> : <RunPage key={props.route.run} {...props} />;
}
