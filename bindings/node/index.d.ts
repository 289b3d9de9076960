/**
 * A rule engine whose rules nobody has to trust.
 *
 * Each method that ends in `Async` does its work off the event loop. A scope, data or context is any value that has
 * JSON, or a `Buffer` of JSON. A `BigInt` keeps its digits, and an integer beyond 2^53 comes back as one.
 */

export type Path = string | URL;

/** Files in memory, by their relative paths. What is loaded from them can reach no others, so they may be anyone's. */
export type Files = Readonly<Record<string, string | Uint8Array>>;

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
  /** Paths are then looked for among these, and not on the disk. */
  files?: Files;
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
  /** A JSON Schema of the scope, or its files. A rule that reads what the schema lacks does not load. */
  scopeSchema?: object | Path | readonly Path[];
}

export interface SourceOptions extends RuleOptions {
  /** By default, `js`. */
  language?: "js" | "ts" | "rego" | "csv" | "tsv";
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
  /**
   * The tags for each scope, in their order. A scope that fails has its `RuleError` in their place.
   * The limits hold for each scope, and a large batch is spread over the cores.
   */
  tagsBatch(scopes: Iterable<unknown>, data?: unknown, options?: CallOptions): (string[] | RuleError)[];
  tagsBatchAsync(scopes: Iterable<unknown>, data?: unknown, options?: CallOptions): Promise<(string[] | RuleError)[]>;
  /** The value for each scope, or its `RuleError`. */
  valueBatch<Value = unknown>(scopes: Iterable<unknown>, data?: unknown, options?: CallOptions): (Value | RuleError)[];
  valueBatchAsync<Value = unknown>(
    scopes: Iterable<unknown>,
    data?: unknown,
    options?: CallOptions,
  ): Promise<(Value | RuleError)[]>;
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
  /** The mistakes that the message lists, such as a table's cells or a flow's nodes, each with its code and place. */
  readonly findings: Finding[];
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

/** A line of source, a cell of a table, or a node of a flow. It has only the members that apply. */
export interface FindingPlace {
  file?: string;
  line?: number;
  column?: number;
  sheet?: string;
  cell?: string;
  row?: number;
  flow?: string;
  node?: string;
  title?: string;
}

/** One thing that was found without running anything. */
export interface Finding {
  level: "error" | "warning" | "info";
  code: string;
  message: string;
  place: FindingPlace;
  /** For a table: a scope that shows it. */
  example?: Json;
}

/** An error within a result. */
export interface Failure {
  kind: string;
  message: string;
  place?: FindingPlace;
  findings?: Finding[];
}

export interface Evaluated {
  tags?: string[];
  value?: Json;
  /** Why the call failed. There are no tags then. */
  error?: Failure;
  /** For a table: the rows that decided. */
  rows?: number[];
  /** For a table: the rows that decided on each sheet, with their cells. `value` and `against` are JSON text. */
  sheets?: {
    sheet?: string;
    rows: number[];
    cells: { row: number; heading: string; written?: string; value?: string; against?: string }[];
  }[];
  fuel: number;
  seed: number | bigint;
  logs: string[];
}

export interface Checked {
  findings: Finding[];
  /** The fields that make a table's call fail if they are missing or of another kind. */
  fallible: string[];
}

export type TableAnswer = { rows: number[]; tags: string[]; value: Json } | { error: string };

export interface Difference {
  /** A change has a `sheet` if it is an earlier sheet's. Its `example` is null if that depends on a formula. */
  changes: { sheet?: string; scopes: string; example: Json; old: TableAnswer; new: TableAnswer }[];
  /** This is false if it was too hard to prove that there are no other changes. */
  complete: boolean;
  /** The tags that only the new table can give. */
  new_tags: string[];
}

export interface TestedCase {
  name: string;
  /** The case passed if there are none. */
  mismatches: { what: string; expected: string; actual: string }[];
  logs: string[];
  fuel: number;
  seconds: number;
}

export interface Tested {
  ok: boolean;
  passed: number;
  failed: number;
  files: { file: string; error?: Failure; cases: TestedCase[]; coverage: string[] }[];
}

export interface Step {
  flow: string;
  node: string;
  title: string;
  caption: string;
  /** The rule's name and version, if a host found it by name. */
  rule?: string;
  version?: string;
  /** Who sent the signal that ended a wait. */
  answered_by?: string;
  tags: string[] | null;
  lines: { label: string; tone: string; text: string; path?: string; type?: string }[];
}

export interface Explanation {
  ok: boolean;
  title: string;
  summary: string;
  steps: Step[];
  warnings: string[];
  matching: number;
  page?: string;
}

/** Runs that went otherwise for the same cause. Its further members name that cause. */
export interface Group {
  summary: string;
  runs: number;
  examples: { file: string; line: number; pid: string; context?: string; change?: string }[];
  [member: string]: unknown;
}

export interface Replayed
  extends Record<"route_changed" | "unanswered" | "context_changed" | "fuel_changed" | "cut" | "unusable", Group[]> {
  format: number;
  ok: boolean;
  counts: Record<string, number>;
}

/** A past decision that would go otherwise. Its scope and its answers are the starts of their JSON. */
export interface PastDecision {
  from: string;
  scope: string;
  before: string;
  after: string;
}

export interface Effects {
  decisions: number;
  route_changed: number;
  outputs_changed: number;
  routes: { before: string[]; after: string[]; decisions: number; examples: PastDecision[] }[];
  outputs: {
    name: string;
    before: number | bigint;
    after: number | bigint;
    difference: number | bigint;
    changed: number;
    examples: PastDecision[];
  }[];
  warnings: string[];
}

export type AuthorOptions = Omit<SandboxOptions, "onLog"> & Pick<FlowOptions, "palettes" | "serviceNames">;
export type DraftOptions = AuthorOptions & Omit<RuleOptions, "onLog">;

export interface RecordOptions extends AuthorOptions {
  /** Which records are meant. `where` has values of the first context, by paths such as `order.id`. */
  select?: { pid?: string; where?: Record<string, unknown>; since?: Date | string; until?: Date | string };
  /** Changed flows and rules, each as `FILE` or `NAME=FILE`. */
  changes?: Path | readonly Path[];
}

/** It may be `undefined` if the option `files` leaves no doubt. */
export type Paths = Path | readonly Path[] | undefined;

export interface Operations {
  /** Tries a rule on one scope. To call a rule often, load it once with `Rule.load`. */
  evaluate(
    paths: Paths,
    scope?: unknown,
    options?: DraftOptions & Omit<CallOptions, "limits"> & { data?: unknown; want?: "tags" | "value" },
  ): Evaluated;
  /** Finds the mistakes in a rule, or in a flow and those that it calls, without running anything. */
  check(paths: Paths, options?: DraftOptions & Pick<RunOptions, "start">): Checked;
  /** Lists the kinds of scope for which two tables answer differently. */
  diff(old: Path, changed: Path, options?: DraftOptions): Difference;
  /** Works out what a changed rule would do to the scopes in JSON Lines, CSV files or workbooks. */
  effect(
    old: Path,
    changed: Path,
    scopes: Path | readonly Path[],
    options?: DraftOptions & { data?: unknown },
  ): Effects;
  /** Runs the test files at or below these paths, by default in the current folder. */
  test(paths?: Paths, options?: AuthorOptions & { filter?: string; v0Compatible?: boolean }): Tested;
  /** Turns a canvas into a flow. There is no flow if any finding is an error. */
  compile(path: Path | undefined, options?: AuthorOptions): { flow: Json; findings: Finding[] };
  /** Lists the kinds of node that a canvas can have, with their fields and ports. */
  palette(options?: AuthorOptions): { entries: Record<string, Json>[] };
  /** Tells why a recorded run took its route. Of several records, it takes the last. */
  explain(paths: Paths, options?: RecordOptions & { full?: boolean; page?: boolean }): Explanation;
  /** Runs records again, as they were or with changed flows and rules. */
  replay(paths: Paths, options?: RecordOptions & { strict?: boolean }): Replayed;
}

/**
 * What the author of a rule or a flow does with it, as the command does. A mistake that an operation was asked to
 * look for is a part of its result. It throws a `RuleError` when it cannot do its work.
 */
export const author: Operations & {
  [Name in keyof Operations as `${Name}Async`]: (
    ...given: Parameters<Operations[Name]>
  ) => Promise<ReturnType<Operations[Name]>>;
};
