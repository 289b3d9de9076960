//! Dates and times, as milliseconds since 1970. `instant` in the palette's `conditions.js` says which texts are those.

use time::{Date, Duration, Month, OffsetDateTime};

use crate::exact;
use crate::number::Number;

/// The milliseconds of a day.
pub const DAY: i64 = 86_400_000;
const HOUR: i64 = 3_600_000;

/// Takes two digits from the start of a text, after a separator that may be left out.
fn two_digits(text: &mut &str, separator: &str) -> Option<i64> {
    let (digits, rest) = text.strip_prefix(separator).unwrap_or(text).split_at_checked(2)?;
    let [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = *digits.as_bytes() else { return None };
    *text = rest;
    Some(i64::from((tens - b'0') * 10 + ones - b'0'))
}

/// Reads what follows a date. It gives the seconds since that day's start in UTC, and the digits of their fraction.
fn time_of_day(text: &str) -> Option<(i64, &str)> {
    let mut rest = text.strip_prefix(['T', 't', ' '])?;
    let hours = two_digits(&mut rest, "")?;
    let minutes = two_digits(&mut rest, ":");
    let seconds = minutes.and_then(|_| two_digits(&mut rest, ":"));
    let mut fraction = "";
    if let Some(after) = seconds.and(rest.strip_prefix(['.', ','])) {
        let count = after.bytes().take_while(u8::is_ascii_digit).count();
        (fraction, rest) = (count > 0).then(|| after.split_at(count))?;
    }
    let offset = if matches!(rest, "" | "Z" | "z") { 0 } else { offset(rest.strip_prefix(' ').unwrap_or(rest))? };
    let [minutes, seconds] = [minutes, seconds].map(Option::unwrap_or_default);
    let is_end_of_day = (hours, minutes, seconds) == (24, 0, 0) && fraction.bytes().all(|digit| digit == b'0');
    let is_valid = (hours < 24 || is_end_of_day) && minutes.max(seconds) < 60;
    is_valid.then_some(((hours * 60 + minutes - offset) * 60 + seconds, fraction))
}

/// Reads an offset from UTC, as minutes.
fn offset(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-', '−'])?;
    let (hours, minutes) = (two_digits(&mut rest, "")?, two_digits(&mut rest, ":").unwrap_or(0));
    let sign = if text.starts_with('+') { 1 } else { -1 };
    (rest.is_empty() && hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes))
}

/// Reads a date of ISO 8601, with or without a time. A time without an offset is in UTC.
pub fn parse(text: &str) -> Option<Number> {
    let mut rest = text;
    let year = two_digits(&mut rest, "")? * 100 + two_digits(&mut rest, "")?;
    let dash = if rest.starts_with('-') { "-" } else { "" };
    let month = Month::try_from(two_digits(&mut rest, dash)? as u8).ok()?;
    rest = rest.strip_prefix(dash)?;
    let date = Date::from_calendar_date(year as i32, month, two_digits(&mut rest, "")? as u8).ok()?;
    let (seconds, fraction) = if rest.is_empty() { (0, "") } else { time_of_day(rest)? };
    let seconds = date.midnight().assume_utc().unix_timestamp() + seconds;
    let seconds = match fraction {
        "" => Number::whole(seconds),
        _ => {
            let part = exact::of(&Number::plain(&format!("0.{fraction}"))?);
            exact::with_places(&(exact::whole(seconds) + part), fraction.len() as i32)
        }
    };
    Some(seconds.times_ten_to(3))
}

/// Writes an instant in UTC, with a time unless that is midnight. It gives `None` outside the years that have four
/// digits.
pub fn text(milliseconds: &Number) -> Option<String> {
    let seconds = exact::of(&milliseconds.clone().times_ten_to(-3));
    let fraction = exact::nearest(&(&seconds - seconds.floor())).to_string();
    let at = OffsetDateTime::UNIX_EPOCH.checked_add(Duration::seconds(exact::floor(&seconds)?));
    let at = at.filter(|at| at.year() >= 0)?;
    let time = format!("T{:02}:{:02}:{:02}{}Z", at.hour(), at.minute(), at.second(), &fraction[1..]);
    Some(format!("{}{}", at.date(), if time == "T00:00:00Z" { "" } else { &time }))
}

/// Writes an instant that is strictly between two others: a day if there is one, or else as round a time as there is.
pub fn between(low: Option<&Number>, high: Option<&Number>) -> Option<String> {
    let floor = |number: &Number| exact::floor(&exact::of(number));
    let round = |unit: i64| {
        let steps = match (low, high) {
            (Some(low), _) => floor(low)?.div_euclid(unit) + 1,
            (None, Some(high)) => floor(high)?.div_euclid(unit) - 1,
            (None, None) => 0,
        };
        Some(Number::whole(steps.checked_mul(unit)?)).filter(|at| high.is_none_or(|high| at < high))
    };
    let rounded = [DAY, DAY / 2, HOUR, 60_000, 1_000].into_iter().filter_map(round);
    rounded.chain([exact::between(low, high)]).find_map(|at| text(&at))
}
