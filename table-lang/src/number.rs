//! Decimals of any length, in a form that is quick to read and to compare.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Longer text is no number to us. That of any double is shorter.
pub const MOST_CHARACTERS: usize = 400;
/// A double keeps this many digits, and so does a spreadsheet.
pub const SAFE_DIGITS: usize = 15;
const LEADING_DIGITS: usize = 19;

/// A decimal. Equal ones are stored alike, however they were written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Number {
    /// This is -1, 0 or 1.
    sign: i8,
    /// How many places after its first digit the point stands.
    point: i32,
    /// Its first digits from the first that is not zero, filled up with zeros.
    leading: u64,
    /// Its further digits, up to the last that is not zero.
    further: Box<str>,
}

/// The error for stored text that is no number.
#[derive(Debug, thiserror::Error)]
#[error("it is no plain decimal")]
pub struct NotPlain;

impl Number {
    /// The number with these digits before and after its point.
    pub fn of_digits(is_negative: bool, whole: &str, fraction: &str) -> Self {
        let mut digits = whole.bytes().chain(fraction.bytes());
        let zeros = digits.clone().take_while(|digit| *digit == b'0').count();
        if zeros == whole.len() + fraction.len() {
            return Self::default();
        }
        let first = digits.by_ref().skip(zeros).take(LEADING_DIGITS);
        let (leading, count) =
            first.fold((0, 0), |(sum, count), digit| (sum * 10 + u64::from(digit - b'0'), count + 1));
        Self {
            sign: if is_negative { -1 } else { 1 },
            point: whole.len() as i32 - zeros as i32,
            leading: leading * 10_u64.pow(LEADING_DIGITS as u32 - count),
            further: String::from_iter(digits.map(char::from)).trim_end_matches('0').into(),
        }
    }

    /// Reads text that the palette takes for a number. `007`, `+1` and `1e3` are not such.
    pub fn plain(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
        let fraction = if rest.is_empty() { rest } else { rest.strip_prefix('.').filter(|own| !own.is_empty())? };
        let is_plain = (whole == "0" || whole.starts_with(|first| first != '0'))
            && fraction.bytes().all(|digit| digit.is_ascii_digit());
        (is_plain && text.len() <= MOST_CHARACTERS)
            .then(|| Self::of_digits(unsigned.len() < text.len(), whole, fraction))
    }

    /// Reads a JSON number. It gives `None` for one that is far beyond what a double holds.
    pub fn of_json(text: &str) -> Option<Self> {
        Self::plain(text).or_else(|| {
            let (digits, power) = text.split_once(['e', 'E'])?;
            let number = Self::plain(digits)?.times_ten_to(power.parse::<i16>().ok()?.into());
            (number.point.unsigned_abs() as usize <= MOST_CHARACTERS).then_some(number)
        })
    }

    /// Reads a double as a spreadsheet shows it, so that `0.30000000000000004` is 0.3.
    pub fn shown_for(double: f64) -> Option<Self> {
        Self::of_json(&format!("{double:.0$e}", SAFE_DIGITS - 1))
    }

    /// A whole number.
    pub fn whole(value: i64) -> Self {
        Self::of_digits(value < 0, &value.unsigned_abs().to_string(), "")
    }

    /// The same digits, with the point so many places further right.
    #[must_use]
    pub fn times_ten_to(mut self, power: i32) -> Self {
        self.point += power * i32::from(self.sign.abs());
        self
    }

    /// Whether it is below zero.
    pub fn is_negative(&self) -> bool {
        self.sign < 0
    }

    /// Its digits without zeros at either end, and how many of them stand before the point.
    pub fn digits(&self) -> (String, i32) {
        let mut digits = format!("{}{}", self.leading, self.further);
        digits.truncate(digits.trim_end_matches('0').len());
        (digits, self.point)
    }

    /// It as a whole number over a power of ten, if both fit in machine words.
    pub(crate) fn as_fraction(&self) -> Option<(i64, i64)> {
        let digits =
            (self.further.is_empty() && self.leading.is_multiple_of(10)).then_some((self.leading / 10) as i64)?;
        let (mut digits, mut places) = (digits, u32::try_from(LEADING_DIGITS as i32 - 1 - self.point).ok()?);
        while places > 0 && digits % 10 == 0 {
            (digits, places) = (digits / 10, places - 1);
        }
        Some((i64::from(self.sign) * digits, 10_i64.checked_pow(places)?))
    }

    /// Whether a double may lose some of its digits.
    pub fn is_long(&self) -> bool {
        let (digits, point) = self.digits();
        digits.len() > SAFE_DIGITS || point > SAFE_DIGITS as i32
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let size = (self.point, self.leading).cmp(&(other.point, other.leading));
        let size = size.then_with(|| self.further.cmp(&other.further));
        self.sign.cmp(&other.sign).then(if self.is_negative() { size.reverse() } else { size })
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (digits, point) = self.digits();
        let (sign, places) = (if self.is_negative() { "-" } else { "" }, point.unsigned_abs() as usize);
        match point {
            _ if self.sign == 0 => formatter.write_str("0"),
            ..=0 => write!(formatter, "{sign}0.{}{digits}", "0".repeat(places)),
            _ if places >= digits.len() => write!(formatter, "{sign}{digits:0<places$}"),
            _ => write!(formatter, "{sign}{}.{}", &digits[..places], &digits[places..]),
        }
    }
}

impl TryFrom<String> for Number {
    type Error = NotPlain;

    fn try_from(text: String) -> Result<Self, NotPlain> {
        Self::plain(&text).ok_or(NotPlain)
    }
}

impl From<Number> for String {
    fn from(number: Number) -> Self {
        number.to_string()
    }
}
