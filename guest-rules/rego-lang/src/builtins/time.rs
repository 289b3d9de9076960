//! The `time.*` builtins that regorus answers differently.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::Tz;

use super::arguments::wrong;
use super::{Answer, Builtin, invalid, layouts, pure};
use crate::value::{Node, Value, int, string};

pub static BUILTINS: &[Builtin] = &[
    pure("time.add_date", 4, add_date),
    pure("time.format", 1, |given| {
        let instant = Instant::read(given[0])?;
        let layout = Some(instant.layout).filter(|layout| !layout.is_empty()).unwrap_or("RFC3339Nano");
        Ok(string(layouts::format(&instant.local(), layouts::named(layout))))
    }),
    pure("time.parse_ns", 2, |given| parse(layouts::named(given[0].text()?), given[1].text()?)),
    pure("time.parse_rfc3339_ns", 1, |given| parse(layouts::named("RFC3339"), given[0].text()?)),
    pure("time.parse_duration_ns", 1, |given| {
        let text = given[0].text()?;
        duration(text).map(int).ok_or_else(|| invalid(format!("`{text}` is no duration")))
    }),
];

/// From nanoseconds, or from `[nanoseconds, zone, layout]`.
pub struct Instant {
    pub nanoseconds: i64,
    pub zone: Tz,
    layout: &'static str,
}

impl Instant {
    pub fn read(given: Value) -> Answer<Self> {
        let (number, rest) = match given {
            Node::Array([number, rest @ ..]) => (*number, rest),
            _ => (given, &[][..]),
        };
        let text = |index: usize| rest.get(index).map_or(Ok(""), |own| own.text());
        let zone = match text(0)? {
            // The sandbox is nowhere.
            "" | "UTC" | "Local" => Tz::UTC,
            name => name.parse().map_err(|_| invalid(format!("the time zone `{name}` is unknown")))?,
        };
        let nanoseconds = number.float()?.to_int().ok_or_else(|| wrong("nanoseconds within 64 bits", number))?;
        Ok(Self { nanoseconds, zone, layout: text(1)? })
    }

    fn local(&self) -> DateTime<Tz> {
        self.zone.timestamp_nanos(self.nanoseconds)
    }
}

fn nanoseconds(utc: Option<NaiveDateTime>) -> Answer {
    let nanoseconds = utc.and_then(|utc| utc.and_utc().timestamp_nanos_opt());
    nanoseconds.map(int).ok_or_else(|| invalid("time outside of valid range"))
}

fn parse(layout: &str, text: &str) -> Answer {
    nanoseconds(Some(layouts::parse(layout, text).ok_or_else(|| invalid(format!("`{text}` is not like `{layout}`")))?))
}

fn add_date(given: &[Value]) -> Answer {
    nanoseconds(moved(&Instant::read(given[0])?.local(), given[1].int()?, given[2].int()?, given[3].int()?))
}

/// Go lets a day run over into the next month, so 31 January plus a month is in March.
fn moved(local: &DateTime<Tz>, years: i64, months: i64, days: i64) -> Option<NaiveDateTime> {
    let months = years.checked_add(local.year().into())?.checked_mul(12)?.checked_add(months)?;
    let months = months.checked_add(local.month0().into())?;
    let first = NaiveDate::from_ymd_opt(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as u32 + 1, 1)?;
    let wall =
        first.checked_add_signed(TimeDelta::try_days(days.checked_add(local.day0().into())?)?)?.and_time(local.time());
    // Where the clocks change, Go takes the offset that holds at its first guess.
    let offset_at = |utc: &NaiveDateTime| local.timezone().offset_from_utc_datetime(utc).fix();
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
