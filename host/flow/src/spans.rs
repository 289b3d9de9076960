//! Lengths of time and instants, as flows write them and as a run counts them: in milliseconds.

use std::time::{Duration, SystemTime};

use pointsman_base::Error;
use pointsman_base::json::excerpt;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// A run's instant is in nanoseconds.
pub const NANOSECONDS_PER_MS: u64 = 1_000_000;
/// A rule's clock ends at this instant, in the year 2554.
pub(crate) const LAST_INSTANT: u64 = u64::MAX / NANOSECONDS_PER_MS;

/// Rounded up, so that nothing ends early.
pub fn milliseconds(span: Duration) -> u64 {
    u64::try_from(span.as_nanos().div_ceil(NANOSECONDS_PER_MS.into())).unwrap_or(u64::MAX)
}

fn quoted(value: &Value) -> String {
    excerpt(value.as_str().unwrap_or(&value.to_string()))
}

/// Rewrites ISO 8601's `P1DT12H` as `1d12h`. There, `M` means months before the `T` and minutes after it.
fn from_iso(text: &str) -> Option<String> {
    let text = text.strip_prefix('p')?.replace(',', ".");
    let (date, time) = text.split_once('t').unwrap_or((&text, ""));
    let has_only =
        |part: &str, units: &str| part.chars().all(|own| own.is_ascii_digit() || own == '.' || units.contains(own));
    (has_only(date, "ymwd") && has_only(time, "hms") && !date.ends_with(|own: char| own.is_ascii_digit()))
        .then(|| date.replace('m', "months") + time)
}

/// Whether it has the unit `M`, which is minutes to most people and months to some.
fn has_capital_m(text: &str) -> bool {
    !text.starts_with(['P', 'p']) && text.split(|own: char| !own.is_alphabetic()).any(|unit| unit == "M")
}

pub(crate) fn is_ambiguous(value: &Value) -> bool {
    value.as_str().is_some_and(|text| has_capital_m(text.trim()) && humantime::parse_duration(text.trim()).is_ok())
}

/// Reads text such as `48h`, `2 days` or `PT5M`, in any letter case. A bare number is refused, as its unit would be a guess.
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    let (text, shown) = (text.trim(), excerpt(text));
    if has_capital_m(text) {
        let why = format!("`{shown}` could mean minutes or months, so write `min` or `months` in place of `M`");
        return Err(Error::input(why));
    }
    let lower = text.to_lowercase();
    humantime::parse_duration(&from_iso(&lower).unwrap_or(lower))
        .map_err(|_| Error::input(format!("`{shown}` is no duration, such as `90s`, `48h`, `1d 12h` or `PT5M`")))
}

/// The same, from JSON to milliseconds.
pub fn read_duration(value: &Value) -> Result<u64, Error> {
    parse_duration(value.as_str().unwrap_or(&value.to_string())).map(milliseconds)
}

/// Reads a duration that is written out in a flow. A new flow is refused for an `M`, and in a stored one that means
/// months.
pub(crate) fn read_stored_duration(value: &Value) -> Result<u64, Error> {
    match value.as_str().filter(|_| is_ambiguous(value)) {
        Some(text) => humantime::parse_duration(text.trim()).map(milliseconds).map_err(Error::input),
        None => read_duration(value),
    }
}

/// Reads RFC 3339. All before 1970 is 0.
pub fn read_instant(value: &Value) -> Result<u64, Error> {
    let instant = value.as_str().and_then(|text| OffsetDateTime::parse(text.trim(), &Rfc3339).ok());
    let refusal = || Error::input(format!("`{}` is no instant, such as `2030-01-02T03:04:05Z`", quoted(value)));
    let instant = SystemTime::from(instant.ok_or_else(refusal)?);
    Ok(instant.duration_since(SystemTime::UNIX_EPOCH).map_or(0, milliseconds))
}

/// Writes a duration so that `read_duration` reads it back, in no unit above days.
pub fn duration_text(milliseconds: u64) -> String {
    const DAY: u64 = 24 * 3_600_000;
    let rest = humantime::format_duration(Duration::from_millis(milliseconds % DAY));
    match (milliseconds / DAY, milliseconds % DAY) {
        (0, _) => rest.to_string(),
        (days, 0) => format!("{days}d"),
        (days, _) => format!("{days}d {rest}"),
    }
}

/// RFC 3339, in UTC.
pub fn instant_text(milliseconds: u64) -> String {
    let instant = SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds.min(LAST_INSTANT));
    match milliseconds % 1_000 {
        0 => humantime::format_rfc3339_seconds(instant).to_string(),
        _ => humantime::format_rfc3339_millis(instant).to_string(),
    }
}
