//! The numbers that formulas compute with. They are fractions, so that `0.1 + 0.2` is 0.3 and `1 / 3 * 3` is 1.

use num_bigint::BigInt;
use num_rational::{BigRational, Ratio};
use num_traits::{CheckedAdd, CheckedMul, Signed, ToPrimitive, Zero};

use crate::number::{MOST_CHARACTERS, Number, SAFE_DIGITS};

/// A fraction in its lowest terms.
pub type Exact = BigRational;

/// A longer fraction is rounded to [`KEPT_DIGITS`], so that a chain of steps takes no more than linear time.
const MOST_BITS: u64 = 768;
const KEPT_DIGITS: i32 = 60;
/// A result is about 10^100 at most.
const MOST_WHOLE_BITS: u64 = 333;
/// A result that ends within so many digits is given with all of them.
const GIVEN_DIGITS: i32 = 34;

/// A whole number as a fraction.
pub fn whole(value: i64) -> Exact {
    Exact::from_integer(value.into())
}

/// Ten to the power of a small number.
pub fn ten_to(power: i32) -> Exact {
    let size = BigInt::from(10).pow(power.unsigned_abs());
    if power < 0 { Exact::new_raw(1.into(), size) } else { Exact::from_integer(size) }
}

/// The fraction that a decimal stands for.
pub fn of(number: &Number) -> Exact {
    if let Some((top, bottom)) = number.as_fraction() {
        let (top, bottom) = Ratio::new(top, bottom).into_raw();
        return Exact::new_raw(top.into(), bottom.into());
    }
    let (digits, point) = number.digits();
    let size = digits.parse::<BigInt>().unwrap_or_default();
    let (top, bottom) = ten_to(point - digits.len() as i32).into_raw();
    Exact::new(top * if number.is_negative() { -size } else { size }, bottom)
}

/// The decimal that is nearest to it, with this many places after the point. A half is rounded away from zero.
pub fn with_places(value: &Exact, places: i32) -> Number {
    let (up, down) = ten_to(places).into_raw();
    let bottom = value.denom() * down;
    let digits: BigInt = (value.numer().abs() * up * 2 + &bottom) / (bottom * 2);
    Number::of_digits(value.is_negative(), &digits.to_string(), "").times_ten_to(-places)
}

/// How many digits stand before its point. That is 0 for 0.5, and -1 for 0.05.
fn whole_digits(value: &Exact) -> i32 {
    let length = |part: &BigInt| part.magnitude().to_string().len() as i32;
    let guess = length(value.numer()) - length(value.denom());
    guess + i32::from(value.abs() >= ten_to(guess))
}

/// The very decimal, if machine words are enough to find it. That is so for most amounts of money.
fn short(value: &Exact) -> Option<Number> {
    const PLACES: u32 = 9;
    let (top, bottom) = (value.numer().to_i64()?, value.denom().to_i64()?);
    let scale = Some(10_i64.pow(PLACES)).filter(|scale| scale % bottom == 0)?;
    Some(Number::whole(top.checked_mul(scale / bottom)?).times_ten_to(-(PLACES as i32)))
}

/// Adds two fractions. Machine words do that many times as fast, where they are enough.
pub fn plus(left: &Exact, right: &Exact) -> Exact {
    in_words(left, right, Ratio::checked_add).unwrap_or_else(|| left + right)
}

/// Multiplies two fractions, in machine words where those are enough.
pub fn times(left: &Exact, right: &Exact) -> Exact {
    in_words(left, right, Ratio::checked_mul).unwrap_or_else(|| left * right)
}

type Small = Ratio<i64>;

fn in_words(left: &Exact, right: &Exact, work: fn(&Small, &Small) -> Option<Small>) -> Option<Exact> {
    // The least word has no opposite, and so no size to take a common divisor of.
    let word = |own: &BigInt| own.to_i64().filter(|own| own.unsigned_abs() < 1 << 62);
    let small = |own: &Exact| Some(Small::new_raw(word(own.numer())?, word(own.denom())?));
    let (top, bottom) = work(&small(left)?, &small(right)?)?.into_raw();
    Some(Exact::new_raw(top.into(), bottom.into()))
}

/// A decimal that no cell of a table can tell from it.
pub fn nearest(value: &Exact) -> Number {
    short(value).unwrap_or_else(|| {
        with_places(value, if value.is_integer() { 0 } else { (KEPT_DIGITS - whole_digits(value)).max(1) })
    })
}

/// How a result is written: with all its digits if they end soon, and else with those that a spreadsheet shows.
pub fn shown(value: &Exact) -> Number {
    let near = nearest(value);
    let (digits, point) = near.digits();
    if value.is_integer() || digits.len() as i32 <= GIVEN_DIGITS {
        near
    } else {
        with_places(value, (SAFE_DIGITS as i32 - point).max(0))
    }
}

/// Holds a result to a bounded size. It gives `None` for one that is too large.
pub fn bounded(value: Exact) -> Option<Exact> {
    let (top, bottom) = (value.numer().bits(), value.denom().bits());
    match value {
        _ if top > bottom + MOST_WHOLE_BITS => None,
        _ if bottom > top + MOST_WHOLE_BITS => Some(Exact::zero()),
        _ if top + bottom > MOST_BITS => Some(of(&nearest(&value))),
        _ => Some(value),
    }
}

/// The largest whole number that is not above it, if that is of an ordinary size.
pub fn floor(value: &Exact) -> Option<i64> {
    value.floor().to_integer().to_i64()
}

/// A number with few digits that lies strictly between two others, of which `low` is the lower.
pub fn between(low: Option<&Number>, high: Option<&Number>) -> Number {
    let Some(low) = low else {
        return high.map_or(Number::default(), |high| with_places(&(of(high).ceil() - whole(1)), 0));
    };
    let exact = of(low);
    let next = |places: i32| with_places(&((&exact * ten_to(places)).floor() + whole(1)), 0).times_ten_to(-places);
    let mut candidates = (0..=MOST_CHARACTERS as i32).map(next);
    candidates.find(|candidate| high.is_none_or(|high| candidate < high)).unwrap_or_else(|| low.clone())
}
