//! From a formatter's options to its layout, by the tables that `scripts/locale-data.mjs` makes.
//!
//! In a layout, `%`, a letter and a digit are a field and its width. A table has an entry for each combination of its
//! options, in which "not given" comes before each option's choices, and the last option changes fastest.

use javy::quickjs::Result;

use super::options::{HOUR_CYCLES, Locale, Options};
use crate::cold::{self, LAYOUT_BYTES};

/// The widths that a layout's digits stand for, counted from 1.
pub const WIDTHS: [&str; 5] = ["numeric", "2-digit", "short", "long", "narrow"];
pub const ZONE_NAMES: [&str; 4] = ["shortOffset", "longOffset", "short", "long"];
pub const STYLES: [&str; 4] = ["full", "long", "medium", "short"];
const NUMBER: &[&str] = WIDTHS.split_at(2).0;
const WORD: &[&str] = WIDTHS.split_at(2).1;
const KNOWN: [&str; 19] = [
    "timeZone",
    "year",
    "month",
    "day",
    "hour",
    "minute",
    "second",
    "hour12",
    "hourCycle",
    "weekday",
    "era",
    "timeZoneName",
    "fractionalSecondDigits",
    "dateStyle",
    "timeStyle",
    "calendar",
    "numberingSystem",
    "localeMatcher",
    "formatMatcher",
];

pub struct Layout {
    pub text: String,
    /// An index into `HOUR_CYCLES`.
    pub hour_cycle: usize,
    /// The styles of the date and of the time, each as an index into `STYLES`.
    pub styles: [Option<usize>; 2],
}

/// An option's place on its axis of a table.
#[derive(Clone, Copy)]
struct Axis {
    at: usize,
    length: usize,
}

impl Axis {
    fn of(choice: Option<usize>, choices: usize) -> Self {
        Self { at: choice.map_or(0, |index| index + 1), length: choices + 1 }
    }

    fn unset(self) -> Self {
        Self { at: 0, ..self }
    }
}

fn any(axes: &[Axis]) -> bool {
    axes.iter().any(|axis| axis.at > 0)
}

fn look_up(table: &str, locale: &Locale, axes: &[Axis]) -> Option<String> {
    let entry = axes.iter().fold(0, |entry, axis| entry * axis.length + axis.at);
    let table = cold::find(&format!("{table}/{}", u8::from(locale.is_british)))?;
    let index = u16::from_le_bytes(cold::array(table.start + entry * size_of::<u16>()));
    let padded = cold::array::<LAYOUT_BYTES>(cold::find("layouts")?.start + usize::from(index) * LAYOUT_BYTES);
    String::from_utf8(padded.into_iter().take_while(|byte| *byte != 0).collect()).ok()
}

/// As in Node 20, `hour12` keeps the locale's first hour: with it, midnight is 24 in America, and noon is 0 in Britain.
fn hour_cycle(locale: &Locale, options: &Options) -> Result<usize> {
    let stated = options.choice("hourCycle", &HOUR_CYCLES)?.or(locale.hour_cycle);
    Ok(match (options.get::<bool>("hour12")?, locale.is_british) {
        (Some(true), true) => 0,
        (Some(true), false) => 1,
        (Some(false), true) => 2,
        (Some(false), false) => 3,
        (None, is_british) => stated.unwrap_or(if is_british { 2 } else { 1 }),
    })
}

/// `parts` is `date`, `time` or `all` for the methods of `Date`, and `any` for `Intl.DateTimeFormat`.
pub fn layout(locale: &Locale, options: &Options, parts: &str) -> Result<Layout> {
    options.check_names(&KNOWN, &["dayPeriod"])?;
    options.check_common()?;
    options.choice("calendar", &["gregory"])?;
    options.choice("formatMatcher", &["best fit", "basic"])?;
    let axis = |name, choices: &[&str]| Result::Ok(Axis::of(options.choice(name, choices)?, choices.len()));
    let [weekday, era] = [axis("weekday", WORD)?, axis("era", WORD)?];
    let mut date = [axis("year", NUMBER)?, axis("month", &WIDTHS)?, axis("day", NUMBER)?];
    let mut time = [axis("hour", NUMBER)?, axis("minute", NUMBER)?, axis("second", NUMBER)?];
    let fraction = Axis::of(options.number("fractionalSecondDigits", 1..=3)?.map(|digits| digits - 1), 3);
    let zone = axis("timeZoneName", &ZONE_NAMES)?;
    let hour_cycle = hour_cycle(locale, options)?;
    let cycle = Axis { at: hour_cycle, length: HOUR_CYCLES.len() };
    let styles = [options.choice("dateStyle", &STYLES)?, options.choice("timeStyle", &STYLES)?];
    let has_date = any(&date) || any(&[weekday]);
    let has_time = any(&time) || any(&[fraction]);

    let text = if styles != [None; 2] {
        if has_date || has_time || any(&[era, zone]) {
            return Err(options.clash("`dateStyle` and `timeStyle` cannot go with options for single fields"));
        } else if parts == "date" && styles[1].is_some() || parts == "time" && styles[0].is_some() {
            return Err(options.clash(&format!("this method shows only the {parts}, so it cannot take that style")));
        }
        let [date_style, time_style] = styles.map(|style| Axis::of(style, STYLES.len()));
        look_up("styles", locale, &[cycle, date_style, time_style])
    } else {
        let has_nothing = !has_date && !has_time;
        if parts == "date" && !has_date || parts != "time" && has_nothing {
            date.iter_mut().for_each(|field| field.at = 1);
        }
        if parts == "time" && !has_time || parts == "all" && has_nothing {
            time.iter_mut().for_each(|field| field.at = 1);
        }
        let of_date = |table| look_up(table, locale, &[weekday, era, date[0], date[1], date[2]]);
        let of_time = |weekday| look_up("times", locale, &[weekday, cycle, time[0], time[1], time[2], fraction, zone]);
        match (any(&date) || any(&[era]), any(&time) || any(&[fraction, zone])) {
            (_, false) => of_date("dates"),
            (false, true) => of_time(weekday),
            (true, true) => {
                of_date("datesWithTimes").zip(of_time(weekday.unset())).map(|(both, time)| both.replace("%T0", &time))
            }
        }
    };
    Ok(Layout { text: text.ok_or_else(|| options.refuse("there is no layout for these options"))?, hour_cycle, styles })
}
