//! `units.*`: amounts such as `250m` and `10Gi`.

use num_bigint::BigInt;

use super::{Answer, Builtin, Fault, invalid, pure};
use crate::value::Value;
use crate::value::number::{self, Float, of_big};

pub static BUILTINS: &[Builtin] = &[pure("units.parse", 1, parse), pure("units.parse_bytes", 1, parse_bytes)];

/// OPA writes a fraction with this many places.
const PLACES: u32 = 10;
const LARGEST_EXPONENT: u32 = 10_000;

/// The number, and the unit.
fn split(given: Value) -> Answer<(Value, String)> {
    let amount = given.text()?.replace('"', "");
    if amount.contains(' ') {
        return Err(invalid("spaces are not allowed in an amount"));
    }
    let bytes = amount.as_bytes();
    let is_numeric = |at: &usize| match &bytes[*at..] {
        [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] => true,
        rest => rest[0].is_ascii_digit() || b".+-".contains(&rest[0]),
    };
    let (digits, unit) = amount.split_at((0..bytes.len()).take_while(is_numeric).count());
    let number = number::parse(digits.to_owned().leak()).ok_or_else(|| invalid("the amount is no number"))?;
    Ok((number, unit.to_owned()))
}

/// The factor of a unit such as `k`, `ki` or `m`, in lower case.
fn factor(unit: &str) -> Answer<i64> {
    let (letter, base) = unit.strip_suffix('i').map_or((unit, 1000_i64), |letter| (letter, 1024));
    let power = ["", "k", "m", "g", "t", "p", "e"].iter().position(|own| *own == letter).filter(|_| unit != "i");
    power.map(|power| base.pow(power as u32)).ok_or_else(|| invalid(format!("the unit `{unit}` is unknown")))
}

fn parse_bytes(given: &[Value]) -> Answer {
    let (amount, unit) = split(given[0])?;
    let unit = unit.to_lowercase();
    let factor = factor(unit.strip_suffix('b').filter(|rest| !rest.is_empty()).unwrap_or(&unit))?;
    Ok(of_big(&amount.float()?.times(Float::of_int(factor)).truncated()))
}

fn parse(given: &[Value]) -> Answer {
    let (amount, unit) = split(given[0])?;
    let (digits, exponent) = number::to_scaled(amount);
    let power = u32::try_from(exponent.unsigned_abs()).ok().filter(|power| *power <= LARGEST_EXPONENT);
    let power = BigInt::from(10).pow(power.ok_or_else(|| Fault::from(number::OutOfRange))?);
    let (above, below) = if exponent < 0 { (digits, power) } else { (digits * power, 1.into()) };
    // OPA's thousandth is the double nearest to it, so it never gives a whole number.
    let (above, below) = match unit.as_str() {
        "m" => (above * (0.001 * 2_f64.powi(60)) as u64, below << 60),
        _ => (above * factor(&unit.to_lowercase())?, below),
    };
    if &above % &below == BigInt::ZERO {
        return Ok(of_big(&(above / below)));
    }
    let rounded = (above.magnitude() * 10_u64.pow(PLACES) * 2_u8 + below.magnitude()) / (below.magnitude() * 2_u8);
    let digits = format!("{rounded:00$}", PLACES as usize + 1);
    let (whole, fraction) = digits.split_at(digits.len() - PLACES as usize);
    Ok(number::written(format!("{}{whole}.{fraction}", if above < BigInt::ZERO { "-" } else { "" }).leak()))
}
