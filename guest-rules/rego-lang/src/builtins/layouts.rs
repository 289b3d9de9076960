//! Go's layouts for times, which show how to write 15:04:05 on Monday 2 January 2006.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, TimeDelta, Timelike};

use super::zones::Zone;

const MONTHS: &str = "January February March April May June July August September October November December";
const DAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

/// What stands for a part of a time. Of those that begin alike, the longer comes first.
const FIELDS: [&str; 32] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "2006",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2",
    "__2",
    "_2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
];

/// OPA takes the names of Go's constants too.
pub fn named(layout: &str) -> &str {
    match layout {
        "ANSIC" => "Mon Jan _2 15:04:05 2006",
        "UnixDate" => "Mon Jan _2 15:04:05 MST 2006",
        "RubyDate" => "Mon Jan 02 15:04:05 -0700 2006",
        "RFC822" => "02 Jan 06 15:04 MST",
        "RFC822Z" => "02 Jan 06 15:04 -0700",
        "RFC850" => "Monday, 02-Jan-06 15:04:05 MST",
        "RFC1123" => "Mon, 02 Jan 2006 15:04:05 MST",
        "RFC1123Z" => "Mon, 02 Jan 2006 15:04:05 -0700",
        "RFC3339" => "2006-01-02T15:04:05Z07:00",
        "RFC3339Nano" => "2006-01-02T15:04:05.999999999Z07:00",
        _ => layout,
    }
}

/// The field that a layout starts with.
fn field(layout: &str) -> Option<&str> {
    if let [b'.' | b',', digit @ (b'0' | b'9'), ..] = layout.as_bytes() {
        let length = 1 + layout[1..].bytes().take_while(|own| own == digit).count();
        return (!layout[length..].starts_with(|own: char| own.is_ascii_digit())).then(|| &layout[..length]);
    }
    let first = layout.as_bytes().first()?;
    let field = FIELDS.into_iter().chain(["Z07"]).find(|own| own.as_bytes()[0] == *first && layout.starts_with(own))?;
    let is_word = ["Jan", "Mon"].contains(&field) && layout[3..].starts_with(|own: char| own.is_ascii_lowercase());
    (!is_word && !layout.starts_with("_2006")).then_some(field)
}

/// Splits a layout into its fields and the characters between them, and says which of the two each piece is.
fn pieces(mut layout: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let field = field(layout);
        let piece;
        (piece, layout) = layout.split_at(field.map_or(layout.chars().next()?.len_utf8(), str::len));
        Some((piece, field.is_some()))
    })
}

pub fn format(time: &DateTime<FixedOffset>, zone: Zone, layout: &str) -> String {
    pieces(layout).map(|(piece, is_field)| if is_field { show(time, zone, piece) } else { piece.to_owned() }).collect()
}

fn show(time: &DateTime<FixedOffset>, zone: Zone, field: &str) -> String {
    let name = |names: &'static str, index: u32| names.split(' ').nth(index as usize).unwrap_or_default();
    let month = name(MONTHS, time.month0());
    let day = name(DAYS, time.weekday().num_days_from_monday());
    let number = match field {
        "January" | "Jan" => return month[..if field == "Jan" { 3 } else { month.len() }].to_owned(),
        "Monday" | "Mon" => return day[..if field == "Mon" { 3 } else { day.len() }].to_owned(),
        "MST" => return zone.abbreviation(time),
        "PM" | "pm" if time.hour() >= 12 => return field.to_owned(),
        "PM" | "pm" => return field.replace('P', "A").replace('p', "a"),
        "2006" => time.year().unsigned_abs(),
        "06" => time.year().unsigned_abs() % 100,
        "01" | "1" => time.month(),
        "02" | "2" | "_2" => time.day(),
        "002" | "__2" => time.ordinal(),
        "15" => time.hour(),
        "03" | "3" => time.hour12().1,
        "04" | "4" => time.minute(),
        "05" | "5" => time.second(),
        _ if field.starts_with(['-', 'Z']) => return show_offset(time.offset().local_minus_utc(), field),
        _ => {
            let digits = format!("{:09}", time.nanosecond());
            let digits = &digits[..(field.len() - 1).min(9)];
            let digits = if field.ends_with('9') { digits.trim_end_matches('0') } else { digits };
            return if digits.is_empty() { String::new() } else { [&field[..1], digits].concat() };
        }
    };
    if field.starts_with('_') { format!("{number:0$}", field.len()) } else { format!("{number:00$}", field.len()) }
}

fn show_offset(seconds: i32, field: &str) -> String {
    if seconds == 0 && field.starts_with('Z') {
        return "Z".to_owned();
    }
    let parts = [seconds.abs() / 3600, seconds.abs() / 60 % 60, seconds.abs() % 60].map(|part| format!("{part:02}"));
    let shown = parts[..field.replace(':', "").len() / 2].join(if field.contains(':') { ":" } else { "" });
    [if seconds < 0 { "-" } else { "+" }, &shown].concat()
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: u32,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    clock: [u32; 3],
    nanosecond: u32,
    is_afternoon: Option<bool>,
    offset: i64,
}

/// Parses a time, and gives it in UTC. As in Go, a zone that is only named has no offset.
pub fn parse(layout: &str, text: &str) -> Option<NaiveDateTime> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    let mut pieces = pieces(layout).peekable();
    let mut was_space = false;
    while let Some((piece, is_field)) = pieces.next() {
        match piece {
            _ if is_field => reader.field(piece)?,
            " " if was_space || reader.rest.is_empty() => {}
            " " => reader.rest = reader.rest.strip_prefix(' ')?.trim_start_matches(' '),
            _ => reader.rest = reader.rest.strip_prefix(piece)?,
        }
        was_space = piece == " ";
        // Seconds may have a fraction that the layout does not show.
        let shows_fraction = pieces.peek().is_some_and(|(next, is_field)| *is_field && next.starts_with(['.', ',']));
        if is_field && ["05", "5"].contains(&piece) && !shows_fraction {
            reader.fraction();
        }
    }
    reader.rest.is_empty().then(|| reader.finish())?
}

impl Reader<'_> {
    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits.parse().ok().filter(|_| digits.len() >= fewest)
    }

    fn name(&mut self, names: &str, is_short: bool) -> Option<u32> {
        let mut names = names.split(' ').map(|name| if is_short { &name[..3] } else { name }).zip(1..);
        let (name, number) =
            names.find(|(name, _)| self.rest.get(..name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name)))?;
        self.rest = &self.rest[name.len()..];
        Some(number)
    }

    /// Returns how many digits it had.
    fn fraction(&mut self) -> usize {
        let after = self.rest.strip_prefix(['.', ',']).unwrap_or_default();
        let (digits, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        if !digits.is_empty() {
            self.nanosecond = format!("{digits:0<9.9}").parse().unwrap_or(0);
            self.rest = rest;
        }
        digits.len()
    }

    fn field(&mut self, field: &str) -> Option<()> {
        let fewest = if field.starts_with('0') { field.len() } else { 1 };
        for _ in field.matches('_') {
            self.rest = self.rest.strip_prefix(' ').unwrap_or(self.rest);
        }
        match field {
            "January" | "Jan" => self.month = Some(self.name(MONTHS, field == "Jan")?),
            "Monday" | "Mon" => _ = self.name(DAYS, field == "Mon")?,
            "MST" => self.zone_name()?,
            "PM" | "pm" => {
                let half;
                (half, self.rest) = self.rest.split_at_checked(2)?;
                let morning = if field == "PM" { "AM" } else { "am" };
                self.is_afternoon = Some([morning, field].iter().position(|own| *own == half)? == 1);
            }
            "2006" => self.year = self.number(4, 4)?,
            "06" => self.year = self.number(2, 2).map(|year| year + if year >= 69 { 1900 } else { 2000 })?,
            "01" | "1" => self.month = Some(self.number(fewest, 2)?),
            "02" | "2" | "_2" => self.day = Some(self.number(fewest, 2)?),
            "002" | "__2" => self.day_of_year = Some(self.number(fewest, 3)?),
            "15" => self.clock[0] = self.number(1, 2)?,
            "03" | "3" => self.clock[0] = self.number(fewest, 2).filter(|hour| *hour <= 12)?,
            "04" | "4" => self.clock[1] = self.number(fewest, 2)?,
            "05" | "5" => self.clock[2] = self.number(fewest, 2)?,
            _ if field.starts_with(['-', 'Z']) => self.offset(field)?,
            _ => (self.fraction() == field.len() - 1 || field.ends_with('9')).then_some(())?,
        }
        Some(())
    }

    fn offset(&mut self, field: &str) -> Option<()> {
        let sign;
        (sign, self.rest) = self.rest.split_at_checked(1)?;
        if sign == "Z" && field.starts_with('Z') {
            return Some(());
        }
        for (unit, most) in [(3600, 24), (60, 60), (1, 60)].into_iter().take(field.replace(':', "").len() / 2) {
            if unit < 3600 && field.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            self.offset += unit * i64::from(self.number(2, 2).filter(|part| *part <= most)?);
        }
        self.offset *= [("+", 1), ("-", -1)].into_iter().find(|(own, _)| *own == sign)?.1;
        Some(())
    }

    fn zone_name(&mut self) -> Option<()> {
        let (name, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_uppercase).count());
        self.rest = rest;
        if let Some(hours) = rest.strip_prefix(['+', '-']).filter(|_| ["", "GMT"].contains(&name)) {
            self.rest = hours;
            return self.number(1, 9).filter(|hours| *hours <= 23).map(drop);
        }
        (name.len() == 3 || (4..=5).contains(&name.len()) && (name.ends_with('T') || name == "WITA")).then_some(())
    }

    fn finish(&self) -> Option<NaiveDateTime> {
        let date = match self.day_of_year {
            Some(day) => NaiveDate::from_yo_opt(self.year as i32, day).filter(|date| {
                self.month.is_none_or(|own| own == date.month()) && self.day.is_none_or(|own| own == date.day())
            }),
            None => NaiveDate::from_ymd_opt(self.year as i32, self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let hour = match (self.clock[0], self.is_afternoon) {
            (hour @ ..12, Some(true)) => hour + 12,
            (12, Some(false)) => 0,
            (hour, _) => hour,
        };
        let wall = date?.and_hms_nano_opt(hour, self.clock[1], self.clock[2], self.nanosecond)?;
        wall.checked_sub_signed(TimeDelta::seconds(self.offset))
    }
}
