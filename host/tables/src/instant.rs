//! Dates and times, as milliseconds since 1970. `instant` in the palette's `conditions.js` says which texts are those.

use time::{Date, Duration, Month, OffsetDateTime};

use crate::number::Number;
use crate::pattern::{Pattern, pattern};

const DAY: i64 = 86_400_000;
const HOUR: i64 = 3_600_000;

static ISO: Pattern = Pattern::new(|| {
    pattern(concat!(
        r"^(?<year>\d{4})(?<dash>-?)(?<month>\d\d)(?<again>-?)(?<day>\d\d)",
        r"(?:[Tt ](?<hours>\d\d)(?::?(?<minutes>\d\d)(?::?(?<seconds>\d\d)(?:[.,](?<fraction>\d+))?)?)?",
        r"(?:[Zz]| ?(?<sign>[+−-])(?<zone_hours>\d\d)(?::?(?<zone_minutes>\d\d))?)?)?$",
    ))
});

pub(crate) fn parse(text: &str) -> Option<Number> {
    text.get(..4).filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    let parts = ISO.captures(text).filter(|parts| parts["dash"] == parts["again"])?;
    let part = |name| parts.name(name).and_then(|part| part.as_str().parse::<u8>().ok()).unwrap_or(0);
    let date = Date::from_calendar_date(parts["year"].parse().ok()?, Month::try_from(part("month")).ok()?, part("day"));
    let fraction = Number::plain(&format!("0.{}", parts.name("fraction").map_or("0", |digits| digits.as_str())))?;
    let [hours, minutes, seconds, zone_hours, zone_minutes] =
        ["hours", "minutes", "seconds", "zone_hours", "zone_minutes"].map(|name| i64::from(part(name)));
    let is_end_of_day = (hours, minutes, seconds) == (24, 0, 0) && fraction == Number::whole(0);
    if hours > 23 && !is_end_of_day || minutes.max(seconds).max(zone_minutes) > 59 || zone_hours > 23 {
        return None;
    }
    let sign = if parts.name("sign").is_some_and(|sign| sign.as_str() == "+") { 1 } else { -1 };
    let minutes = hours * 60 + minutes - sign * (zone_hours * 60 + zone_minutes);
    let whole = date.ok()?.midnight().assume_utc().unix_timestamp() + minutes * 60 + seconds;
    Some(Number::whole(whole).plus(&fraction).times_ten_to(3))
}

/// Writes an instant in UTC, with a time unless that is midnight. It gives `None` outside the years that have four
/// digits.
pub(crate) fn text(milliseconds: &Number) -> Option<String> {
    let seconds = milliseconds.times_ten_to(-3);
    let whole = seconds.floor()?;
    let fraction = seconds.plus(&Number::whole(whole.checked_neg()?)).to_string();
    let at = OffsetDateTime::UNIX_EPOCH.checked_add(Duration::seconds(whole)).filter(|at| at.year() >= 0)?;
    let time = format!("T{:02}:{:02}:{:02}{}Z", at.hour(), at.minute(), at.second(), &fraction[1..]);
    Some(format!("{}{}", at.date(), if time == "T00:00:00Z" { "" } else { &time }))
}

/// Strictly between two others: a day if there is one, or else as round a time as there is.
pub(crate) fn between(low: Option<&Number>, high: Option<&Number>) -> Option<String> {
    let round = |unit: i64| {
        let steps = match (low, high) {
            (Some(low), _) => low.floor()?.div_euclid(unit) + 1,
            (None, Some(high)) => high.floor()?.div_euclid(unit) - 1,
            (None, None) => 0,
        };
        Some(Number::whole(steps.checked_mul(unit)?)).filter(|at| high.is_none_or(|high| at < high))
    };
    let rounded = [DAY, DAY / 2, HOUR, 60_000, 1_000].into_iter().filter_map(round);
    rounded.chain([Number::between(low, high)]).find_map(|at| text(&at))
}
