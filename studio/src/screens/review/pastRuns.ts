// What a changed flow would have done to the runs that are on record.

import { call } from "../../api/client";
import { asDraft, mainOf, within } from "../../api/files";
import { unlessMissing } from "../../api/problem";
import type { Bundle, Files, Schemas } from "../../api/types";
import type { Workspace } from "../../draft/workspace";
import { membersOf, textOf } from "../../flow/document";
import { idInRuns } from "../../flow/named";
import type { Route } from "../../shell/route";
import { recordFiles } from "../runs/sources";

/** The page holds their records, and sends them on in one request. */
export const MOST_RUNS = 500;
const AT_A_TIME = 100;

type Replayed = Schemas["Replayed"];

export interface PastRuns extends Replayed {
  /** Whether there are more in the period than were run again. */
  isPartial: boolean;
  /** What she calls each run, and where it opens. */
  linkOf(example: Schemas["Example"]): { label: string; route: Route };
}

interface Records {
  files: Files;
  paths: string[];
  isPartial: boolean;
  references: Map<string, string>;
}

async function ofFolder({ place }: Workspace, name: string, signal: AbortSignal): Promise<Records> {
  const read = async (path: string): Promise<[string, Files][]> => {
    const files = (await place.current(path))?.bundle.files ?? {};
    const { matching } = await call("post", "/v1/author/records", {
      body: { files, paths: [path], select: { flow: name, where: {} } },
      signal,
    });
    return matching ? [[path, files]] : [];
  };
  const all = (await Promise.all((await recordFiles(place, signal)).map(read))).flat();
  const files = Object.fromEntries(all.flatMap(([, own]) => Object.entries(own)));
  return { files, paths: all.map(([path]) => path), isPartial: false, references: new Map() };
}

async function ofHistory({ place }: Workspace, name: string, since: string, signal: AbortSignal): Promise<Records> {
  const [lines, setups, references] = [[] as string[], new Map<string, string>(), new Map<string, string>()];
  let [after, bytes]: [string | undefined, number] = [undefined, 0];
  do {
    const page: Schemas["HistoryPage"] = await call("get", "/v1/history", {
      query: { name, since, after, records: true, limit: AT_A_TIME },
      signal,
    });
    for (const { id, ref, record } of page.entries.filter((entry) => entry.kind === "flow" && entry.record)) {
      bytes += lines[lines.push(JSON.stringify({ ...record, pid: id })) - 1]?.length ?? 0;
      setups.set(textOf(membersOf(record).rules), id);
      if (ref) references.set(id, ref);
    }
    after = page.next ?? undefined;
  } while (after !== undefined && lines.length < MOST_RUNS && bytes < place.me.largest_upload / 8);
  const files: Files = {};
  for (const id of setups.values()) {
    Object.assign(
      files,
      (await call("get", "/v1/history/{id}/files", { name: id, signal }).catch(unlessMissing))?.files,
    );
  }
  const paths = lines.length ? ["record.jsonl"] : [];
  return { files: { ...files, "record.jsonl": lines.join("\n") }, paths, isPartial: after !== undefined, references };
}

/** It gives `undefined` if there is no run on record. */
export async function replayed(
  workspace: Workspace,
  flow: Bundle,
  since: string,
  signal: AbortSignal,
): Promise<PastRuns | undefined> {
  const { place, id } = workspace;
  const name = idInRuns(place, id, flow);
  const { files, paths, isPartial, references } = await (place.isFolder
    ? ofFolder(workspace, name, signal)
    : ofHistory(workspace, name, since, signal));
  if (paths.length === 0) return undefined;
  const draft = asDraft(flow);
  const body = {
    files: { ...draft.files, ...within("past-runs", files) },
    palettes: draft.palettes,
    services: draft.services,
    paths: paths.map((path) => `past-runs/${path}`),
    select: { flow: name, where: {} },
    changes: [`${name}=${mainOf(flow)}`, ...(flow.beside?.flows ?? [])],
  };
  const linkOf: PastRuns["linkOf"] = ({ pid, file }) => ({
    label: references.has(pid) ? `Case ${references.get(pid)}` : "A past run",
    route: { section: "runs", run: pid, file: place.isFolder ? file.replace("past-runs/", "") : undefined },
  });
  return { ...(await call("post", "/v1/author/replay", { body, signal })), isPartial, linkOf };
}
