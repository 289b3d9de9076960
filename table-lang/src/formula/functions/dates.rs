//! Dates and working days. All are in UTC.

use time::{Date, Month};

use super::definition::Body::{Clock, Each, Lists};
use super::definition::{Definition, optional, out_of_range, whole_or};
use crate::exact::{self, Exact};
use crate::formula::fault::Fault;
use crate::formula::value::{Outcome, Value, days_of};
use crate::layout::{Section, Token};

/// The Julian day of a spreadsheet's day 0, which is a Saturday.
const DAY_ZERO: i64 = 2_415_019;
const SECONDS: i64 = 86_400;

pub(super) static ALL: &[Definition] = &[
    Definition("NOW", 0..=0, Clock(|now| Ok(Value::Date(days_at(now))))),
    Definition("TODAY", 0..=0, Clock(|now| Ok(Value::Date(days_at(now).floor())))),
    Definition("DATE", 3..=3, Each(date)),
    Definition("TIME", 3..=3, Each(time)),
    Definition("DATEVALUE", 1..=1, Each(|values| of_day(day(&values[0])?))),
    Definition("YEAR", 1..=1, Each(|values| number(calendar(&values[0])?.year()))),
    Definition("MONTH", 1..=1, Each(|values| number(u8::from(calendar(&values[0])?.month())))),
    Definition("DAY", 1..=1, Each(|values| number(calendar(&values[0])?.day()))),
    Definition("HOUR", 1..=1, Each(|values| number(seconds(&values[0])? / 3600))),
    Definition("MINUTE", 1..=1, Each(|values| number(seconds(&values[0])? / 60 % 60))),
    Definition("SECOND", 1..=1, Each(|values| number(seconds(&values[0])? % 60))),
    Definition("WEEKDAY", 1..=2, Each(weekday)),
    Definition("WEEKNUM", 1..=2, Each(week)),
    Definition("ISOWEEKNUM", 1..=1, Each(|values| number(calendar(&values[0])?.iso_week()))),
    Definition("DAYS", 2..=2, Each(|values| number(day(&values[0])? - day(&values[1])?))),
    Definition("EDATE", 2..=2, Each(|values| of_date(months_later(calendar(&values[0])?, values[1].whole()?, None)?))),
    Definition(
        "EOMONTH",
        2..=2,
        Each(|values| of_date(months_later(calendar(&values[0])?, values[1].whole()?, Some(31))?)),
    ),
    Definition("DATEDIF", 3..=3, Each(difference)),
    Definition("YEARFRAC", 2..=3, Each(years_between)),
    Definition("NETWORKDAYS", 2..=3, Lists(|place| place == 2, working_days)),
    Definition("WORKDAY", 2..=3, Lists(|place| place == 2, working_day)),
];

fn days_at(nanoseconds: u64) -> Exact {
    days_of(exact::whole((nanoseconds / 1_000_000) as i64))
}

fn number(value: impl Into<i64>) -> Outcome {
    Ok(Value::Number(exact::whole(value.into())))
}

fn date_of(day: i64) -> Result<Date, Fault> {
    let date = i32::try_from(day + DAY_ZERO).ok().and_then(|day| Date::from_julian_day(day).ok());
    date.filter(|own| own.year() > 0).ok_or_else(|| Fault::new("a date is out of range"))
}

fn day(value: &Value) -> Result<i64, Fault> {
    let days = value.exact().map_err(|_| value.is_not("a date like 2030-01-31"))?;
    let day = exact::floor(&days).filter(|own| i32::try_from(*own).is_ok()).ok_or_else(out_of_range)?;
    date_of(day).map(|_| day)
}

fn calendar(value: &Value) -> Result<Date, Fault> {
    date_of(day(value)?)
}

fn of_day(day: i64) -> Outcome {
    date_of(day).map(|_| Value::Date(exact::whole(day)))
}

fn of_date(date: Date) -> Outcome {
    of_day(i64::from(date.to_julian_day()) - DAY_ZERO)
}

/// The seconds since midnight. A time of day may be text like `09:30`.
fn seconds(value: &Value) -> Result<i64, Fault> {
    let days = value
        .exact()
        .or_else(|why| Value::written(&format!("2000-01-01T{}", value.text()?)).exact().map_err(|_| why))?;
    Ok(exact::floor(&((&days - days.floor()) * exact::whole(SECONDS))).unwrap_or_default())
}

/// The same day of a later month, or else `day`. If the month is too short, it is its last.
fn months_later(date: Date, months: i64, day: Option<u8>) -> Result<Date, Fault> {
    let months = i64::from(date.year()) * 12 + i64::from(u8::from(date.month())) - 1 + months;
    let (year, month) = (months.div_euclid(12) as i32, Month::December.nth_next(months.rem_euclid(12) as u8 + 1));
    Date::from_calendar_date(year, month, day.unwrap_or(date.day()).min(month.length(year))).map_err(|_| out_of_range())
}

fn date(values: &[Value]) -> Outcome {
    // A spreadsheet takes the year 30 for 1930, which is never what is meant.
    let year = Some(values[0].whole()?).filter(|year| *year >= 1900).ok_or_else(out_of_range)?;
    let january = Date::from_calendar_date(year as i32, Month::January, 1).map_err(|_| out_of_range())?;
    let first = months_later(january, values[1].whole()? - 1, None)?;
    of_day(i64::from(first.to_julian_day()) - DAY_ZERO + values[2].whole()? - 1)
}

fn time(values: &[Value]) -> Outcome {
    let seconds = values[0].whole()? * 3600 + values[1].whole()? * 60 + values[2].whole()?;
    if seconds < 0 {
        Err(out_of_range())
    } else {
        Value::number(exact::whole(seconds % SECONDS) / exact::whole(SECONDS))
    }
}

fn days_since_monday(day: i64) -> i64 {
    (day + 5).rem_euclid(7)
}

fn weekday(values: &[Value]) -> Outcome {
    let since_monday = days_since_monday(day(&values[0])?);
    match whole_or(values, 1, 1)? {
        1 => number((since_monday + 1) % 7 + 1),
        2 => number(since_monday + 1),
        3 => number(since_monday),
        first @ 11..=17 => number((since_monday - (first - 11)).rem_euclid(7) + 1),
        _ => Err(out_of_range()),
    }
}

/// The first week is the one with the first of January, but for the weeks of ISO 8601, which are of the kind 21.
fn week(values: &[Value]) -> Outcome {
    let date = calendar(&values[0])?;
    let days_into_week = match whole_or(values, 1, 1)? {
        1 => date.weekday().number_days_from_sunday(),
        2 => date.weekday().number_days_from_monday(),
        21 => return number(date.iso_week()),
        _ => return Err(out_of_range()),
    };
    number((date.ordinal() + 12 - u16::from(days_into_week)) / 7)
}

/// The years between two days, by one of the five ways in which banks count them.
fn years_between(values: &[Value]) -> Outcome {
    let [first, second] = [calendar(&values[0])?, calendar(&values[1])?];
    let (from, to) = (first.min(second), first.max(second));
    let days = i64::from(to.to_julian_day() - from.to_julian_day());
    let in_thirties = |start: u8, end: u8| {
        let months =
            (to.year() - from.year()) * 12 + i32::from(u8::from(to.month())) - i32::from(u8::from(from.month()));
        i64::from(months) * 30 + i64::from(end) - i64::from(start)
    };
    let ends_february =
        |date: Date| date.month() == Month::February && date.day() == Month::February.length(date.year());
    let length = |year: i32| i64::from(time::util::days_in_year(year));
    let (top, bottom) = match whole_or(values, 2, 0)? {
        0 => {
            let is_cut = to.day() == 31 && from.day() >= 30 || ends_february(from) && ends_february(to);
            (
                in_thirties(
                    if ends_february(from) { 30 } else { from.day().min(30) },
                    if is_cut { 30 } else { to.day() },
                ),
                360,
            )
        }
        1 if to.year() > from.year()
            && (to.year() - 1, u8::from(to.month()), to.day()) <= (from.year(), from.month().into(), from.day()) =>
        {
            let leap_days = [from, to].map(|own| Date::from_calendar_date(own.year(), Month::February, 29));
            (days, 365 + i64::from(leap_days.into_iter().flatten().any(|own| (from..=to).contains(&own))))
        }
        1 => (days * i64::from(to.year() - from.year() + 1), (from.year()..=to.year()).map(length).sum()),
        2 => (days, 360),
        3 => (days, 365),
        4 => (in_thirties(from.day().min(30), to.day().min(30)), 360),
        _ => return Err(out_of_range()),
    };
    Value::number(exact::whole(top) / exact::whole(bottom))
}

fn difference(values: &[Value]) -> Outcome {
    let (from, to) = (calendar(&values[0])?, calendar(&values[1])?);
    let in_months = |date: Date| date.year() * 12 + i32::from(u8::from(date.month()));
    let months = in_months(to) - in_months(from) - i32::from(to.day() < from.day());
    match values[2].text()?.to_ascii_uppercase().as_str() {
        _ if to < from => Err(Fault::new("the first date of `DATEDIF` is after the second")),
        "Y" => number(months / 12),
        "M" => number(months),
        "YM" => number(months % 12),
        "D" => number(to.to_julian_day() - from.to_julian_day()),
        _ => Err(Fault::new("the unit of `DATEDIF` is \"Y\", \"M\", \"D\" or \"YM\"")),
    }
}

/// The holidays that fall on a weekday, in order.
struct Holidays(Vec<i64>);

impl Holidays {
    fn of(values: &[Value]) -> Result<Self, Fault> {
        let mut days = Vec::new();
        if let Some(list) = optional(values, 2).map(Value::as_list) {
            for item in list.values().filter(|own| !matches!(own, Ok(Value::Blank))) {
                days.push(day(item?)?);
            }
        }
        days.retain(|day| days_since_monday(*day) < 5);
        days.sort_unstable();
        days.dedup();
        Ok(Self(days))
    }

    /// How many working days lie before this one, counted from some fixed Monday.
    fn worked_before(&self, day: i64) -> i64 {
        (day + 5).div_euclid(7) * 5 + days_since_monday(day).min(5) - self.0.partition_point(|own| *own < day) as i64
    }
}

fn working_days(values: &[Value]) -> Outcome {
    let (from, to, holidays) = (day(&values[0])?, day(&values[1])?, Holidays::of(values)?);
    let count = holidays.worked_before(from.max(to) + 1) - holidays.worked_before(from.min(to));
    number(if from > to { -count } else { count })
}

fn working_day(values: &[Value]) -> Outcome {
    let (start, count, holidays) = (day(&values[0])?, values[1].whole()?, Holidays::of(values)?);
    let wanted = match count {
        0 => return of_day(start),
        1.. => holidays.worked_before(start + 1) + count,
        _ => holidays.worked_before(start) + count + 1,
    };
    // The day that is looked for is the first by whose end so many have been worked.
    let (mut low, mut high) = (-(1_i64 << 40), 1 << 40);
    while low < high {
        let middle = (low + high) >> 1;
        if holidays.worked_before(middle + 1) < wanted { low = middle + 1 } else { high = middle }
    }
    of_day(low)
}

/// Writes an instant in a format, with English names. It gives `None` for a format that is not one of a date.
pub(super) fn written(days: &Exact, format: &Section) -> Result<Option<String>, Fault> {
    let value = Value::Date(days.clone());
    let (date, seconds) = (calendar(&value)?, seconds(&value)?);
    let hours = if format.has_time("a") { (seconds / 3600 + 11) % 12 + 1 } else { seconds / 3600 };
    let part = |token: &Token| {
        let named = |name: String, length| if length == 3 { name[..3].to_owned() } else { name };
        let digits = |value: i64, length: usize| format!("{value:00$}", length.min(2));
        Some(match *token {
            Token::Shown(own) => own.to_string(),
            Token::Point => ".".to_owned(),
            Token::Comma => ",".to_owned(),
            Token::Time('y', ..=2) => digits(i64::from(date.year() % 100), 2),
            Token::Time('y', _) => date.year().to_string(),
            Token::Time('m', length @ 3..) => named(date.month().to_string(), length),
            Token::Time('m', length) => digits(u8::from(date.month()).into(), length),
            Token::Time('d', length @ 3..) => named(date.weekday().to_string(), length),
            Token::Time('d', length) => digits(date.day().into(), length),
            Token::Time('h', length) => digits(hours, length),
            Token::Time('n', length) => digits(seconds / 60 % 60, length),
            Token::Time('s', length) => digits(seconds % 60, length),
            Token::Time('a', _) => if seconds < SECONDS / 2 { "AM" } else { "PM" }.to_owned(),
            _ => return None,
        })
    };
    Ok(format.tokens.iter().map(part).collect())
}
