export { zonedInstant as scope } from "./instants.mjs";

export default function ({ zone: timeZone, at }) {
  const date = new Date(at);
  const named = (locale) =>
    ["short", "long", "shortOffset", "longOffset"].map((timeZoneName) =>
      date.toLocaleTimeString(locale, { timeZone, timeZoneName }),
    );
  return [
    new Date(date.toLocaleString("en-US", { timeZone })).getTime(),
    date.toLocaleString("en-GB", { timeZone, dateStyle: "full", timeStyle: "full" }),
    new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone,
    named("en-US"),
    named("en-GB"),
  ];
}
