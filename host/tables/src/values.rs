//! One value, as people and spreadsheets write it. What could be read in two ways is refused.

use std::cell::Cell;

use pointsman_table_lang::number::Number;
use pointsman_table_lang::{instant, text};

use crate::file::trim;
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};

/// Spreadsheets turn straight quotes into the others as one types.
const QUOTES: [(char, &str); 6] = [('"', "\""), ('\'', "'"), ('“', "”“"), ('„', "“”"), ('”', "”"), ('‘', "’")];
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];
/// The words in which spreadsheets in other languages save true and false.
const FOREIGN_BOOLEANS: [&str; 10] =
    ["WAHR", "FALSCH", "VRAI", "FAUX", "VERDADERO", "VERDADEIRO", "VERO", "FALSO", "WAAR", "ONWAAR"];

/// The English name of a month, in full or cut short.
pub(crate) const MONTH: &str =
    "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?";

static ERROR: Pattern = Pattern::new(|| pattern(r"^(?:#[A-Z/0_]+[!?]|#N/A|#NV|#{3,}|Err:\d{3})$"));
static THREE_DECIMALS: Pattern = Pattern::new(|| pattern(r"^-?[1-9]\d{0,2}[.,]\d{3}$"));
/// Such a number has a point that groups thousands far more often than one that marks decimals, in any file.
static ROUND_THOUSANDS: Pattern = Pattern::new(|| pattern(r"^-?[1-9]\d{0,2}\.(?:\d\d0|001|999)$"));
static WITH_COMMAS: Pattern = Pattern::new(|| pattern(r"^-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$"));
static DECIMAL_COMMA: Pattern = Pattern::new(|| pattern(r"^-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:\.\d{3})+),\d+$"));
/// A number with an exponent. From E+11 on, that is how a spreadsheet cuts a long number short.
static SCIENTIFIC: Pattern = Pattern::new(|| pattern(r"^(-?\d(?:[.,]\d+)?)[Ee](-\d\d?|\+0?\d|\+10)$"));
static DMN_DATE: Pattern = Pattern::new(|| pattern(r#"^date(?: and time)?\("(.*)"\)$"#));
/// A number with a sign or brackets, in groups, or as a spreadsheet shortens a long one.
static DRESSED: Pattern = Pattern::new(|| {
    pattern(concat!(
        r"^(?:\+\s?[\d.,]+|[\d.,]+-|\([\d.,]+\)|'-?[\d.,]+|-?\d+(?:[.,]\d+)?[Ee][-+]\d+",
        r"|-?[1-9]\d{0,2}(?:[.'’_ \x{a0}\x{202f}\x{2009}]\d{3})+(?:[.,]\d+)?|-?\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?)$",
    ))
});
/// An amount of money, with a currency before or after it, or with a dash for its cents or for all of it.
static MONEY: Pattern = Pattern::new(|| {
    let sign = r"[A-Z]{0,2}[$€£¥₹₽₩₺₪฿₫₴¢₱₦]";
    let code = concat!(
        "EUR|USD|GBP|CHF|JPY|CNY|RMB|INR|AUD|CAD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH|BRL|MXN|ARS|CLP|COP|ZAR|",
        "SGD|HKD|KRW|THB|IDR|MYR|PHP|VND|AED|SAR|ILS|NGN|KES|EGP",
    );
    let name = r"zł|Kč|Ft|[kK]r\.?|S?Fr\.?|Rs\.?|Rp|lei|лв\.?|руб\.?|грн|TL|円|元|万|원";
    let word = r"(?i:euros?|eur|usd|gbp|dollars?|pounds?|francs?|yen|rupees?|cents?|pence|k|mio\.?|million|thousand|bn)|[mM]n?";
    let amount = r"(?:\d[\d.,' ]*(?:[.,]--?)?(?:[kKmM]|bn)?)";
    pattern(&format!(
        r"^[-+(]?(?:(?:{sign}|(?:{code}) |{name}) ?-?{amount}|{amount} ?(?:{sign}|{code}|{name})|{amount} (?:{word})|\d[\d.,]*(?:k|bn|(?i:euros?))|\d[\d.,' ]*[.,]--?|{sign} ?-+|-+ ?{sign})\)?$"
    ))
});
static ODD_DATE: Pattern = Pattern::new(|| {
    let numeric =
        r"\d\d?[-./]\d\d?[-./](?:19|20)\d\d|(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d";
    let named = format!(
        r"(?:[a-z]+day, )?(?:\d\d?(?:st|nd|rd|th)?[-. ]+{MONTH}\.?(?:[-, ]+\d+)?|{MONTH}\.?[- ]\d+(?:st|nd|rd|th)?(?:,? \d+)?)"
    );
    pattern(&format!(r"(?i)^(?:{numeric}|{named})(?:[T ]\d.*)?$"))
});

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Null,
    Boolean(bool),
    Number(Number),
    /// A date, in milliseconds since 1970.
    Date(Number),
    Quoted(String),
    /// Text with no quotes, in the one spelling for all that look like it.
    Word(String),
}

/// How a sheet writes numbers.
#[derive(Default)]
pub(crate) struct Notation {
    /// Whether `1.500` may mean 1500 in it. Reading a decimal comma sets this.
    pub(crate) may_group_with_points: Cell<bool>,
}

/// The text within the quotes that a text starts with, and what follows them. It gives `None` if it starts with no
/// quote.
pub(crate) fn quoted(text: &str) -> Option<Result<(String, &str), Mistake>> {
    let (opening, closing) = QUOTES.into_iter().find(|(opening, _)| text.starts_with(*opening))?;
    let mut inner = String::new();
    let mut rest = text[opening.len_utf8()..].chars();
    while let Some(next) = rest.next() {
        if closing.contains(next) {
            return Some(Ok((inner, rest.as_str())));
        }
        let is_escape = next == '\\' && rest.as_str().starts_with(|own| own == '\\' || closing.contains(own));
        inner.extend(if is_escape { rest.next() } else { Some(next) });
    }
    // 's-Hertogenbosch starts with an apostrophe.
    (opening != '\'').then_some(Err(Mistake::Unclosed))
}

impl Notation {
    /// The text has no spaces around it. Any comma in it belongs to it.
    pub(crate) fn value(&self, text: &str) -> Result<Value, Mistake> {
        if let Some(quoted) = quoted(text) {
            let (inner, rest) = quoted?;
            return if rest.is_empty() { Ok(Value::Quoted(inner)) } else { Err(Mistake::Unclosed) };
        }
        // Only before its spaces are made plain can a number's groups be told from a list's.
        let plain = text::plain(text);
        let has_digits = plain.contains(|own: char| own.is_ascii_digit());
        if has_digits && let Some(number) = self.number(if text.contains(NO_BREAK_SPACES) { text } else { &plain })? {
            return Ok(Value::Number(number));
        }
        let text = &*plain;
        match text {
            "" => Err(Mistake::NoValue),
            "null" | "NULL" => Ok(Value::Null),
            "true" | "True" | "TRUE" => Ok(Value::Boolean(true)),
            "false" | "False" | "FALSE" => Ok(Value::Boolean(false)),
            _ if FOREIGN_BOOLEANS.contains(&text) => Err(Mistake::ForeignBoolean),
            "NaN" | "nan" | "inf" | "-inf" | "Infinity" | "-Infinity" => Err(Mistake::ErrorValue),
            _ if text.starts_with(['#', 'E']) && ERROR.is_match(text) => Err(Mistake::ErrorValue),
            _ if !text.starts_with(|own: char| own.is_ascii_alphabetic()) && !has_digits && MONEY.is_match(text) => {
                Err(Mistake::DressedNumber)
            }
            _ if !has_digits => Ok(Value::Word(text.to_owned())),
            _ if let Some(call) = DMN_DATE.captures(text) => {
                instant::parse(&call[1]).map(Value::Date).ok_or(Mistake::OddDate)
            }
            // With no dashes, it is a code such as 01010101.
            _ if let Some(date) = instant::parse(text).filter(|_| text.contains('-')) => Ok(Value::Date(date)),
            _ if ODD_DATE.is_match(text) => Err(Mistake::OddDate),
            _ if DRESSED.is_match(text) || MONEY.is_match(text) => Err(Mistake::DressedNumber),
            _ => Ok(Value::Word(text.to_owned())),
        }
    }

    fn number(&self, text: &str) -> Result<Option<Number>, Mistake> {
        let (text, power) = text.strip_suffix('%').map_or((text, 0), |rest| (trim(rest), -2));
        if let Some(parts) = text.contains(['e', 'E']).then(|| SCIENTIFIC.captures(text)).flatten() {
            let number = Number::plain(&parts[1].replace(',', ".")).zip(parts[2].parse::<i32>().ok());
            return Ok(number.map(|(digits, exponent)| digits.times_ten_to(exponent + power)));
        }
        // A space that cannot break is what a spreadsheet groups thousands with.
        let is_grouped = !text.is_ascii()
            && text.split(NO_BREAK_SPACES).skip(1).all(|group| group.split(['.', ',']).next().map(str::len) == Some(3));
        let text: &str = &if is_grouped { text.replace(NO_BREAK_SPACES, "") } else { text.to_owned() };
        let (sign, digits) = text.strip_prefix(['-', '−', '–']).map_or(("", text), |rest| ("-", rest));
        if !digits.bytes().all(|own| own.is_ascii_digit() || b".,".contains(&own)) {
            return Ok(None);
        }
        let zero = if digits.starts_with('.') { "0" } else { "" };
        let mut text = format!("{sign}{zero}{}", digits.strip_suffix('.').unwrap_or(digits));
        let has_comma = text.contains(',');
        let doubtful = if has_comma || self.may_group_with_points.get() { &THREE_DECIMALS } else { &ROUND_THOUSANDS };
        // A percentage of some thousands is too rare to cast doubt on `1.250%`.
        if text.len() > 4 && (power == 0 || has_comma) && doubtful.is_match(&text) {
            return Err(Mistake::DecimalsOrThousands);
        } else if has_comma && WITH_COMMAS.is_match(&text) {
            text = text.replace(',', "");
        } else if has_comma && DECIMAL_COMMA.is_match(&text) {
            self.may_group_with_points.set(true);
            text = text.replace('.', "").replace(',', ".");
        }
        Ok(Number::plain(&text).map(|number| if power == 0 { number } else { number.times_ten_to(power) }))
    }
}
