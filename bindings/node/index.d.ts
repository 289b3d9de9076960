/**
 * A rule engine whose rules nobody has to trust.
 *
 * Each method that ends in `Async` does its work off the event loop. A scope, data or context is any value that has
 * JSON, or a `Buffer` of JSON. A `BigInt` keeps its digits, and an integer beyond 2^53 comes back as one.
 */

export type Path = string | URL;

/** Limits that differ from the defaults. Sizes are in bytes. Those from `nodes` on are for a flow's runs. */
export interface Limits {
  fuel?: number;
  memory?: number;
  timeoutMs?: number;
  stack?: number;
  input?: number;
  depth?: number;
  source?: number;
  project?: number;
  component?: number;
  tags?: number;
  tagSize?: number;
  value?: number;
  logs?: number;
  nodes?: number;
  passes?: number;
  runFuel?: number;
  runTimeoutMs?: number;
  requestTimeoutMs?: number;
  context?: number;
  matches?: number;
}

export interface SandboxOptions {
  limits?: Limits;
  /** Public keys, or their files. Only a package that one of them signed then loads. */
  trustedKeys?: Path | readonly Path[];
  /** With trusted keys, still load source, which has no signature. */
  allowSource?: boolean;
  /** Is given each line that a rule logs, after the call. */
  onLog?: (line: string) => unknown;
  /** The folder for native code. */
  cache?: Path;
}

export interface RuleOptions extends SandboxOptions {
  /** For Rego source: the rule that gives the result. By default, `tags`. */
  result?: string;
  /** For Rego source: makes a failing builtin an error, where it would be undefined. */
  strict?: boolean;
  /** For Rego source: reads the older syntax. */
  v0Compatible?: boolean;
  /** For a table: whether the first row that fits decides, or each. */
  hit?: "first" | "all";
}

export interface SourceOptions extends RuleOptions {
  /** By default, `js`. */
  language?: "js" | "rego" | "csv";
}

export interface CallOptions {
  /** Where the rule's clock stands. By default, the present. */
  now?: Date | string;
  /** What its random numbers come from. By default, a fresh seed. */
  seed?: number | bigint;
  /** For this call, in place of those that it was loaded with. */
  limits?: Limits;
}

/** A rule that is ready to be called. Each call starts from pristine state. */
export class Rule {
  private constructor();
  /** Loads a `.js`, `.ts`, `.rego` or `.wasm` file, a table (`.csv`, `.tsv`, `.xlsx`), or a Rego folder or bundle. */
  static load(path: Path, options?: RuleOptions): Rule;
  static loadAsync(path: Path, options?: RuleOptions): Promise<Rule>;
  /** Compiles source, inside the sandbox. */
  static fromSource(source: string, options?: SourceOptions): Rule;
  static fromSourceAsync(source: string, options?: SourceOptions): Promise<Rule>;
  /** Loads the bytes of a `.wasm` file. */
  static fromPackage(bytes: Uint8Array, options?: RuleOptions): Rule;
  static fromPackageAsync(bytes: Uint8Array, options?: RuleOptions): Promise<Rule>;
  /** `sha256:<hex>` of the package, or of the source and its options. */
  readonly digest: string;
  /** The tags to follow. The rule sees `scope` as `input`, and `data` as `data`. */
  tags(scope: unknown, data?: unknown, options?: CallOptions): string[];
  tagsAsync(scope: unknown, data?: unknown, options?: CallOptions): Promise<string[]>;
  /** The rule's result as any JSON value, or `undefined`. */
  value<Value = unknown>(scope: unknown, data?: unknown, options?: CallOptions): Value;
  valueAsync<Value = unknown>(scope: unknown, data?: unknown, options?: CallOptions): Promise<Value>;
  /** The tags and the value of one call, with its seed. */
  evaluate(scope: unknown, data?: unknown, options?: CallOptions): Evaluation;
  evaluateAsync(scope: unknown, data?: unknown, options?: CallOptions): Promise<Evaluation>;
}

/** What one call gave. */
export interface Evaluation {
  tags: string[];
  /** The result that the tags were read from, with any outputs beside them. */
  value: Json;
  /** What its random numbers came from. Pass it as `seed` to repeat the call. */
  seed: number;
  fuel: number;
}

/** A position in a rule's source. Lines and columns count from 1. */
export interface Place {
  file: string;
  line: number;
  column: number;
  excerpt: string;
}

/** Why a rule or a flow did not load, or a rule gave no answer. */
export class RuleError extends Error {
  private constructor();
  /** What a program can match on, such as `compile`, `exception`, `fuel`, `timeout` or `input`. */
  readonly kind: string;
  /** Where in the rule's source, if that is known. */
  readonly place: Place | null;
  /** Whether the same call may succeed later. */
  readonly transient: boolean;
  /** What the rule logged before it failed. */
  readonly logs: string[];
}

/** JSON whose shape only the application knows. */
// biome-ignore lint/suspicious/noExplicitAny: as `JSON.parse` gives it
export type Json = any;

/** What a node asks of a service. */
export interface Request {
  /** The node's scoped value. */
  data: Json;
  /** The node's `op`, with its placeholders resolved. */
  op: Json;
  /** The node itself. */
  node: Record<string, Json>;
  /** The value of each `{PARAMETER}` in the service's topic. */
  parameters: Record<string, string>;
  /** Such as `pid`, `Idempotency-Key` and `recv_subject`. */
  headers: Record<string, string>;
}

/** A service's answer that does more than give an output. */
export class Reply {
  private constructor();
  /** Takes the edges with these tags. */
  static route(tags: string | Iterable<string>, output?: unknown): Reply;
  /** Takes no edge, which parks the branch. */
  static stop(output?: unknown): Reply;
  /** Fails the node, and is written to the context. */
  static error(message: unknown): Reply;
}

/** Returns a `Reply`, an output or nothing; under `runAsync`, also a promise of one. If it throws, its node fails. */
export type Service = (request: Request) => unknown;

export interface FlowOptions extends SandboxOptions {
  /** A function for each topic, such as `svc.risk` or `svc.save.{TABLE}`. */
  services?: Record<string, Service>;
  /** A mock file, or what one holds, for plugins and for services that have no function. */
  mocks?: Path | object;
  /** The files of the flows that it calls. */
  flows?: Path | readonly Path[];
  /** For a canvas: folders of palette entries. */
  palettes?: Path | readonly Path[];
  /** For a canvas: the topic of each service's name. */
  serviceNames?: Record<string, string>;
  /** A file that gets a record of each run, for `pointsman explain` and `pointsman replay`. */
  record?: Path;
}

export interface RunOptions {
  /** For this run, beside those that the flow was loaded with. */
  services?: Record<string, Service>;
  /** The start nodes. By default, the one that no edge enters. */
  start?: string | readonly string[];
  /** Where the rules' clock stands. By default, the present. */
  now?: Date | string;
  /** What the rules' random numbers come from. By default, a random one. */
  seed?: number | bigint;
  /** Headers for every request. */
  meta?: Record<string, string>;
  /** Whether a failed node takes no edge at all. */
  stopOnError?: boolean;
  /** The `header` of a parked run. `start` then names the parked node's successors. */
  resume?: object;
  /** Is given each event. */
  onEvent?: (event: Record<string, Json>) => unknown;
}

/** How one run of a flow went. */
export interface Run {
  /** Whether it completed, and no node failed. */
  ok: boolean;
  /** A node that fails makes it `failed`, unless an `_exception` edge or `continue_on_error` handles that. */
  status: "completed" | "failed" | "stopped";
  /** The final context. */
  context: Json;
  /** The ids of the nodes that ran, in order. One of another flow is `<flow>:<node>`. */
  visited: string[];
  /** The first 100. */
  errors: { flow: string; node: string; msg: string; code: number; kind: "node" | "system" }[];
  warnings: string[];
  fuel: number;
  /** What its random numbers came from. */
  seed: number;
  pid: string;
  /** What a later run needs to go on from a parked one. */
  header: Record<string, Json>;
}

/** A flow with its rules loaded. It runs in this process, with no NATS. */
export class Flow {
  private constructor();
  /** Loads a flow or a canvas, and the packages that it names. */
  static load(path: Path, options?: FlowOptions): Flow;
  static loadAsync(path: Path, options?: FlowOptions): Promise<Flow>;
  /** Runs it to its end, calling its services one at a time. It throws only if it cannot run, so look at `ok`. */
  run(context?: unknown, options?: RunOptions): Run;
  /** The same, but services may return promises, and those of parallel branches overlap. */
  runAsync(context?: unknown, options?: RunOptions): Promise<Run>;
}
