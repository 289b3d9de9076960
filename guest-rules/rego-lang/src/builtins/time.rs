//! The `time.*` builtins.

use std::time::SystemTime;

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, TimeDelta, Timelike};

use super::arguments::wrong;
use super::zones::Zone;
use super::{Answer, Builtin, in_calls, invalid, layouts, pure};
use crate::value::{Node, Value, array, int, string};

pub static BUILTINS: &[Builtin] = &[
    pure("time.add_date", 4, add_date),
    pure("time.clock", 1, |given| {
        let local = Instant::read(given[0])?.local();
        Ok(array([local.hour(), local.minute(), local.second()].map(|part| int(part.into()))))
    }),
    pure("time.date", 1, |given| {
        let local = Instant::read(given[0])?.local();
        Ok(array([local.year().into(), local.month().into(), local.day().into()].map(int)))
    }),
    pure("time.diff", 2, |given| Ok(array(difference(Instant::read(given[0])?, &Instant::read(given[1])?).map(int)))),
    in_calls("time.now_ns", 0, |_| now().map(int)),
    pure("time.weekday", 1, |given| {
        let instant = Instant::read(given[0])?;
        Ok(string(layouts::format(&instant.local(), instant.zone, "Monday")))
    }),
    pure("time.format", 1, |given| {
        let instant = Instant::read(given[0])?;
        let layout = Some(instant.layout).filter(|layout| !layout.is_empty()).unwrap_or("RFC3339Nano");
        Ok(string(layouts::format(&instant.local(), instant.zone, layouts::named(layout))))
    }),
    pure("time.parse_ns", 2, |given| parse(layouts::named(given[0].text()?), given[1].text()?)),
    pure("time.parse_rfc3339_ns", 1, |given| parse(layouts::named("RFC3339"), given[0].text()?)),
    pure("time.parse_duration_ns", 1, |given| {
        let text = given[0].text()?;
        duration(text).map(int).ok_or_else(|| invalid(format!("`{text}` is no duration")))
    }),
];

/// An instant that was given as nanoseconds, or as `[nanoseconds, zone, layout]`.
struct Instant {
    nanoseconds: i64,
    zone: Zone,
    layout: &'static str,
}

impl Instant {
    fn read(given: Value) -> Answer<Self> {
        let (number, rest) = match given {
            Node::Array([number, rest @ ..]) => (*number, rest),
            _ => (given, &[][..]),
        };
        let text = |index: usize| rest.get(index).map_or(Ok(""), |own| own.text());
        let zone = Zone::named(text(0)?)?;
        let nanoseconds = number.float()?.to_int().ok_or_else(|| wrong("nanoseconds within 64 bits", number))?;
        Ok(Self { nanoseconds, zone, layout: text(1)? })
    }

    fn local(&self) -> DateTime<FixedOffset> {
        let utc = DateTime::from_timestamp_nanos(self.nanoseconds);
        utc.with_timezone(&self.zone.offset(utc.timestamp()))
    }
}

/// The engine's clock stands still throughout a call.
pub(super) fn now() -> Answer<i64> {
    SystemTime::UNIX_EPOCH.elapsed().map_err(invalid)?.as_nanos().try_into().map_err(invalid)
}

/// In years, months, days, hours, minutes and seconds, on the wall clock of the first instant's zone.
fn difference(first: Instant, second: &Instant) -> [i64; 6] {
    let ends = [first.nanoseconds.min(second.nanoseconds), first.nanoseconds.max(second.nanoseconds)];
    let [early, late] = ends.map(|nanoseconds| Instant { nanoseconds, ..first }.local());
    let parts = |time: DateTime<FixedOffset>| {
        [time.year().unsigned_abs(), time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from)
    };
    let mut difference: [i64; 6] = std::array::from_fn(|part| parts(late)[part] - parts(early)[part]);
    for (part, whole) in [(5, 60), (4, 60), (3, 24), (2, early.num_days_in_month().into()), (1, 12)] {
        if difference[part] < 0 {
            difference[part] += whole;
            difference[part - 1] -= 1;
        }
    }
    difference
}

fn nanoseconds(utc: Option<NaiveDateTime>) -> Answer {
    let nanoseconds = utc.and_then(|utc| utc.and_utc().timestamp_nanos_opt());
    nanoseconds.map(int).ok_or_else(|| invalid("time outside of valid range"))
}

fn parse(layout: &str, text: &str) -> Answer {
    nanoseconds(Some(layouts::parse(layout, text).ok_or_else(|| invalid(format!("`{text}` is not like `{layout}`")))?))
}

fn add_date(given: &[Value]) -> Answer {
    nanoseconds(moved(&Instant::read(given[0])?, given[1].int()?, given[2].int()?, given[3].int()?))
}

/// Go lets a day run over into the next month, so 31 January plus a month is in March.
fn moved(from: &Instant, years: i64, months: i64, days: i64) -> Option<NaiveDateTime> {
    let local = from.local();
    let months = years.checked_add(local.year().into())?.checked_mul(12)?.checked_add(months)?;
    let months = months.checked_add(local.month0().into())?;
    let first = NaiveDate::from_ymd_opt(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as u32 + 1, 1)?;
    let wall =
        first.checked_add_signed(TimeDelta::try_days(days.checked_add(local.day0().into())?)?)?.and_time(local.time());
    // Where the clocks change, Go takes the offset that holds at its first guess.
    let offset_at = |utc: &NaiveDateTime| from.zone.offset(utc.and_utc().timestamp());
    wall.checked_sub_offset(offset_at(&wall.checked_sub_offset(offset_at(&wall))?))
}

fn duration(text: &str) -> Option<i64> {
    const HOUR: i128 = 3_600_000_000_000;
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut total = (!rest.is_empty()).then_some(0_i128)?;
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |own: char| own.is_ascii_digit() || own == '.';
    while !rest.is_empty() {
        let (amount, unit);
        (amount, rest) = rest.split_at(rest.find(|own| !is_numeric(own))?);
        (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => HOUR / 60,
            "h" => HOUR,
            "d" => HOUR * 24,
            "w" => HOUR * 24 * 7,
            "y" => HOUR * 24 * 365,
            _ => return None,
        };
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let scaled = [whole, fraction].concat().parse::<i128>().ok()?.checked_mul(unit)?;
        total = total.checked_add(scaled / 10_i128.pow(fraction.len() as u32))?;
    }
    i64::try_from(if text.starts_with('-') { -total } else { total }).ok()
}
