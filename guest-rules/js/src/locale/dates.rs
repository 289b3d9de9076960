//! An instant as text, in a zone and a layout.

use std::rc::Rc;

use javy::quickjs::{Array, Ctx, Exception, IntoJs, Object, Result, Value};
use jiff::Timestamp;
use jiff::civil::DateTime;

use super::date_options::{self, Layout, STYLES, WIDTHS, ZONE_NAMES};
use super::options::{HOUR_CYCLES, Locale, Options};
use super::zone::Zone;

const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";
/// Each field's letter in a layout, its type as a part, and its option, in the order of `resolvedOptions`.
const FIELDS: [(u8, &str, &str); 11] = [
    (b'E', "weekday", "weekday"),
    (b'G', "era", "era"),
    (b'y', "year", "year"),
    (b'M', "month", "month"),
    (b'd', "day", "day"),
    (b'a', "dayPeriod", ""),
    (b'h', "hour", "hour"),
    (b'm', "minute", "minute"),
    (b's', "second", "second"),
    (b'S', "fractionalSecond", "fractionalSecondDigits"),
    (b'z', "timeZoneName", "timeZoneName"),
];

pub struct DateFormat {
    tag: &'static str,
    is_british: bool,
    zone: Rc<Zone>,
    layout: Layout,
}

enum Piece<'a> {
    Text(&'a str),
    Field { letter: u8, width: usize },
}

impl DateFormat {
    pub fn new(locale: &Locale, options: &Options, parts: &str) -> Result<Self> {
        let layout = date_options::layout(locale, options, parts)?;
        let name = options.get::<String>("timeZone")?.unwrap_or_else(|| "UTC".to_owned());
        let unknown =
            || options.refuse(&format!("Invalid time zone specified: `{name}` is no IANA name, like `Asia/Tokyo`"));
        Ok(Self {
            tag: locale.tag,
            is_british: locale.is_british,
            zone: Zone::named(&name).ok_or_else(unknown)?,
            layout,
        })
    }

    /// `wanted` is `text`, `parts` or `options`.
    pub fn answer<'js>(&self, ctx: &Ctx<'js>, wanted: &str, milliseconds: f64) -> Result<Value<'js>> {
        if wanted == "options" {
            return self.resolved_options(ctx).map(Object::into_value);
        }
        let instant = Timestamp::from_millisecond(milliseconds as i64).ok().filter(|_| milliseconds.is_finite());
        let instant = instant.ok_or_else(|| Exception::throw_range(ctx, "Invalid time value, or a year past 9999"))?;
        // jiff rounds towards 1970, which would put the last second before an earlier change of clock after it.
        let second = Timestamp::from_second(instant.as_millisecond().div_euclid(1000)).unwrap_or(instant);
        let local = self.zone.offset(second).to_datetime(instant);
        let parts = self.pieces().map(|piece| match piece {
            Piece::Text(text) => ("literal", text.to_owned()),
            Piece::Field { letter: b'z', width } => ("timeZoneName", self.zone.name(second, self.is_british, width)),
            Piece::Field { letter, width } => (
                FIELDS.iter().find(|field| field.0 == letter).map_or("", |field| field.1),
                self.field(local, letter, width),
            ),
        });
        if wanted == "text" {
            // V8 too gives a plain space here, for the programs that parse this text.
            return parts.map(|(_, text)| text).collect::<String>().replace('\u{202f}', " ").into_js(ctx);
        }
        let list = Array::new(ctx.clone())?;
        for (index, (kind, text)) in parts.enumerate() {
            let part = Object::new(ctx.clone())?;
            part.set("type", kind)?;
            part.set("value", text)?;
            list.set(index, part)?;
        }
        Ok(list.into_value())
    }

    fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let mut rest = self.layout.text.as_str();
        std::iter::from_fn(move || {
            let (piece, length) = match *rest.as_bytes() {
                [] => return None,
                [b'%', letter, width, ..] => (Piece::Field { letter, width: usize::from(width - b'0') }, 3),
                _ => {
                    let length = rest.bytes().position(|byte| byte == b'%').unwrap_or(rest.len());
                    (Piece::Text(&rest[..length]), length)
                }
            };
            rest = &rest[length..];
            Some(piece)
        })
    }

    fn field(&self, local: DateTime, letter: u8, width: usize) -> String {
        let number = |number: i16| if width == 2 { format!("{:02}", number % 100) } else { number.to_string() };
        let word = |words: &str, index: i8| {
            let word = words.split(' ').nth(index as usize).unwrap_or_default();
            let short = if self.is_british && word == "September" { 4 } else { 3 };
            word[..[short, word.len(), 1][width - 3]].to_owned()
        };
        let hour = i16::from(local.hour());
        let is_before_christ = local.year() < 1;
        match letter {
            b'G' => [["AD", "Anno Domini", "A"], ["BC", "Before Christ", "B"]][usize::from(is_before_christ)]
                [width - 3]
                .to_owned(),
            b'y' => number(if is_before_christ { 1 - local.year() } else { local.year() }),
            b'M' if width > 2 => word(MONTHS, local.month() - 1),
            b'M' => number(local.month().into()),
            b'd' => number(local.day().into()),
            b'E' => word(WEEKDAYS, local.weekday().to_monday_zero_offset()),
            b'a' => [["AM", "PM"], ["am", "pm"]][usize::from(self.is_british)][usize::from(hour >= 12)].to_owned(),
            b'h' => number([hour % 12, (hour + 11) % 12 + 1, hour, (hour + 23) % 24 + 1][self.layout.hour_cycle]),
            b'm' => number(local.minute().into()),
            b's' => number(local.second().into()),
            _ => format!("{:03}", local.millisecond())[..width].to_owned(),
        }
    }

    fn resolved_options<'js>(&self, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let width_of = |wanted| {
            self.pieces().find_map(|piece| match piece {
                Piece::Field { letter, width } if letter == wanted => Some(width),
                _ => None,
            })
        };
        let options = Object::new(ctx.clone())?;
        options.set("locale", self.tag)?;
        options.set("calendar", "gregory")?;
        options.set("numberingSystem", "latn")?;
        options.set("timeZone", self.zone.canonical_name())?;
        if width_of(b'h').is_some() {
            options.set("hourCycle", HOUR_CYCLES[self.layout.hour_cycle])?;
            options.set("hour12", self.layout.hour_cycle < 2)?;
        }
        for (letter, _, option) in FIELDS.into_iter().filter(|_| self.layout.styles == [None; 2]) {
            match (letter, width_of(letter)) {
                (b'a', _) | (_, None) => {}
                (b'S', Some(digits)) => options.set(option, digits)?,
                (b'z', Some(width)) => options.set(option, ZONE_NAMES[width - 1])?,
                (_, Some(width)) => options.set(option, WIDTHS[width - 1])?,
            }
        }
        for (option, style) in ["dateStyle", "timeStyle"].into_iter().zip(self.layout.styles) {
            style.map_or(Ok(()), |style| options.set(option, STYLES[style]))?;
        }
        Ok(options)
    }
}
