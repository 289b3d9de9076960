// Prints guest-rules/js/locale-data.json: what the Unicode CLDR says of dates in en-US and en-GB, as Node's ICU applies it.
// ICU's way from options to a layout has many special cases, so it is asked for each combination, and not imitated.
//
//     node scripts/locale-data.mjs > guest-rules/js/locale-data.json
import { readFileSync } from "node:fs";

const LOCALES = ["en-US", "en-GB"];
// Each axis starts with "not given". `guest-rules/js/src/locale/date_options.rs` counts them in the same order.
const NUMBER = [undefined, "numeric", "2-digit"];
const WORD = [undefined, "short", "long", "narrow"];
const STYLE = [undefined, "full", "long", "medium", "short"];
const CYCLE = ["h11", "h12", "h23", "h24"];
const DATES = { weekday: WORD, era: WORD, year: NUMBER, month: [...NUMBER, ...WORD.slice(1)], day: NUMBER };
const TIMES = {
  weekday: WORD,
  hourCycle: CYCLE,
  hour: NUMBER,
  minute: NUMBER,
  second: NUMBER,
  fractionalSecondDigits: [undefined, 1, 2, 3],
  timeZoneName: [undefined, "shortOffset", "longOffset", "short", "long"],
};
const STYLES = { hourCycle: CYCLE, dateStyle: STYLE, timeStyle: STYLE };

// At this instant, the text of each field shows its width.
const PROBE = Date.UTC(2031, 8, 7, 4, 5, 6, 789);
const LETTERS = { era: "G", weekday: "E", year: "y", month: "M", day: "d", hour: "h", minute: "m", second: "s" };
const DAY = 86_400_000;

/** @returns {Record<string, unknown>[]} every combination, with the last axis changing fastest */
function combinations(/** @type {Record<string, unknown[]>} */ axes) {
  const extend = (all, [name, values]) => all.flatMap((some) => values.map((value) => ({ ...some, [name]: value })));
  return Object.entries(axes).reduce(extend, [{}]);
}

/** @returns {string} `%`, a letter and a width: 1 and 2 for digits, 3 for short, 4 for long and 5 for narrow */
function field(/** @type {Intl.DateTimeFormatPart} */ { type, value }, /** @type {Record<string, unknown>} */ options) {
  if (type === "literal") return value;
  if (type === "dayPeriod") return "%a3";
  if (type === "fractionalSecond") return `%S${value.length}`;
  if (type === "timeZoneName") {
    const name = options.timeZoneName ?? (options.timeStyle === "full" ? "long" : "short");
    return `%z${TIMES.timeZoneName.indexOf(name)}`;
  }
  const digits = value.length === 2 ? 2 : 1;
  const letters = value.length === 1 ? 5 : value.length <= 4 ? 3 : 4;
  return `%${LETTERS[type]}${/\d/.test(value) ? digits : letters}`;
}

/** @returns {string} */
function layout(/** @type {string} */ locale, /** @type {Record<string, unknown>} */ options) {
  const parts = new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" }).formatToParts(PROBE);
  return parts.map((part) => field(part, options)).join("");
}

const layouts = [];
const numbered = (/** @type {string} */ text) =>
  layouts.includes(text) ? layouts.indexOf(text) : layouts.push(text) - 1;

/** @returns {Record<string, number[]>} */
function tables(/** @type {string} */ locale) {
  const time = { hour: "numeric", minute: "numeric" };
  // A zone with no other field brings a date, which is not part of the time's layout.
  const timeAlone = (/** @type {Record<string, unknown>} */ options) => {
    const hasField =
      options.weekday ?? options.hour ?? options.minute ?? options.second ?? options.fractionalSecondDigits;
    return hasField ? layout(locale, options) : layout(locale, options).replace(/^.*%y1(, )?/, "");
  };
  return {
    dates: combinations(DATES).map((date) => numbered(layout(locale, date))),
    datesWithTimes: combinations(DATES).map((date) =>
      numbered(layout(locale, { ...date, ...time }).replace(layout(locale, time), "%T0")),
    ),
    times: combinations(TIMES).map((options) => numbered(timeAlone(options))),
    styles: combinations(STYLES).map((options) => numbered(layout(locale, options))),
  };
}

/** @returns {string} lines of the second from which it holds, an offset, and its short and long name in each locale */
function names(/** @type {string} */ timeZone) {
  const formatter = (locale, timeZoneName) =>
    new Intl.DateTimeFormat(locale, { timeZone, timeZoneName, year: "numeric" });
  const named = LOCALES.flatMap((locale) => [formatter(locale, "short"), formatter(locale, "long")]);
  const formatters = [formatter("en-US", "longOffset"), ...named];
  const at = (/** @type {number} */ instant) =>
    formatters.map((one) => one.format(instant).replace(/^\d+, /, "")).join("\t");
  const lines = [];
  const latest = new Map();
  const note = (/** @type {number} */ instant) => {
    const [offset, ...all] = at(instant).split("\t");
    const [hours, minutes, seconds = 0] = offset.match(/\d\d/g)?.map(Number) ?? [0, 0];
    const east = (offset.includes("-") ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    const text = all.map((name) => (/^GMT[+-]/.test(name) ? "" : name)).join("\t");
    if (text !== (latest.get(east) ?? "\t\t\t")) lines.push(`${instant / 1000}\t${east}\t${text}`);
    latest.set(east, text);
  };
  note(Date.UTC(-9999, 0));
  let known = Date.UTC(1800, 0);
  while (known < Date.UTC(2040, 0)) {
    const before = at(known);
    let next = known + (known < Date.UTC(1969, 0) ? 90 : 10) * DAY;
    if (at(next) !== before) {
      while (next - known > 1000) {
        const middle = known + Math.floor((next - known) / 2000) * 1000;
        if (at(middle) === before) known = middle;
        else next = middle;
      }
      note(next);
    }
    known = next;
  }
  return lines.join("\n");
}

const canonical = {};
for (const [, zone, link] of readFileSync("/usr/share/zoneinfo/tzdata.zi", "utf8").matchAll(
  /^Z (\S+)|^L \S+ (\S+)/gm,
)) {
  const timeZone = zone ?? link;
  if (timeZone !== "Factory")
    canonical[timeZone] = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
}
const data = {
  source: `Unicode CLDR ${process.versions.cldr} through ICU ${process.versions.icu}; copyright Unicode, Inc., under the Unicode License v3`,
  tables: LOCALES.map(tables),
  layouts,
  canonical,
  names: Object.fromEntries([...new Set(Object.values(canonical))].map((zone) => [zone, names(zone)])),
};
console.log(JSON.stringify(data));
