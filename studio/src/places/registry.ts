// The versions of one name on a host, and what people have done with them.

import { call } from "../api/client";
import { bundleOf } from "../api/files";
import { Problem, unlessMissing } from "../api/problem";
import type { Bundle, Schemas } from "../api/types";

export interface Standing {
  listed?: Schemas["Listed"];
  /** The audit trail of the name, with the oldest first. */
  trail: Schemas["AuditEntry"][];
}

/** A rule and a flow may have one name, so a flow's id has a mark that no name can have. */
const FLOW_MARK = "~";

export const flowIdOf = (name: string): string => name + FLOW_MARK;
export const idOf = ({ name, kind }: Schemas["Listed"]): string => (kind === "flow" ? flowIdOf(name) : name);
export const nameOf = (id: string): string => id.replace(FLOW_MARK, "");
export const kindOf = (id: string): Schemas["Kind"] => (id.endsWith(FLOW_MARK) ? "flow" : "rule");

export async function listedOf(id: string, signal?: AbortSignal): Promise<Schemas["Listed"] | undefined> {
  const listing = await call("get", "/v1/registry/{name}", { name: nameOf(id), signal }).catch(unlessMissing);
  return listing?.names.find((own) => own.kind === kindOf(id));
}

export async function trailOf(id: string, signal?: AbortSignal): Promise<Schemas["AuditEntry"][]> {
  const trail: Schemas["AuditEntry"][] = [];
  let after: string | undefined;
  do {
    const page = await call("get", "/v1/audit", { query: { name: nameOf(id), limit: 1000, after }, signal });
    trail.push(...page.entries.filter((entry) => entry.kind === kindOf(id)));
    after = page.next ?? undefined;
  } while (after !== undefined);
  return trail;
}

export async function standingOf(id: string, signal?: AbortSignal): Promise<Standing> {
  const [listed, trail] = await Promise.all([listedOf(id, signal), trailOf(id, signal)]);
  return { listed, trail };
}

/** Whether an entry of the trail made its version live for all calls. */
export function isFullRelease({ action, detail }: Schemas["AuditEntry"]): boolean {
  return action === "release" ? detail === undefined : action === "push" && detail !== "held";
}

/** The stored versions that have never been live. */
export function waitingIn({ listed, trail }: Standing): string[] {
  const released = new Set([listed?.live, ...trail.filter(isFullRelease).map((entry) => entry.version)]);
  return listed?.versions.map((own) => own.version).filter((version) => !released.has(version)) ?? [];
}

export async function filesOf(id: string, version: string, signal?: AbortSignal): Promise<Bundle> {
  const query = { version, kind: kindOf(id) };
  const upload = await call("get", "/v1/registry/{name}/files", { name: nameOf(id), query, signal });
  if (upload.files) return bundleOf(upload);
  if (upload.flow) return bundleOf({ files: { "flow.json": JSON.stringify(upload.flow, null, 2) } });
  const message = `Version ${version} was stored without its files, so it cannot be shown. Bring its files from Home to work on it here.`;
  throw new Problem({ kind: "input", message });
}

/** Stores a version that is not live yet. Its number has never been used, not even by one that was removed. */
export async function store(id: string, bundle: Bundle, comment: string): Promise<string> {
  const trail = await trailOf(id);
  const numbers = trail.map((entry) => Number(entry.version?.match(/^v?(\d{1,6})(\.|$)/)?.[1] ?? 0));
  const version = String(numbers.reduce((most, own) => Math.max(most, own), 0) + 1);
  const body = { ...bundle, version, hold: true, comment };
  try {
    return (await call("post", "/v1/registry/{name}", { name: nameOf(id), body })).version;
  } catch (thrown) {
    if (Problem.of(thrown).kind !== "conflict" || (await trailOf(id)).length === trail.length) throw thrown;
    const message = "A colleague has sent a version at this very moment. Look at the list of versions, and ask again.";
    throw new Problem({ kind: "conflict", message });
  }
}
