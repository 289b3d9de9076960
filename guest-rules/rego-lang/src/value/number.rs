//! Numbers as OPA has them: each keeps the digits that it was written with and is compared exactly, while
//! arithmetic rounds to 64 bits.

use std::borrow::Cow;
use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint};

use super::float::Digits;
pub use super::float::Float;
use super::{Node, Value, int};

/// Two different numbers with at most this many digits never round to the same `Float`.
pub(super) const SAFE_DIGITS: usize = 18;
/// Arithmetic is refused beyond 10 to this power, and below its inverse.
const LARGEST_EXPONENT: i64 = 10_000;
const LARGEST_SCALE: u32 = 33_220;

/// A number as its digits, as a float, or as both.
#[derive(Debug)]
pub struct Decimal {
    written: Option<&'static str>,
    /// The float is kept only if comparing it gives the same order as comparing the digits.
    float: Option<Float>,
}

#[derive(Debug, thiserror::Error)]
#[error("arithmetic on a number beyond 1e{LARGEST_EXPONENT} or below 1e-{LARGEST_EXPONENT} is not supported")]
pub struct OutOfRange;

/// Reads text that is a JSON number.
pub fn written(text: &'static str) -> Value {
    if let Ok(number) = text.parse() {
        return int(number);
    }
    Node::Decimal(Box::leak(Box::new(Decimal { written: Some(text), float: short_float(text) }))).keep()
}

/// A number that is written with a point and no exponent. `digits` are all of its own, which are at most [`SAFE_DIGITS`].
#[inline]
pub(super) fn fraction(text: &'static str, digits: u64, decimals: usize) -> Value {
    let float = Float::of_short_decimal(text.starts_with('-'), digits, -(decimals as i32));
    Node::Decimal(Box::leak(Box::new(Decimal { written: Some(text), float }))).keep()
}

/// Reads any decimal notation, such as `+5`, `007` or `.5`.
pub fn parse(text: &'static str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') || text.parse::<f64>().is_err() {
        return None;
    }
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_at(mantissa.find('.').unwrap_or(mantissa.len()));
    let sign = if text.starts_with('-') { "-" } else { "" };
    let whole = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let json = [sign, whole, fraction.trim_end_matches('.'), exponent].concat();
    Some(written(if json == text { text } else { json.leak() }))
}

fn short_float(text: &str) -> Option<Float> {
    let mut digits = 0_u64;
    let mut count = 0;
    let mut exponent = 0_i32;
    let mut is_fraction = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if count < SAFE_DIGITS => {
                digits = digits * 10 + u64::from(byte - b'0');
                count += 1;
                exponent -= i32::from(is_fraction);
            }
            b'.' => is_fraction = true,
            b'-' => {}
            b'e' | b'E' => {
                exponent = exponent.checked_add(text[at + 1..].parse().ok()?)?;
                break;
            }
            _ => return None,
        }
    }
    Float::of_short_decimal(text.starts_with('-'), digits, exponent)
}

fn digits_of(text: &str) -> Digits {
    let (mantissa, exponent) = text.trim_start_matches('-').split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent: i64 = exponent.parse().unwrap_or(if exponent.starts_with('-') { i64::MIN } else { i64::MAX });
    Digits::new(&[whole.trim_start_matches('-'), fraction].concat(), exponent.saturating_sub(fraction.len() as i64))
}

pub fn of_float(float: Float) -> Result<Value, OutOfRange> {
    if let Some(number) = float.to_int() {
        return Ok(int(number));
    }
    Ok(Node::Decimal(Box::leak(Box::new(Decimal { written: None, float: Some(in_range(float)?) }))).keep())
}

pub fn in_range(float: Float) -> Result<Float, OutOfRange> {
    if float.scale().unsigned_abs() > LARGEST_SCALE { Err(OutOfRange) } else { Ok(float) }
}

pub fn of_big(number: &BigInt) -> Value {
    i64::try_from(number).map_or_else(|_| written(number.to_string().leak()), int)
}

#[inline]
fn quick_float(number: &Node) -> Option<Float> {
    match number {
        Node::Int(number) => Some(Float::of_int(*number)),
        Node::Decimal(decimal) => decimal.float,
        _ => None,
    }
}

#[inline]
pub fn to_float(number: &Node) -> Result<Float, OutOfRange> {
    quick_float(number).map_or_else(|| long_float(&to_text(number)), Ok)
}

fn long_float(text: &str) -> Result<Float, OutOfRange> {
    let Digits { digits, point } = digits_of(text);
    let Some(number) = BigUint::parse_bytes(digits.as_bytes(), 10) else { return Ok(Float::ZERO) };
    if point.unsigned_abs() > LARGEST_EXPONENT.unsigned_abs() {
        return Err(OutOfRange);
    }
    Ok(Float::of_decimal(text.starts_with('-'), &number, (point - digits.len() as i64) as i32))
}

pub fn to_double(number: &Node) -> f64 {
    to_text(number).parse().unwrap_or(f64::NAN)
}

/// A number as text. Anything else gives the empty text.
pub fn to_text(number: &Node) -> Cow<'static, str> {
    match number {
        Node::Int(number) => itoa::Buffer::new().format(*number).to_owned().into(),
        Node::Decimal(Decimal { written: Some(text), .. }) => (*text).into(),
        Node::Decimal(Decimal { float: Some(float), .. }) => {
            let sign = if float.is_negative() { "-" } else { "" };
            let Digits { digits, point } = float.shortest();
            let is_plain = float.is_whole() || (-3..=6).contains(&point);
            [sign, &if is_plain { plain(&digits, point) } else { scientific(&digits, point) }].concat().into()
        }
        _ => "".into(),
    }
}

/// 0.`digits` × 10^`point`, with no exponent.
pub fn plain(digits: &str, point: i64) -> String {
    match usize::try_from(point) {
        _ if digits.is_empty() => "0".to_owned(),
        Ok(point) if point >= digits.len() => [digits, &"0".repeat(point - digits.len())].concat(),
        Ok(point @ 1..) => [&digits[..point], ".", &digits[point..]].concat(),
        _ => ["0.", &"0".repeat(point.unsigned_abs() as usize), digits].concat(),
    }
}

/// The same, as Go writes an exponent.
pub fn scientific(digits: &str, point: i64) -> String {
    format!("{}e{:+03}", plain(digits, 1), point - 1)
}

#[inline]
pub(super) fn compare(left: &Node, right: &Node) -> Ordering {
    let quick = quick_float(left).zip(quick_float(right));
    quick.map_or_else(|| compare_digits(left, right), |(left, right)| left.compare(right))
}

#[inline(never)]
fn compare_digits(left: &Node, right: &Node) -> Ordering {
    let [(left_sign, left), (right_sign, right)] = [left, right].map(|number| {
        let text = to_text(number);
        let Digits { digits, point } = digits_of(&text);
        let sign = if text.starts_with('-') { -1 } else { 1 };
        (if digits.is_empty() { 0 } else { sign }, (point, digits))
    });
    match (left_sign, right_sign) {
        (1, 1) => left.cmp(&right),
        (-1, -1) => right.cmp(&left),
        _ => left_sign.cmp(&right_sign),
    }
}

/// Its exact value, as an integer and a power of ten.
pub fn to_scaled(number: &Node) -> (BigInt, i64) {
    let text = to_text(number);
    let Digits { digits, point } = digits_of(&text);
    let Ok(magnitude) = digits.parse::<BigInt>() else { return (BigInt::ZERO, 0) };
    (if text.starts_with('-') { -magnitude } else { magnitude }, point.saturating_sub(digits.len() as i64))
}
