// Instants in zones, half of them within a moment of a change of clock.
const DAY = 86_400_000;
const OTHER_NAMES = ["UTC", "utc", "Etc/GMT+5", "Etc/GMT-14", "Asia/Kolkata", "Europe/Kyiv", "US/Eastern", "GB"];

// Node's zones are as old as Node. These have other rules in our release of the database than in 2025c, in these years.
const OUR_RELEASE = "2026f";
const CHANGED = {
  "Africa/Casablanca": [2026, Infinity],
  "Africa/El_Aaiun": [2026, Infinity],
  "America/Edmonton": [2026, Infinity],
  "America/Havana": [2026, 2027],
  "America/Inuvik": [2026, Infinity],
  "America/Vancouver": [2026, Infinity],
  "America/Winnipeg": [2026, Infinity],
  "Asia/Tehran": [1979, 1979],
  "Europe/Chisinau": [2022, Infinity],
};

function isKnownToNode(zone, instant) {
  const [first, last] = CHANGED[zone] ?? [];
  // Some rules also ask about the year around an instant.
  const year = new Date(instant).getUTCFullYear();
  return process.versions.tz === OUR_RELEASE || !(year >= first - 1 && year <= last + 1);
}

function changeOfClockAfter(start, zone) {
  const format = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" }).format;
  const offset = (instant) => format(instant).split("GMT")[1];
  let [before, after] = [start, start + 180 * DAY];
  if (offset(before) === offset(after)) return start;
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offset(middle) === offset(before)) before = middle;
    else after = middle;
  }
  return after;
}

// Luxon and Day.js read a time that comes twice by the zone's offset today, so for them no year of a changed zone will do.
export function instantInUnchangedZone(random, index) {
  const made = zonedInstant(random, index);
  return made.zone in CHANGED ? instantInUnchangedZone(random, index + 1) : made;
}

export function zonedInstant({ below, pick }, index) {
  const zones = [...Intl.supportedValuesOf("timeZone"), ...OTHER_NAMES];
  const zone = zones[index % zones.length];
  for (;;) {
    const start = Date.UTC(pick([1970, 2020, 2020, 2035]), 0) + below(pick([12, 60]) * 365) * DAY + below(DAY);
    const at = below(2) ? start : changeOfClockAfter(start, zone) + pick([-3_600_000, -1, 0, 1_800_000]);
    if (isKnownToNode(zone, at)) return { zone, at };
  }
}
