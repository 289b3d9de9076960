// What waits for her. The list never moves under her finger: a card that she has answered stays where it is.

import { RefreshCw } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { call } from "../../api/client";
import { Problem } from "../../api/problem";
import type { Schemas } from "../../api/types";
import type { Place } from "../../places/place";
import { linkTo } from "../../shell/route";
import type { SectionProps } from "../../shell/screen";
import { Dialog } from "../../ui/Dialog";
import { Facts } from "../../ui/Facts";
import { Busy, Empty, Notice, ProblemNotice } from "../../ui/Notice";
import { type Page, usePages } from "../../ui/usePages";
import { formatTime, labelOf } from "../../ui/wording";

type Approval = Schemas["Approval"] & { key: string };

interface Answer {
  label: string;
  /** A wait that offers no choice takes none. */
  tags?: string[];
}

const LOOK_EVERY = 5_000;

function answersTo({ choices, has_else }: Approval): Answer[] {
  if (choices.length === 0) return [{ label: "Done" }];
  const all = choices.map((tag) => ({ label: labelOf(tag), tags: [tag] }));
  return has_else ? [...all, { label: "None of these", tags: [] }] : all;
}

function Card({ place, approval }: { place: Place; approval: Approval }): ReactNode {
  const { pid, signal, wait, title, ref, flow, since, until, facts } = approval;
  const [[chosen, choose], [outcome, setOutcome]] = [useState<Answer>(), useState<Answer | "late">()];
  const send = async (form: FormData): Promise<void> => {
    const note = String(form.get("note") ?? "").trim() || undefined;
    const asking = { name: pid, second: signal, query: { wait }, body: { tags: chosen?.tags, note } };
    try {
      await call("post", "/v1/runs/{pid}/signals/{name}", asking);
      setOutcome(chosen);
    } catch (thrown) {
      if (!["conflict", "not_found"].includes(Problem.of(thrown).kind)) throw thrown;
      setOutcome("late");
    }
  };
  const name = ref ? `Case ${ref}` : place.titleOf(flow);
  return (
    <li className="card stack approval">
      <div className="stack tight">
        <h2>
          {name}: {title}
        </h2>
        <p className="muted small">
          {ref && `${place.titleOf(flow)} · `}Waiting since {formatTime(since)}
          {until && ` · Answer by ${formatTime(until)}`}
        </p>
      </div>
      {facts === undefined ? <p className="muted">Its facts are too many to show here.</p> : <Facts value={facts} />}
      {place.may("view") && <a href={linkTo({ section: "runs", run: pid })}>How it got here</a>}
      <div className="answers">
        {outcome === "late" && (
          <Notice tone="warning">This has been answered already, or has ended. Nothing was changed.</Notice>
        )}
        {typeof outcome === "object" && (
          <Notice tone="good">
            You answered <strong>{outcome.label}</strong>.
          </Notice>
        )}
        {!outcome &&
          answersTo(approval).map((answer) => (
            <button
              key={JSON.stringify(answer.tags)}
              type="button"
              className={answer.tags?.[0] === "approve" ? "primary" : undefined}
              onClick={() => choose(answer)}
            >
              {answer.label}
            </button>
          ))}
      </div>
      {chosen && (
        <Dialog
          title={`${name}: ${chosen.label}?`}
          confirm={{ label: chosen.label, run: send }}
          onClose={() => choose(undefined)}
        >
          <p>The case goes on at once, and your answer cannot be taken back.</p>
          {approval.has_key && (
            // It is folded away, or a phone would open its keyboard over the buttons.
            <details>
              <summary>Add a note</summary>
              <label className="field">
                A note for the record
                <input name="note" maxLength={500} autoComplete="off" />
              </label>
            </details>
          )}
        </Dialog>
      )}
    </li>
  );
}

async function pageAfter(after: string | undefined, signal: AbortSignal): Promise<Page<Approval>> {
  const { approvals, next } = await call("get", "/v1/approvals", { query: { after }, signal });
  return { items: approvals.map((own) => ({ ...own, key: `${own.pid} ${own.wait}` })), next };
}

function Waiting({ place }: { place: Place }): ReactNode {
  const { items, problem, isLoading, more, again } = usePages(pageAfter, [place]);
  const isEmpty = !isLoading && !problem && items.length === 0;
  useEffect(() => {
    const timer = isEmpty ? setInterval(again, LOOK_EVERY) : undefined;
    return () => clearInterval(timer);
  }, [isEmpty, again]);
  return (
    <div className="column narrow stack">
      <div className="row">
        <h1 className="grow">Approvals</h1>
        <button type="button" onClick={again}>
          <RefreshCw aria-hidden />
          Look again
        </button>
      </div>
      <ProblemNotice problem={problem} again={again} />
      <ul className="stack">
        {items.map((approval) => (
          <Card key={approval.key} place={place} approval={approval} />
        ))}
      </ul>
      {isLoading && <Busy>Looking for what waits for you…</Busy>}
      {more && (
        <button type="button" onClick={more}>
          Show more
        </button>
      )}
      {isEmpty && (
        <Empty title="Nothing waits for you">
          <p>A case shows here as soon as it needs your answer.</p>
        </Empty>
      )}
    </div>
  );
}

export default function Approvals({ place }: SectionProps): ReactNode {
  useEffect(() => {
    document.title = "Approvals · Pointsman";
  }, []);
  return (
    <div className="page">
      {place.isFolder ? (
        <div className="empty">
          <h1>Nothing waits in a folder</h1>
          <p>A case can wait for someone only on a server. To play the approver here, open a flow and choose Try.</p>
          <a href={linkTo({})}>See the flows</a>
        </div>
      ) : (
        <Waiting place={place} />
      )}
    </div>
  );
}
