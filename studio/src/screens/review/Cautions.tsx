import type { ReactNode } from "react";
import { Notice } from "../../ui/Notice";

export function Cautions({ cautions }: { cautions: string[] }): ReactNode {
  return cautions.map((caution) => (
    <Notice key={caution} tone="warning">
      {caution}
    </Notice>
  ));
}
