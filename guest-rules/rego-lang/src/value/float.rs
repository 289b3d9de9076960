//! Binary floating point with a 64-bit mantissa, rounded to even. OPA does all its arithmetic in this.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};

/// The largest power of five that fits a mantissa.
const EXACT_POWERS: u32 = 27;

static POWERS_OF_FIVE: [u64; EXACT_POWERS as usize + 1] = {
    let mut table = [1; _];
    let mut index = 1;
    while index < table.len() {
        table[index] = table[index - 1] * 5;
        index += 1;
    }
    table
};

/// `mantissa` × 2^`exponent`. The mantissa's top bit is set, unless the number is zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Float {
    mantissa: u64,
    exponent: i32,
    negative: bool,
}

/// 0.`digits` × 10^`point`, with no zero at either end of the digits.
#[derive(Debug, PartialEq, Eq)]
pub struct Digits {
    pub digits: String,
    pub point: i64,
}

impl Digits {
    /// `digits` × 10^`exponent`.
    pub fn new(digits: &str, exponent: i64) -> Self {
        let digits = digits.trim_start_matches('0');
        Self { digits: digits.trim_end_matches('0').to_owned(), point: exponent.saturating_add(digits.len() as i64) }
    }
}

impl Float {
    pub const ZERO: Self = Self { mantissa: 0, exponent: 0, negative: false };
    pub const HALF: Self = Self { mantissa: 1 << 63, exponent: -64, negative: false };

    fn exact(negative: bool, magnitude: u64, exponent: i32) -> Self {
        if magnitude == 0 {
            return Self::ZERO;
        }
        let shift = magnitude.leading_zeros();
        Self { mantissa: magnitude << shift, exponent: exponent - shift as i32, negative }
    }

    /// If any bits were lost on the way here, the lowest bit of `wide` must be set, well below the 64 that are kept.
    fn rounded(negative: bool, wide: u128, exponent: i32) -> Self {
        let high = (wide >> 64) as u64;
        let low = wide as u64;
        if high == 0 {
            return Self::exact(negative, low, exponent);
        }
        let shift = high.leading_zeros();
        let kept = high << shift | low >> 1 >> (63 - shift);
        let lost = low << shift;
        let exponent = exponent + 64 - shift as i32;
        let rounds_up = lost > 1 << 63 || lost == 1 << 63 && kept & 1 == 1;
        match kept.checked_add(rounds_up.into()) {
            Some(mantissa) => Self { mantissa, exponent, negative },
            None => Self { mantissa: 1 << 63, exponent: exponent + 1, negative },
        }
    }

    pub fn of_int(number: i64) -> Self {
        Self::exact(number < 0, number.unsigned_abs(), 0)
    }

    /// `digits` × 10^`exponent`, if that needs no big integers.
    pub fn of_short_decimal(negative: bool, digits: u64, exponent: i32) -> Option<Self> {
        let power = *POWERS_OF_FIVE.get(exponent.unsigned_abs() as usize)?;
        if exponent < 0 && digits > 0 && power <= u32::MAX.into() {
            return Some(Self::quotient(negative, digits, power, exponent));
        }
        let power = Self::exact(false, power, 0);
        let scaled = Self::exact(negative, digits, exponent);
        if exponent < 0 { scaled.divided_by(power) } else { Some(scaled.times(power)) }
    }

    /// `digits` ÷ `divisor` × 2^`exponent`, for a divisor of 32 bits. WebAssembly divides wider integers very slowly.
    #[inline]
    fn quotient(negative: bool, digits: u64, divisor: u64, exponent: i32) -> Self {
        let shift = digits.leading_zeros();
        let step = |dividend: u64| (u128::from(dividend / divisor), (dividend % divisor) << 32);
        let (high, rest) = step(digits << shift);
        let (middle, rest) = step(rest);
        let (low, rest) = step(rest);
        Self::rounded(negative, high << 64 | middle << 32 | low | u128::from(rest != 0), exponent - shift as i32 - 64)
    }

    pub fn of_decimal(negative: bool, digits: &BigUint, exponent: i32) -> Self {
        let power = BigUint::from(5_u8).pow(exponent.unsigned_abs());
        let (above, below) = if exponent < 0 { (digits.clone(), power) } else { (digits * power, 1_u8.into()) };
        // Scaled so that the quotient has about 100 bits.
        let shift = 100 + below.bits() as i64 - above.bits() as i64;
        let (above, below) = if shift < 0 { (above, below << -shift) } else { (above << shift, below) };
        let quotient = &above / &below;
        let is_inexact = &quotient * below != above;
        let wide = u128::try_from(quotient).unwrap_or_default() | u128::from(is_inexact);
        Self::rounded(negative, wide, exponent - shift as i32)
    }

    pub fn is_negative(self) -> bool {
        self.negative
    }

    /// The power of two that it is near.
    pub fn scale(self) -> i32 {
        self.exponent + 64
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative && self.mantissa != 0, ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let (large, small) = if self.magnitude() >= other.magnitude() { (self, other) } else { (other, self) };
        if small.mantissa == 0 {
            return large;
        }
        let gap = large.exponent.abs_diff(small.exponent).min(127);
        let whole = u128::from(small.mantissa) << 63;
        let aligned = whole >> gap | u128::from(whole.trailing_zeros() < gap);
        let wide = u128::from(large.mantissa) << 63;
        let sum = if large.negative == small.negative { wide + aligned } else { wide - aligned };
        Self::rounded(large.negative, sum, large.exponent - 63)
    }

    pub fn times(self, other: Self) -> Self {
        let product = u128::from(self.mantissa) * u128::from(other.mantissa);
        Self::rounded(self.negative != other.negative, product, self.exponent + other.exponent)
    }

    pub fn divided_by(self, other: Self) -> Option<Self> {
        let dividend = u128::from(self.mantissa) << 64;
        let divisor = u128::from(other.mantissa);
        let quotient = dividend.checked_div(divisor)?;
        let twice_the_rest = (dividend - quotient * divisor) << 1;
        let half = u128::from(twice_the_rest >= divisor);
        let is_inexact = twice_the_rest != half * divisor;
        let wide = quotient << 2 | half << 1 | u128::from(is_inexact);
        Some(Self::rounded(self.negative != other.negative, wide, self.exponent - other.exponent - 66))
    }

    fn magnitude(self) -> (bool, i32, u64) {
        (self.mantissa != 0, self.exponent, self.mantissa)
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => self.magnitude().cmp(&other.magnitude()),
            (true, true) => other.magnitude().cmp(&self.magnitude()),
            (negative, other_negative) => other_negative.cmp(&negative),
        }
    }

    pub fn is_whole(self) -> bool {
        self.mantissa == 0 || self.exponent + self.mantissa.trailing_zeros() as i32 >= 0
    }

    pub fn to_int(self) -> Option<i64> {
        if self.exponent > 0 || !self.is_whole() {
            return None;
        }
        let magnitude = self.mantissa >> self.exponent.unsigned_abs();
        if self.negative { 0_i64.checked_sub_unsigned(magnitude) } else { i64::try_from(magnitude).ok() }
    }

    /// The number, rounded toward zero.
    pub fn truncated(self) -> BigInt {
        let mantissa = BigUint::from(self.mantissa);
        let shift = self.exponent.unsigned_abs();
        let magnitude = if self.exponent < 0 { mantissa >> shift } else { mantissa << shift };
        BigInt::from_biguint(if self.negative { Sign::Minus } else { Sign::Plus }, magnitude)
    }

    /// The fewest digits that lie within half a unit of the mantissa, as Go's `big.Float` chooses them.
    pub fn shortest(self) -> Digits {
        if self.mantissa == 0 {
            return Digits::new("", 0);
        }
        let halves = u128::from(self.mantissa) << 1;
        let [low, exact, high] = [halves - 1, halves, halves + 1].map(|halves| expand(halves, self.exponent - 1));
        let bounds_count = self.mantissa & 1 == 0;
        let digit = |digits: &Digits, index: usize| digits.digits.as_bytes().get(index).copied().unwrap_or(b'0');
        for (index, own) in exact.digits.bytes().enumerate() {
            let length = index + 1;
            let may_cut = digit(&low, index) != own || bounds_count && length == low.digits.len();
            let above = digit(&high, index);
            let may_raise = above != own && (bounds_count || own + 1 < above || length < high.digits.len());
            if may_cut || may_raise {
                let (kept, rest) = exact.digits.split_at(length);
                let is_nearer_above = if rest == "5" { own & 1 == 1 } else { rest > "5" };
                let raise = may_raise && (!may_cut || is_nearer_above);
                let kept = kept.parse::<u128>().unwrap_or_default() + u128::from(raise);
                return Digits::new(&kept.to_string(), exact.point - length as i64);
            }
        }
        exact
    }
}

/// All the digits of `mantissa` × 2^`exponent`.
fn expand(mantissa: u128, exponent: i32) -> Digits {
    let mantissa = BigUint::from(mantissa);
    if exponent >= 0 {
        return Digits::new(&(mantissa << exponent).to_string(), 0);
    }
    Digits::new(&(mantissa * BigUint::from(5_u8).pow(exponent.unsigned_abs())).to_string(), exponent.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_decimal_rounds_as_a_long_one_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let (digits, exponent) = ((random.u64(..10_u64.pow(18)) >> random.u32(..60)).max(1), random.i32(-20..3));
            let is_negative = random.bool();
            let long = Float::of_decimal(is_negative, &digits.into(), exponent);
            assert_eq!(Float::of_short_decimal(is_negative, digits, exponent), Some(long), "{digits}e{exponent}");
        }
    }
}
