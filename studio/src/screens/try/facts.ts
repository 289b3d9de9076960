// The facts of one case, between the form's boxes and the JSON that a rule is given.

import { exactNumber, isObject, parseIfJson } from "../../api/json";
import type { Fact } from "../../api/types";
import { bareName, labelOf, valueInWords } from "../../ui/wording";

const PLAIN_NUMBER = /^-?\d+(\.\d+)?$/;

export const labelFor = ({ title, path }: Fact): string => title ?? path.map(labelOf).join(" › ");

/** A table finds a field however it is spelt, so the form does too. */
function keyIn(object: unknown, key: string): string {
  const keys = typeof object === "object" && object ? Object.keys(object) : [];
  return keys.includes(key) ? key : (keys.find((own) => bareName(own) === bareName(key)) ?? key);
}

export function valueAt(scope: unknown, path: readonly string[]): unknown {
  const member = (own: unknown, key: string): unknown =>
    typeof own === "object" && own ? new Map(Object.entries(own)).get(keyIn(own, key)) : undefined;
  return path.reduce(member, scope);
}

/** With no value, the field is left out. */
export function withValue(scope: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  const own = withValue(valueAt(scope, [key]), rest, value);
  if (Array.isArray(scope) || (scope === undefined && /^\d$/.test(key)))
    return Object.assign([...(scope ?? [])], { [key]: own });
  const { [keyIn(scope, key)]: _, ...others } = isObject(scope) ? scope : {};
  return own === undefined ? others : { ...(isObject(scope) ? scope : {}), [keyIn(scope, key)]: own };
}

export function asTyped(value: unknown): string {
  if (value === undefined) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** What she means by a box's text. A number that could be read in two ways is a mistake, and never a guess. */
export function read({ kind }: Pick<Fact, "kind">, typed: string): { value: unknown } | { mistake: string } {
  const text = typed.trim();
  const isNumber = PLAIN_NUMBER.test(text) && !/^-?0\d/.test(text);
  if (text === "") return { value: undefined };
  if (kind === "text" || kind === "date") return { value: text };
  if (isNumber && kind !== "json") return { value: exactNumber(text) };
  if (kind === "number")
    return { mistake: "Write a number like 1500 or 4.90, with no unit and no mark for thousands." };
  const parsed = parseIfJson(text);
  if (parsed !== undefined) return { value: parsed };
  return kind === "json" ? { mistake: 'Write this as JSON, such as [1, 2] or {"name": "value"}.' } : { value: text };
}

const LONGEST_NAME = 90;

/** A name for a test, from its facts. */
export function nameFor(scope: unknown): string {
  const words = isObject(scope) && Object.keys(scope).length === 0 ? "No facts" : valueInWords(scope);
  return words.length > LONGEST_NAME ? `${words.slice(0, LONGEST_NAME).toWellFormed()}…` : words;
}
