// Where runs come from: a host's store, or the files of records in a folder.

import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import type { Place } from "../../places/place";
import type { Route } from "../../shell/route";
import type { Page } from "../../ui/usePages";
import { counted } from "../../ui/wording";

export type Status = Schemas["RunStatus"];

export interface ListedRun {
  key: string;
  route: Route;
  name: string;
  isCall: boolean;
  reference?: string | null;
  version?: string | null;
  status: Status;
  at?: string | null;
}

export type Filter = Pick<Route, "ref" | "flow" | "status" | "from" | "to">;

/** A day begins at her own midnight. */
function instantOf(day: string | undefined, daysLater: number): string | undefined {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.getFullYear() >= 1971 && date.getFullYear() <= 9999 ? date.toISOString() : undefined;
}

function ofEntry(entry: Schemas["HistoryEntry"], at: string | null | undefined): ListedRun {
  const { id, name, kind, ref, version, status } = entry;
  return {
    key: id,
    route: { section: "runs", run: id },
    name,
    isCall: kind === "rule",
    reference: ref,
    version,
    status,
    at,
  };
}

export const recordFiles = async (place: Place, signal: AbortSignal): Promise<string[]> =>
  (await place.list(signal)).items.map(({ id }) => id).filter((id) => /\.(jsonl|ndjson)$/i.test(id));

async function inFolder(place: Place, filter: Filter, signal: AbortSignal): Promise<Page<ListedRun>> {
  const select = { flow: filter.flow, since: instantOf(filter.from, 0), until: instantOf(filter.to, 1), where: {} };
  const inFile = async (file: string): Promise<Required<Omit<Page<ListedRun>, "next">>> => {
    const files = { [file]: (await place.current(file))?.bundle.files[file] ?? "" };
    const body = { files, paths: [file], select, status: filter.status, holding: filter.ref?.trim() || undefined };
    const { records, matching, unreadable, first_unreadable } = await call("post", "/v1/author/records", {
      body,
      signal,
    });
    const gaps = [
      unreadable > 0 &&
        `In \`${file}\`, ${counted(unreadable, "line")} could not be read as a run. See ${first_unreadable}`,
      matching > records.length &&
        `These are the last ${records.length} of ${counted(matching, "run")} in \`${file}\`. Search for an earlier one.`,
    ];
    const items = records.map(
      ({ pid, flow, at, status }): ListedRun => ({
        key: `${file} ${pid}`,
        route: { section: "runs", run: pid, file },
        name: flow,
        isCall: false,
        status: (status ?? "running") as Status,
        at,
      }),
    );
    return { items, gaps: gaps.filter((gap) => gap !== false) };
  };
  const all = await Promise.all((await recordFiles(place, signal)).map(inFile));
  return {
    items: all.flatMap(({ items }) => items).toSorted((left, right) => (right.at ?? "").localeCompare(left.at ?? "")),
    gaps: all.flatMap(({ gaps }) => gaps),
  };
}

export async function runsOf(
  place: Place,
  filter: Filter,
  after: string | undefined,
  signal: AbortSignal,
): Promise<Page<ListedRun>> {
  if (place.isFolder) return inFolder(place, filter, signal);
  const [ref, status] = [filter.ref?.trim(), filter.status as Status | undefined];
  const query = { name: filter.flow, since: instantOf(filter.from, 0), until: instantOf(filter.to, 1), after };
  if (ref) {
    const { entries, next } = await call("get", "/v1/history", { query: { ...query, ref }, signal });
    const found = entries.filter((entry) => !status || entry.status === status);
    return { items: found.map((entry) => ofEntry(entry, entry.at)).toReversed(), next };
  }
  const { entries, next } = await call("get", "/v1/activity", { query: { ...query, status }, signal });
  return { items: entries.map((entry) => ofEntry(entry, entry.changed_at)), next };
}

export type ExplainedRun = Schemas["Explanation"] &
  Pick<ListedRun, "name" | "isCall" | "reference" | "version" | "status" | "at"> & { waits: Schemas["Awaited"][] };

export async function explainedRun(
  place: Place,
  { run = "", file }: Route,
  signal: AbortSignal,
): Promise<ExplainedRun> {
  if (file === undefined) {
    const own = await call("get", "/v1/history/{id}", { name: run, query: { drawing: true }, signal });
    return { ...own, isCall: own.kind === "rule", reference: own.ref, waits: own.waits ?? [] };
  }
  const body = {
    files: (await place.current(file))?.bundle.files,
    paths: [file],
    select: { pid: run, where: {} },
    drawing: true,
  };
  const own = await call("post", "/v1/author/explain", { body, signal });
  const [name = "", status] = [own.drawing?.flow, (own.drawing?.status ?? "running") as Status];
  return { ...own, name, status, isCall: own.title.startsWith("Call"), at: own.summary.split(",")[0], waits: [] };
}
