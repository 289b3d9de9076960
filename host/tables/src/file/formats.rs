//! What a workbook's number means, given how its cell shows it.

use std::hash::{Hash, Hasher};

use pointsman_table_lang::layout::{self, Section, Token};
use pointsman_table_lang::number::Number;
use pointsman_table_lang::{exact, instant};

use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};

/// A spreadsheet rounds whole numbers from here on.
const FIRST_ROUNDED: f64 = 1e15;
/// The number of the first of January 1970, in a workbook that counts from 1900 and in one that counts from 1904.
const EPOCHS: [f64; 2] = [25_569.0, 24_107.0];

/// What may stand around a number and leave its value alone: a currency, a sign, or a unit.
static HARMLESS: Pattern =
    Pattern::new(|| pattern(r"^[-+( ]*(?:[A-Z]{0,3}[^\x00-\x7f≤≥≠]?\$?|[a-zA-Z]{1,3}\.?) ?[-(]?\n[^\n\d%<>=+≤≥≠]*$"));
/// A unit that changes what the number says.
static TELLING: Pattern = Pattern::new(|| {
    pattern(
        r"(?i)(?:^|[^a-z])(?:or|and|to|up|over|under|from|not|max|min\.|plus|more|less|ab|bis|k|tsd|mio|bn|thousands?|millions?|percent)(?:$|[^a-z])",
    )
});

/// What a cell says that holds a number.
pub(crate) enum Shown {
    Number(String),
    /// A code, a date, a time or a comparison.
    Text(String),
    Doubtful(String, Mistake),
}

#[derive(Debug)]
pub(crate) struct Format {
    code: String,
    sections: Vec<Section>,
    counts_from_1904: bool,
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

impl Eq for Format {}

impl Hash for Format {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.code.hash(state);
    }
}

/// The format that a workbook names only by its number. Those that are left out show a number plainly.
pub(super) fn built_in(id: u32) -> &'static str {
    match id {
        14 | 15 | 27..=31 | 36 | 50..=55 | 57 | 58 | 71 | 72 | 81 => "yyyy-mm-dd",
        16 | 56 | 73 => "d-mmm",
        17 | 74 => "mmm-yy",
        18 | 20 | 32 | 34 | 75 => "h:mm",
        19 | 21 | 33 | 35 | 76 => "h:mm:ss",
        22 | 77 => "yyyy-mm-dd h:mm",
        41..=44 => "0;-0;\"-\"",
        45 | 47 | 78 | 80 => "mm:ss",
        46 | 79 => "[h]:mm:ss",
        _ => "General",
    }
}

fn holds(condition: &str, value: f64) -> bool {
    let (sign, limit) = condition.split_at(condition.find(|own| !"<>=".contains(own)).unwrap_or(0));
    let order = limit.trim().parse::<f64>().ok().and_then(|limit| value.partial_cmp(&limit));
    order.is_some_and(|order| sign.contains(["<", "=", ">"][(order as i8 + 1) as usize]))
}

impl Format {
    pub(super) fn new(code: &str, counts_from_1904: bool) -> Self {
        Self { code: code.to_owned(), sections: layout::sections(code), counts_from_1904 }
    }

    pub(super) fn length(&self) -> usize {
        self.code.len()
    }

    fn section_for(&self, value: f64) -> &Section {
        let fits = |(place, section): &(usize, &Section)| match (&section.condition, place, self.sections.len()) {
            _ if self.code.contains('@') && *place > 0 && section.tokens.contains(&Token::Whole) => false,
            (Some(condition), ..) => holds(condition, value),
            _ if self.sections[0].condition.is_some() => true,
            (_, 0, 2) => value >= 0.0,
            (_, 0, _) => value > 0.0,
            (_, 1, _) => value < 0.0,
            _ => value == 0.0,
        };
        self.sections.iter().enumerate().find(fits).map_or(&self.sections[0], |(_, section)| section)
    }

    /// What a cell of this format says if it holds this number. A percentage is stored as its fraction already.
    pub(crate) fn show(&self, double: f64) -> Shown {
        let Some(number) = Number::shown_for(double).filter(|_| double.abs() < FIRST_ROUNDED) else {
            return Shown::Doubtful(double.to_string(), Mistake::Rounded);
        };
        let (text, section) = (number.to_string(), self.section_for(double));
        if section.has_time("ymdhHns") {
            return self.show_time(double, section).unwrap_or(Shown::Doubtful(text, Mistake::OddDate));
        } else if matches!(section.tokens[..], [Token::Whole]) || section.tokens.contains(&Token::Other) {
            return Shown::Number(text);
        }
        let is_place = |own: &Token| matches!(own, Token::Digit(_) | Token::Whole);
        let shown = section.write(&exact::of(&number)).unwrap_or_default();
        let shown = shown.trim();
        if double == 0.0 && shown.contains(['-', '–']) && !shown.contains('0') {
            return Shown::Doubtful(text, Mistake::ZeroAsDash);
        }
        let Some((first, last)) =
            section.tokens.iter().position(is_place).zip(section.tokens.iter().rposition(is_place))
        else {
            return Shown::Doubtful(text, Mistake::ShownOtherwise);
        };
        let words = |tokens: &[Token]| {
            String::from_iter(
                tokens.iter().filter_map(|own| if let Token::Shown(own) = own { Some(own) } else { None }),
            )
        };
        let [before, within, after] =
            [0..first, first..last, last..section.tokens.len()].map(|part| words(&section.tokens[part]));
        let is_scaled = section.tokens.get(last + 1) == Some(&Token::Comma);
        let is_whole = !section.tokens.contains(&Token::Point) && text.bytes().all(|own| own.is_ascii_digit());
        let digits = shown.strip_prefix(before.trim()).unwrap_or(shown).trim_start();
        let is_padded =
            is_whole && digits.starts_with('0') && digits.chars().nth(1).is_some_and(|own| own.is_ascii_digit());
        let is_code = is_padded
            || within.contains(['-', '/', ':', ')'])
            || before.ends_with('-') && before.contains(char::is_alphabetic) && double > 0.0;
        let dressing = format!("{before}\n{after}");
        match () {
            _ if is_code => Shown::Text(shown.to_owned()),
            _ if is_scaled && dressing.trim().is_empty() => Shown::Doubtful(text, Mistake::ShownOtherwise),
            _ if is_scaled || HARMLESS.is_match(&dressing) && !TELLING.is_match(&dressing) => Shown::Number(text),
            _ if after.trim().is_empty() && before.trim().chars().all(|own| "<>=≤≥≠".contains(own)) => {
                Shown::Text(format!("{} {text}", before.trim()))
            }
            _ => Shown::Doubtful(shown.to_owned(), Mistake::ShownOtherwise),
        }
    }

    /// Whether it shows a number as a comparison, or as another number.
    pub(crate) fn changes_the_meaning(&self) -> bool {
        match self.show(1.0) {
            Shown::Text(text) => text.starts_with(['<', '>', '≤', '≥', '≠']),
            Shown::Doubtful(_, why) => why == Mistake::ShownOtherwise,
            _ => false,
        }
    }

    /// A date is text like `2030-01-31`, and a time of day or a length of time is text like `09:30`.
    fn show_time(&self, days: f64, section: &Section) -> Option<Shown> {
        let has_seconds = section.has_time("s");
        if !section.has_time("ymd") {
            let seconds = Some((days * 86_400.0).round())
                .filter(|own| *own >= 0.0 && (days < 1.0 || section.has_time("H")))? as u64;
            let hours = if section.has_time("hH") || seconds >= 3600 {
                format!("{:02}:", seconds / 3600)
            } else {
                String::new()
            };
            let rest = if has_seconds || !seconds.is_multiple_of(60) {
                format!(":{:02}", seconds % 60)
            } else {
                String::new()
            };
            return Some(Shown::Text(format!("{hours}{:02}{rest}", seconds / 60 % 60)));
        }
        // Excel counts a 29th of February in 1900, so its earlier days are one off.
        let epoch = EPOCHS[usize::from(self.counts_from_1904)] - f64::from(!self.counts_from_1904 && days < 60.0);
        let text =
            instant::text(&Number::whole(((days - epoch) * instant::DAY as f64).round() as i64))?.replace('Z', "");
        let is_whole = ["y", "m", "d"].iter().all(|part| section.has_time(part));
        Some(if is_whole { Shown::Text(text) } else { Shown::Doubtful(text, Mistake::PartialDate) })
    }

    /// What a cell of this format says if it holds a date or a time as text.
    pub(super) fn show_iso(&self, text: &str) -> Option<Shown> {
        let whole = if text.contains('-') { text.to_owned() } else { format!("1970-01-01T{text}") };
        let days = instant::parse(&whole)?.to_string().parse::<f64>().ok()? / instant::DAY as f64;
        let fallback = Self::new(if text.contains('-') { "yyyy-mm-dd" } else { "hh:mm" }, self.counts_from_1904);
        let format = if self.sections[0].has_time("ymdhHns") { self } else { &fallback };
        Some(format.show(if text.contains('-') { days + EPOCHS[usize::from(self.counts_from_1904)] } else { days }))
    }
}
