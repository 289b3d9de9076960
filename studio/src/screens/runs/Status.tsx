import type { ReactNode } from "react";
import { Badge, type Tone } from "../../ui/Notice";
import type { Status } from "./sources";

export const STATUSES: Record<Status, { label: string; tone?: Tone; isOver?: boolean }> = {
  waiting: { label: "Waiting", tone: "warning" },
  running: { label: "Running", tone: "info" },
  queued: { label: "Queued", tone: "info" },
  completed: { label: "Finished", tone: "good", isOver: true },
  failed: { label: "Failed", tone: "error", isOver: true },
  stopped: { label: "Stopped", isOver: true },
};

export function StatusBadge({ status }: { status: Status }): ReactNode {
  return <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>;
}
