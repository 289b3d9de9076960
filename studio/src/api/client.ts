// The one way to the host. Each route's request and reply have the types that its OpenAPI document gives.

import { Store } from "../store";
import { isObject, parseIfJson } from "./json";
import type { paths } from "./openapi";
import { Problem } from "./problem";
import type { Schemas } from "./types";

export const token = new Store<string | undefined>(undefined);
export const connection = new Store<"good" | "away" | "refused">("good");

type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;
type Reply<T> = T extends { responses: { 200: infer Answer } } ? Json<Answer> : never;
type Sent<T> = T extends { requestBody?: infer Body } ? Json<NonNullable<Body>> : never;
type Query<T> = T extends { parameters: { query?: infer Members } } ? Members : never;

interface Asking<Operation> {
  /** What fills the first parameter of the route's path, and what fills a second. */
  name?: string;
  second?: string;
  query?: Query<Operation>;
  body?: Sent<Operation>;
  signal?: AbortSignal;
}

const AWAY = { kind: "away", message: "The server does not answer." };

function away(signal: AbortSignal | null | undefined): Problem {
  // A request that was only given up says nothing of the host.
  if (!signal?.aborted || signal.reason?.name === "TimeoutError") connection.set("away");
  return new Problem(AWAY);
}

/** Addresses are relative, so that a proxy may put the whole host below a path of its own. */
export async function send(address: string, request: RequestInit): Promise<Response> {
  const response = await fetch(address, { cache: "no-store", ...request }).catch(() => undefined);
  if (response?.ok) return response;
  const refusal = parseIfJson((await response?.text().catch(() => "")) ?? "");
  if (isObject(refusal) && isObject(refusal.error)) throw new Problem(refusal.error as Schemas["Cause"]);
  if (response?.status === 413) throw new Problem({ kind: "limit", message: "This is too large for the server." });
  throw away(request.signal);
}

async function ask(method: string, route: string, asking: Asking<unknown>, accept: string): Promise<Response> {
  const members = Object.entries<unknown>(asking.query ?? {}).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(members.map(([name, value]) => [name, String(value)]));
  const names = [asking.name, asking.second];
  const path = route.replace(/\{\w+\}/g, () => encodeURIComponent(names.shift() ?? ""));
  const used = token.get();
  try {
    return await send(`..${path}${query.size ? `?${query}` : ""}`, {
      method: method.toUpperCase(),
      headers: { authorization: `Bearer ${used}`, accept },
      body: JSON.stringify(asking.body),
      signal: asking.signal,
    });
  } catch (thrown) {
    if (Problem.of(thrown).kind === "unauthorized" && used === token.get()) connection.set("refused");
    throw thrown;
  }
}

export async function call<Route extends keyof paths, Method extends "get" | "post" | "delete">(
  method: Method,
  route: Route,
  asking: Asking<paths[Route][Method]> = {},
): Promise<Reply<paths[Route][Method]>> {
  const response = await ask(method, route, asking as Asking<unknown>, "application/json");
  const reply = parseIfJson(await response.text().catch(() => ""));
  if (reply === undefined) throw away(asking.signal);
  return reply as Reply<paths[Route][Method]>;
}

/** The whole lines of a reply, as they come. It just ends if the reply is cut off. */
async function* linesOf(response: Response): AsyncGenerator<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const piece = await reader?.read().catch(() => undefined);
    if (piece?.value === undefined) return;
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

/** Works out what a change would do to the decisions in history, and tells its progress as it goes. */
export async function effectOnHistory(
  asking: Asking<paths["/v1/registry/{name}/effect"]["post"]>,
  tell: (progress: Schemas["Progress"]) => void,
): Promise<Schemas["Effects"]> {
  const response = await ask("post", "/v1/registry/{name}/effect", asking as Asking<unknown>, "application/x-ndjson");
  for await (const text of linesOf(response)) {
    const line = parseIfJson(text) as Schemas["EffectLine"];
    if ("result" in line) return line.result;
    if ("error" in line) throw new Problem(line.error);
    tell(line.progress);
  }
  throw away(asking.signal);
}

/** Tells each time that a run has got further, until the stream ends. A browser's own `EventSource` can send no token. */
export async function followRun(name: string, tell: () => void, signal: AbortSignal): Promise<undefined> {
  for await (const line of linesOf(await ask("get", "/v1/runs/{pid}/events", { name, signal }, "text/event-stream"))) {
    if (line === "event: run") tell();
  }
}
