// JSON whose numbers keep all their digits. An id or a total that a double would round stays as its text.

export interface ExactNumber {
  readonly rawJSON: string;
}

declare global {
  interface JSON {
    rawJSON(text: string): ExactNumber;
    isRawJSON(value: unknown): value is ExactNumber;
  }
}

const LONG_NUMBER = /[\d.]{16}/;

const significant = (text: string): string => text.replace(/e.*|[-.]/gi, "").replace(/^0+|0+$/g, "");

/** A number that was a double where it came from, such as a share of some work, is always a plain one. */
export function exactNumber(text: string): number | ExactNumber {
  const double = Number(text);
  return significant(String(double)) === significant(text) ? double : JSON.rawJSON(text);
}

export function parseJson(text: string): unknown {
  const keepDigits = (_key: string, value: unknown, context?: { source?: string }): unknown =>
    typeof value === "number" && context?.source ? exactNumber(context.source) : value;
  return JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);
}

/** It gives `undefined` for a text that is no JSON, such as one that was cut short. */
export function parseIfJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function digitsOf(value: unknown): string | undefined {
  if (typeof value === "number") return String(value);
  return JSON.isRawJSON(value) ? value.rawJSON : undefined;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}
