import { CircleAlert, CircleCheck, Info, LoaderCircle, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Problem } from "../api/problem";
import { Words } from "./Words";
import { explain } from "./wording";

export type Tone = "error" | "warning" | "info" | "good";

const ICONS = { error: CircleAlert, warning: TriangleAlert, info: Info, good: CircleCheck };

export function ToneIcon({ tone }: { tone: Tone }): ReactNode {
  const Icon = ICONS[tone];
  return <Icon className={`tone ${tone}`} aria-hidden />;
}

export function Notice({ tone, children, action }: { tone: Tone; children: ReactNode; action?: ReactNode }): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === "error" ? "alert" : "status"}>
      <ToneIcon tone={tone} />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

export function ProblemNotice({ problem, again }: { problem: Problem | undefined; again?: () => void }): ReactNode {
  const action = again && problem?.mayPass && (
    <button type="button" onClick={again}>
      Try again
    </button>
  );
  return (
    problem && (
      <Notice tone="error" action={action}>
        <Words>{explain(problem)}</Words>
      </Notice>
    )
  );
}

export function Busy({ children }: { children: ReactNode }): ReactNode {
  return (
    <p className="busy" role="status">
      <LoaderCircle aria-hidden />
      {children}
    </p>
  );
}

export function Badge({ tone, children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone ?? ""}`}>{children}</span>;
}

export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}
