// Every version of a rule, with who did what to it, when and why.

import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { isFullRelease, type Standing, waitingIn } from "../../places/registry";
import { linkTo } from "../../shell/route";
import { Badge } from "../../ui/Notice";
import { useSome } from "../../ui/useSome";
import { formatTime, personName } from "../../ui/wording";

const AT_FIRST = 8;

function deedOf(entry: Schemas["AuditEntry"], wasLive: boolean): string {
  const { action, detail } = entry;
  if (action === "push") return isFullRelease(entry) ? "Written and released" : "Written";
  if (action === "rollback") return wasLive ? "Rolled back" : "Trial ended";
  if (action === "remove") return wasLive ? "Removed" : "Turned down";
  if (isFullRelease(entry)) return "Released";
  return detail === "as a shadow" ? "Run beside the live one" : `Given ${detail?.match(/[\d.]+%/)?.[0]} of cases`;
}

export function Versions({ id, standing, shown }: { id: string; standing: Standing; shown?: string }): ReactNode {
  const { listed, trail } = standing;
  const [stored, waiting] = [listed?.versions.map((own) => own.version) ?? [], waitingIn(standing)];
  const byVersion = Map.groupBy(trail, (entry) => entry.version ?? "");
  const [versions, more] = useSome([...new Set([...byVersion.keys(), ...stored])].filter(Boolean).reverse(), AT_FIRST);
  return (
    <section className="card stack">
      <h2>Versions</h2>
      {versions.length === 0 && <p className="muted">Your draft will be the first.</p>}
      <ol className="versions">
        {versions.map((version) => {
          const entries = byVersion.get(version) ?? [];
          return (
            <li key={version} className="stack tight" aria-current={version === shown}>
              <div className="row wrap">
                {stored.includes(version) ? (
                  <a href={linkTo({ id, screen: "review", version })}>Version {version}</a>
                ) : (
                  <strong>Version {version}</strong>
                )}
                {version === listed?.live && <Badge tone="good">Live</Badge>}
                {version === listed?.trial?.version ? (
                  <Badge tone="info">On trial</Badge>
                ) : (
                  waiting.includes(version) && <Badge tone="info">Waiting for review</Badge>
                )}
              </div>
              {entries.map((entry, place) => (
                <div key={entry.at + entry.action} className="small">
                  <p className="muted">
                    {deedOf(entry, entries.slice(0, place).some(isFullRelease))} by {personName(entry.who)},{" "}
                    {formatTime(entry.at)}
                  </p>
                  {entry.comment && <q>{entry.comment}</q>}
                </div>
              ))}
            </li>
          );
        })}
      </ol>
      {more}
    </section>
  );
}
