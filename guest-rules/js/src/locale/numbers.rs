//! A number as English text: plain or a percentage, rounded half away from zero.

use javy::quickjs::Result;

use super::options::Options;

const KNOWN: [&str; 9] = [
    "style",
    "useGrouping",
    "minimumIntegerDigits",
    "minimumFractionDigits",
    "maximumFractionDigits",
    "signDisplay",
    "notation",
    "numberingSystem",
    "localeMatcher",
];
const LACKING: [&str; 12] = [
    "compactDisplay",
    "currency",
    "currencyDisplay",
    "currencySign",
    "maximumSignificantDigits",
    "minimumSignificantDigits",
    "roundingIncrement",
    "roundingMode",
    "roundingPriority",
    "trailingZeroDisplay",
    "unit",
    "unitDisplay",
];
const SIGNS: [&str; 5] = ["auto", "always", "exceptZero", "negative", "never"];

pub struct NumberFormat {
    is_percent: bool,
    is_grouped: bool,
    least_whole: usize,
    least_decimals: usize,
    most_decimals: usize,
    sign: &'static str,
}

impl NumberFormat {
    pub fn new(options: &Options) -> Result<Self> {
        options.check_names(&KNOWN, &LACKING)?;
        options.check_common()?;
        options.choice("notation", &["standard"])?;
        let is_percent = options.choice("style", &["decimal", "percent"])? == Some(1);
        let least_decimals = options.number("minimumFractionDigits", 0..=20)?.unwrap_or(0);
        let usual_decimals = least_decimals.max(if is_percent { 0 } else { 3 });
        let most_decimals = options.number("maximumFractionDigits", 0..=20)?.unwrap_or(usual_decimals);
        if most_decimals < least_decimals {
            return Err(options.refuse("`maximumFractionDigits` is below `minimumFractionDigits`"));
        }
        Ok(Self {
            is_percent,
            is_grouped: options.choice("useGrouping", &["false", "true", "auto", "always"])? != Some(0),
            least_whole: options.number("minimumIntegerDigits", 1..=21)?.unwrap_or(1),
            least_decimals,
            most_decimals,
            sign: SIGNS[options.choice("signDisplay", &SIGNS)?.unwrap_or(0)],
        })
    }

    /// `number` is as JavaScript prints it, which is the decimal that ICU rounds too.
    pub fn show(&self, number: &str) -> String {
        let unsigned = number.trim_start_matches('-');
        let size = match unsigned {
            "NaN" => "NaN".to_owned(),
            "Infinity" => "∞".to_owned(),
            _ => self.digits(unsigned),
        };
        let is_zero = unsigned != "Infinity" && !size.contains(|digit| ('1'..='9').contains(&digit));
        let sign = match (self.sign, number.starts_with('-')) {
            ("never", _) => "",
            ("exceptZero" | "negative", _) if is_zero => "",
            (_, true) => "-",
            ("always" | "exceptZero", false) => "+",
            (_, false) => "",
        };
        format!("{sign}{size}{}", if self.is_percent { "%" } else { "" })
    }

    fn digits(&self, unsigned: &str) -> String {
        let mut whole = self.rounded(unsigned);
        let mut decimals = whole.split_off(whole.len() - self.most_decimals);
        while decimals.len() > self.least_decimals && decimals.ends_with('0') {
            decimals.pop();
        }
        let whole = format!("{:0>1$}", whole.trim_start_matches('0'), self.least_whole);
        let mut text = String::new();
        for (index, digit) in whole.chars().enumerate() {
            text.extend((self.is_grouped && index > 0 && (whole.len() - index) % 3 == 0).then_some(','));
            text.push(digit);
        }
        if decimals.is_empty() { text } else { format!("{text}.{decimals}") }
    }

    /// Its digits down to the last decimal that may be shown, with zeros before them.
    fn rounded(&self, unsigned: &str) -> String {
        let (mantissa, exponent) = unsigned.split_once('e').unwrap_or((unsigned, "0"));
        let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<isize>().unwrap_or(0) + if self.is_percent { 2 } else { 0 };
        let padding = exponent.min(0).unsigned_abs() + 1;
        let kept = (padding + whole.len()).saturating_add_signed(exponent) + self.most_decimals;
        let all = std::iter::repeat_n(b'0', padding).chain(whole.bytes()).chain(decimals.bytes());
        let mut digits: Vec<_> = all.chain(std::iter::repeat(b'0')).take(kept + 1).collect();
        if digits.pop() >= Some(b'5') {
            // The padding has a zero to carry into.
            let last_below_nine = digits.iter().rposition(|digit| *digit < b'9').unwrap_or(0);
            digits[last_below_nine] += 1;
            digits[last_below_nine + 1..].fill(b'0');
        }
        digits.into_iter().map(char::from).collect()
    }
}
