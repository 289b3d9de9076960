import type { Schemas } from "./types";

/** Why something could not be done. Its kind is one of the API's, or `away` if no answer came. */
export class Problem extends Error {
  readonly kind: string;

  constructor({ kind, message }: Pick<Schemas["Cause"], "kind" | "message">) {
    super(message);
    this.kind = kind;
  }

  static of(thrown: unknown): Problem {
    if (thrown instanceof Problem) return thrown;
    return new Problem({ kind: "unexpected", message: thrown instanceof Error ? thrown.message : String(thrown) });
  }

  /** Whether the same request may succeed a little later. */
  get mayPass(): boolean {
    if (this.kind === "quota") return this.message.includes("`fuel-per-second`");
    return ["away", "unauthorized", "unavailable", "busy"].includes(this.kind);
  }
}

/** Gives `undefined` in place of the problem that there is no such thing. */
export function unlessMissing(thrown: unknown): undefined {
  if (Problem.of(thrown).kind !== "not_found") throw thrown;
}
