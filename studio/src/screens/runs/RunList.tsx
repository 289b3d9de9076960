import { type ReactNode, useEffect } from "react";
import { flowsIn } from "../../flow/named";
import type { Place } from "../../places/place";
import { linkTo, type Route, stay } from "../../shell/route";
import { Busy, Empty, Notice, ProblemNotice } from "../../ui/Notice";
import { useLoad } from "../../ui/useLoad";
import { usePages } from "../../ui/usePages";
import { Words } from "../../ui/Words";
import { formatTime } from "../../ui/wording";
import { STATUSES, StatusBadge } from "./Status";
import { type Filter, type ListedRun, runsOf } from "./sources";

const PAUSE_BEFORE_SEARCH = 250;
const LOOK_EVERY = 10_000;

function Filters({ place, route, seen }: { place: Place; route: Route; seen: string[] }): ReactNode {
  const flows = useLoad((signal) => flowsIn(place, signal), [place]).value?.map(({ name }) => name) ?? [];
  const names = [...new Set([...flows, ...seen, ...(route.flow ? [route.flow] : [])])].toSorted();
  const box = (name: keyof Filter): { value: string; onChange(event: { target: { value: string } }): void } => ({
    value: route[name] ?? "",
    onChange: ({ target }) => stay({ ...route, [name]: target.value || undefined }),
  });
  return (
    <search className="filters">
      <label className="field grow">
        {place.isFolder ? "A value in the case" : "Reference"}
        <input type="search" placeholder="Such as a claim's number" autoComplete="off" {...box("ref")} />
      </label>
      <label className="field">
        Flow
        <select {...box("flow")}>
          <option value="">Any</option>
          {names.map((name) => (
            <option key={name} value={name}>
              {place.titleOf(name)}
            </option>
          ))}
        </select>
      </label>
      <label className="field">
        State
        <select {...box("status")}>
          <option value="">Any</option>
          {Object.entries(STATUSES)
            .filter(([, { isOver }]) => isOver || !place.isFolder)
            .map(([status, { label }]) => (
              <option key={status} value={status}>
                {label}
              </option>
            ))}
        </select>
      </label>
      <label className="field">
        From
        <input type="date" {...box("from")} />
      </label>
      <label className="field">
        To
        <input type="date" {...box("to")} />
      </label>
    </search>
  );
}

function Row({ place, run }: { place: Place; run: ListedRun }): ReactNode {
  return (
    <tr>
      <th scope="row">
        <a href={linkTo(run.route)}>{run.reference ?? (place.isFolder ? `In ${run.route.file}` : "No reference")}</a>
      </th>
      <td>
        {place.titleOf(run.name)}
        <span className="muted">
          {run.version && `, version ${run.version}`}
          {run.isCall && " (a rule alone)"}
        </span>
      </td>
      <td>
        <StatusBadge status={run.status} />
      </td>
      <td className="muted">{run.at && formatTime(run.at)}</td>
    </tr>
  );
}

export function RunList({ place, route }: { place: Place; route: Route }): ReactNode {
  const { ref, flow, status, from, to } = route;
  const filter = JSON.stringify([ref, flow, status, from, to]);
  const runs = usePages(
    (after, signal) => runsOf(place, route, after, signal),
    [place, filter],
    ref ? PAUSE_BEFORE_SEARCH : 0,
  );
  const { isPaged, again } = runs;
  useEffect(() => {
    document.title = "Runs · Pointsman";
    const timer = isPaged || place.isFolder ? undefined : setInterval(again, LOOK_EVERY);
    return () => clearInterval(timer);
  }, [isPaged, again, place]);
  const isNarrowed = [ref, flow, status, from, to].some(Boolean);
  return (
    <div className="page">
      <div className="column stack">
        <h1>Runs</h1>
        <p className="muted">Each case that goes through a flow is a run. Open one to see where it went, and why.</p>
        <Filters place={place} route={route} seen={runs.items.map(({ name }) => name)} />
        <ProblemNotice problem={runs.problem} again={again} />
        {runs.gaps.map((gap) => (
          <Notice key={gap} tone="info">
            <Words>{gap}</Words>
          </Notice>
        ))}
        {runs.items.length > 0 && (
          <div className="card flush">
            <table className="listing">
              <thead>
                <tr>
                  <th scope="col">{place.isFolder ? "Run" : "Reference"}</th>
                  <th scope="col">Flow</th>
                  <th scope="col">State</th>
                  <th scope="col">{place.isFolder || ref?.trim() ? "Began" : "Last changed"}</th>
                </tr>
              </thead>
              <tbody>
                {runs.items.map((run) => (
                  <Row key={run.key} place={place} run={run} />
                ))}
              </tbody>
            </table>
          </div>
        )}
        {runs.isLoading && <Busy>Looking for runs…</Busy>}
        {runs.more && (
          <button type="button" className="link" onClick={runs.more}>
            Show older runs
          </button>
        )}
        {!runs.isLoading && !runs.problem && runs.items.length === 0 && (
          <Empty title={isNarrowed ? "No run fits that" : "There are no runs yet"}>
            <p>
              {isNarrowed
                ? "A reference must be given whole. Check it, or take a filter away."
                : place.isFolder
                  ? "Runs show here once a file of their records is in this folder. To run a case now, open a flow and choose Try."
                  : "They show here once a program sends a case to a flow that is live."}
            </p>
          </Empty>
        )}
      </div>
    </div>
  );
}
