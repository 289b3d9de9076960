import { TZDate, tz, tzName, tzOffset } from "@date-fns/tz";
import { addDays, differenceInCalendarDays, format, isWeekend, startOfDay } from "date-fns";
import { formatInTimeZone, fromZonedTime } from "date-fns-tz";
import dayjs from "dayjs";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";
import { DateTime, Duration, Interval } from "luxon";

export { instantInUnchangedZone as scope } from "./instants.mjs";

dayjs.extend(utc);
dayjs.extend(timezone);

function withLuxon(zone, at, wall) {
  const local = DateTime.fromMillis(at, { zone });
  return [
    local.toISO(),
    local.plus({ days: 1 }).startOf("day").toISO(),
    local.toFormat("cccc d LLLL yyyy, HH:mm ZZZZ, ZZZZZ"),
    local.setLocale("en-GB").toFormat("ccc d LLL, h a, DDDD"),
    local.toLocaleString(DateTime.DATETIME_FULL),
    local.setLocale("en-GB").toLocaleString(DateTime.DATETIME_MED_WITH_WEEKDAY),
    [local.isInDST, local.weekNumber, local.weekday, local.isWeekend],
    ["en-US", "en-GB"].map((locale) => local.setLocale(locale).startOf("week", { useLocaleWeeks: true }).toISO()),
    DateTime.fromISO(wall, { zone }).toMillis(),
    Interval.after(local, { days: 2 }).length("hours"),
    Duration.fromMillis(at % 1e8).toFormat("hh:mm:ss"),
    DateTime.fromMillis(at, { zone: "Mars/Olympus" }).invalidReason,
  ];
}

export default function ({ zone, at }) {
  const wall = new Date(at).toISOString().slice(0, 19);
  const zoned = new TZDate(at, zone);
  return {
    luxon: withLuxon(zone, at, wall),
    dayjs: [dayjs(at).tz(zone).format(), dayjs(at).tz(zone).offsetName(), dayjs.tz(wall, zone).valueOf()],
    dateFns: [
      format(zoned, "yyyy-MM-dd HH:mm:ss XXX"),
      startOfDay(addDays(zoned, 1)).getTime(),
      isWeekend(at, { in: tz(zone) }),
      differenceInCalendarDays(zoned, new TZDate(at - 1e8, zone)),
      tzOffset(zone, new Date(at)),
      tzName(zone, new Date(at)),
      formatInTimeZone(at, zone, "yyyy-MM-dd HH:mm zzz"),
      fromZonedTime(wall, zone).getTime(),
    ],
  };
}
