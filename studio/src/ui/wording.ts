// The server's messages are worded for developers too. These put them, and numbers and times, in her words.

import { digitsOf, isObject } from "../api/json";
import type { Problem } from "../api/problem";

const HER_WORDS: [RegExp, string][] = [
  [/ \((\d+ times )?--[a-z-]+\)/g, ""],
  [/\bscope(s?)\b/g, "case$1"],
  [/\btag(s?)\b/g, "route$1"],
  [/\bnode(s?)\b/g, "step$1"],
  [/\bedge(s?)\b/g, "arrow$1"],
  [/\bthe schema\b/g, "the list of fields"],
  [/\b(a|its) schema\b/g, "$1 list of fields"],
  [/\bnever fire(s?)\b/g, "never decide$1"],
  [/\bhit policy\b/g, "choice of which rows decide"],
  [/\bthe proof\b/g, "the check"],
  [/\btenant\b/g, "organisation"],
  [/\b(\d+) MiB\b/g, "$1 MB"],
];

/** What she wrote herself stands in backticks or quotes, and stays as it is. */
export function inHerWords(message: string): string {
  const own = (text: string): string => HER_WORDS.reduce((sofar, [theirs, hers]) => sofar.replace(theirs, hers), text);
  const text = message.replace(/`[^`]*`|"[^"]*"|[^`"]+/g, (part) => (/^[`"]/.test(part) ? part : own(part)));
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function explain({ kind, message }: Problem): string {
  if (kind === "away")
    return "The server does not answer. Your draft is kept, and this will work again when it is back.";
  if (kind === "unauthorized") return "You are no longer signed in. Your draft is kept.";
  if (kind === "busy") return "The server is busy. Try again in a moment.";
  if (kind === "quota") {
    const limit = message.match(/\((`[a-z-]+`)\)$/)?.[1];
    return `This is more than your organisation's share of the server allows. Whoever runs the server can raise that${limit ? `, with its setting ${limit}` : ""}.`;
  }
  if (kind === "no_jetstream") return "This server keeps no versions of rules. Ask whoever runs it to give it a store.";
  if (kind === "unavailable" && !message.includes("identity provider")) {
    return "The server cannot reach its store just now. Your draft is kept. Try again in a moment.";
  }
  if (kind === "forbidden" && /needs the role|token's `names`|tenant/.test(message)) {
    return "You are not allowed to do this. Ask whoever manages access in your organisation.";
  }
  return message;
}

export function routeName(tag: string): string {
  return { _exception: "an error", default: "no row fits" }[tag] ?? tag;
}

/** It keeps every digit, since the number is formatted from its text. */
export function formatNumber(value: unknown, options: Intl.NumberFormatOptions = {}): string {
  return new Intl.NumberFormat("en", { maximumFractionDigits: 20, ...options }).format(digitsOf(value) as `${number}`);
}

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${formatNumber(count)} ${count === 1 ? one : many}`;

/** `claims_this_month` becomes "Claims this month". */
export function labelOf(key: string): string {
  const words = key
    .replaceAll("_", " ")
    .replace(/(\p{Ll})(\p{Lu})(?=\p{Ll})/gu, (_, end: string, start: string) => `${end} ${start.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** `$.decision.refund` becomes "Decision › Refund". */
export function pathInWords(path: string): string {
  const keys = [...path.matchAll(/\[(\d+)\]|\[(["'])(.*?)\2\]|([^.[\]$]+)/g)];
  return (
    keys
      .map(([, index, , quoted, plain]) => (index ? `${Number(index) + 1}` : labelOf(quoted ?? plain ?? "")))
      .join(" › ") || "The case"
  );
}

export function valueInWords(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (value === null || value === undefined) return "nothing";
  if (Array.isArray(value)) return value.map(valueInWords).join(", ") || "none";
  if (isObject(value))
    return Object.entries(value)
      .map(([key, own]) => `${labelOf(key)}: ${valueInWords(own)}`)
      .join(", ");
  return digitsOf(value) ?? "";
}

export function formatTime(instant: string): string {
  return new Date(instant).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

export const personName = (who: string | null | undefined): string => who?.replace(/^nats:/, "") || "someone";

/** A name without what a table passes over when it looks for a field: letter case, spaces, `_` and `-`. */
export const bareName = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");
