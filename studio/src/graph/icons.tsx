import {
  Blocks,
  CircleHelp,
  CirclePlay,
  Clock,
  Code2,
  Flag,
  GitFork,
  Hourglass,
  type LucideIcon,
  Merge,
  Plug,
  Server,
  Table2,
  UserCheck,
  Workflow,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Kind } from "../flow/kinds";

const ICONS: Record<Kind, LucideIcon> = {
  start: CirclePlay,
  end: Flag,
  join: Merge,
  rule: Table2,
  script: Code2,
  code: Code2,
  test: GitFork,
  entry: Blocks,
  approval: UserCheck,
  wait: Hourglass,
  delay: Clock,
  service: Server,
  plugin: Plug,
  call: Workflow,
  unknown: CircleHelp,
};

export function KindIcon({ kind }: { kind: Kind }): ReactNode {
  const Icon = ICONS[kind];
  return <Icon className={`kind kind-${kind}`} aria-hidden />;
}
