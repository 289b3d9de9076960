const NUMBER = ["numeric", "2-digit"];
const WORD = ["short", "long", "narrow"];
const STYLE = ["full", "long", "medium", "short"];
const FIELDS = {
  weekday: WORD,
  year: NUMBER,
  month: [...NUMBER, ...WORD],
  day: NUMBER,
  hour: NUMBER,
  minute: NUMBER,
  second: NUMBER,
};
const RARER = {
  era: WORD,
  fractionalSecondDigits: [1, 2, 3],
  timeZoneName: ["short", "long", "shortOffset", "longOffset"],
  hourCycle: ["h11", "h12", "h23", "h24"],
};

export function scope({ below, pick }) {
  const some = (choices, oneIn) =>
    Object.entries(choices).flatMap(([name, values]) => (below(oneIn) === 0 ? [[name, pick(values)]] : []));
  // Node 22 changed what `hour12` means at noon and midnight.
  const hour12 = Number.parseInt(process.versions.node, 10) < 22 ? some({ hour12: [true, false] }, 4) : [];
  const fields = below(6) ? some(FIELDS, pick([2, 2, 5])) : some({ dateStyle: STYLE, timeStyle: STYLE }, pick([1, 2]));
  const options = Object.fromEntries([...fields, ...some(RARER, 5), ...hour12]);
  const at = Date.UTC(pick([-20, 5, 1999, 2031, 2031]), below(12), below(28), pick([0, 12, below(24)]), below(60));
  return {
    locale: pick(["en-US", "en-GB", "en", "en-gb"]),
    options: { ...options, timeZone: "UTC" },
    at: at + below(60_000),
  };
}

export default function ({ locale, options, at }) {
  const date = new Date(at);
  const formatter = () => new Intl.DateTimeFormat(locale, options);
  return [
    () => formatter().format(date),
    () => formatter().formatToParts(date),
    // V8 takes the letters of a layout's own words, as in "04h" and "(day: 7)", for fields.
    () => (/\dh|\(/.test(formatter().format(date)) ? null : formatter().resolvedOptions()),
    () => date.toLocaleString(locale, options),
    () => date.toLocaleDateString(locale, options),
    () => date.toLocaleTimeString(locale, options),
  ].map((attempt) => {
    try {
      return attempt();
    } catch (error) {
      return error.name;
    }
  });
}
