//! Exact decimals.

use std::fmt;

use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive};
use serde::{Deserialize, Serialize};

/// Longer text is no number to us. That of any double is shorter.
const MOST_CHARACTERS: usize = 400;
/// A double keeps this many, and so does a spreadsheet.
const SAFE_DIGITS: usize = 15;

/// It has no trailing zeros, so it is always written in one way.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Number {
    /// Its millionths, rounded down and held to this range. That settles most comparisons far more quickly.
    rough: i128,
    exact: BigDecimal,
}

#[derive(Debug, thiserror::Error)]
#[error("it is no plain decimal")]
pub(crate) struct NotPlain;

impl Number {
    fn new(value: &BigDecimal) -> Self {
        let (millionths, _) = value.with_scale_round(6, RoundingMode::Floor).into_bigint_and_scale();
        let rough = millionths.to_i128().unwrap_or(if value.is_negative() { i128::MIN } else { i128::MAX });
        Self { rough, exact: value.normalized() }
    }

    /// Text that the palette takes for a number: `007`, `+1` and `1e3` are not.
    pub(crate) fn plain(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let are_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let is_plain = are_digits(whole) && are_digits(fraction) && (whole == "0" || !whole.starts_with('0'));
        (is_plain && text.len() <= MOST_CHARACTERS).then(|| text.parse().ok()).flatten().as_ref().map(Self::new)
    }

    /// Reads a JSON number as the engine does, to which one with an exponent is a double.
    pub(crate) fn of_json(number: &serde_json::Number) -> Option<Self> {
        Self::plain(&number.to_string()).or_else(|| Self::plain(&number.as_f64()?.to_string()))
    }

    /// Reads a double as a spreadsheet shows it, so that a formula's `0.30000000000000004` is 0.3.
    pub(crate) fn shown_for(double: f64) -> Option<Self> {
        format!("{double:.0$e}", SAFE_DIGITS - 1).parse().ok().as_ref().map(Self::new)
    }

    pub(crate) fn whole(value: i64) -> Self {
        Self::new(&value.into())
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        Self::new(&(&self.exact + &other.exact))
    }

    pub(crate) fn times_ten_to(&self, power: i64) -> Self {
        Self::new(&(&self.exact * BigDecimal::new(1.into(), -power)))
    }

    pub(crate) fn floor(&self) -> Option<i64> {
        self.exact.with_scale_round(0, RoundingMode::Floor).to_i64()
    }

    /// Whether a double may lose some of its digits.
    pub(crate) fn is_long(&self) -> bool {
        self.to_string().bytes().filter(u8::is_ascii_digit).count() > SAFE_DIGITS
    }

    /// A number with few digits that lies strictly between two others, of which `low` is the lower.
    pub(crate) fn between(low: Option<&Self>, high: Option<&Self>) -> Self {
        let Some(low) = low else {
            return high.map_or(Self::whole(0), |high| {
                Self::new(&(high.exact.with_scale_round(0, RoundingMode::Ceiling) - 1))
            });
        };
        let next = |decimals: i64| {
            Self::new(
                &(low.exact.with_scale_round(decimals, RoundingMode::Floor) + BigDecimal::new(1.into(), decimals)),
            )
        };
        let mut candidates = (0..=MOST_CHARACTERS as i64).map(next);
        candidates.find(|candidate| high.is_none_or(|high| candidate < high)).unwrap_or_else(|| low.clone())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.exact.write_plain_string(formatter)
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
