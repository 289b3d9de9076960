//! Arithmetic and rounding.

use num_traits::{One, Signed, ToPrimitive, Zero};

use super::definition::Body::Each;
use super::definition::{Definition, optional, out_of_range, whole_or};
use crate::exact::{self, Exact};
use crate::formula::fault::Fault;
use crate::formula::value::{Outcome, Value, bounded};
use crate::number::Number;

/// No result has digits further from the point than this.
const MOST_PLACES: i64 = 200;

pub(super) static ALL: &[Definition] = &[
    Definition("+", 2..=2, Each(|values| shifted(values, 1))),
    Definition("-", 2..=2, Each(|values| shifted(values, -1))),
    Definition("*", 2..=2, Each(|values| Value::number(exact::times(&values[0].exact()?, &values[1].exact()?)))),
    Definition("/", 2..=2, Each(|values| Value::number(divided(values[0].exact()?, &values[1].exact()?)?))),
    Definition("^", 2..=2, Each(|values| Value::number(power(values[0].exact()?, &values[1].exact()?)?))),
    Definition("POWER", 2..=2, Each(|values| Value::number(power(values[0].exact()?, &values[1].exact()?)?))),
    Definition("ABS", 1..=1, Each(|values| Value::number(values[0].exact()?.abs()))),
    Definition("SIGN", 1..=1, Each(|values| Value::number(values[0].exact()?.signum()))),
    Definition("INT", 1..=1, Each(|values| values[0].amount().and_then(|(own, is_date)| typed(own.floor(), is_date)))),
    Definition("TRUNC", 1..=2, Each(|values| to_places(values, Exact::trunc))),
    Definition("ROUND", 1..=2, Each(|values| to_places(values, Exact::round))),
    Definition("ROUNDUP", 1..=2, Each(|values| to_places(values, away_from_zero))),
    Definition("ROUNDDOWN", 1..=2, Each(|values| to_places(values, Exact::trunc))),
    Definition("MROUND", 2..=2, Each(|values| to_multiple(values, Exact::round, true))),
    Definition("CEILING", 2..=2, Each(|values| to_multiple(values, Exact::ceil, false))),
    Definition("FLOOR", 2..=2, Each(|values| to_multiple(values, Exact::floor, false))),
    Definition("CEILING.MATH", 1..=3, Each(|values| to_step(values, Exact::ceil))),
    Definition("FLOOR.MATH", 1..=3, Each(|values| to_step(values, Exact::floor))),
    Definition(
        "QUOTIENT",
        2..=2,
        Each(|values| Value::number(divided(values[0].exact()?, &values[1].exact()?)?.trunc())),
    ),
    Definition("MOD", 2..=2, Each(remainder)),
    Definition("ISEVEN", 1..=1, Each(|values| is_even(&values[0]).map(Value::Boolean))),
    Definition("ISODD", 1..=1, Each(|values| is_even(&values[0]).map(|is_even| Value::Boolean(!is_even)))),
    Definition("SQRT", 1..=1, Each(|values| Value::number(by_double(&values[0].exact()?, f64::sqrt)?))),
    Definition("EXP", 1..=1, Each(|values| Value::number(by_double(&values[0].exact()?, f64::exp)?))),
    Definition("LN", 1..=1, Each(|values| Value::number(by_double(&values[0].exact()?, f64::ln)?))),
    Definition("LOG10", 1..=1, Each(|values| Value::number(by_double(&values[0].exact()?, f64::log10)?))),
    Definition("PMT", 3..=5, Each(payment)),
];

pub(super) fn typed(number: Exact, is_date: bool) -> Outcome {
    match Value::number(number)? {
        Value::Number(days) if is_date => Ok(Value::Date(days)),
        other => Ok(other),
    }
}

/// Adds or subtracts. A date and some days make a date, and two dates differ by a number of days.
fn shifted(values: &[Value], sign: i8) -> Outcome {
    let ((left, is_date), (right, is_other_date)) = (values[0].amount()?, values[1].amount()?);
    typed(exact::plus(&left, &if sign < 0 { -right } else { right }), is_date != is_other_date && (is_date || sign > 0))
}

pub(super) fn divided(top: Exact, bottom: &Exact) -> Result<Exact, Fault> {
    if bottom.is_zero() {
        Err(Fault::new("the formula divides by zero"))
    } else {
        Ok(exact::times(&top, &bottom.recip()))
    }
}

/// What has no exact result gets the 15 digits of a double.
fn by_double(value: &Exact, work: impl Fn(f64) -> f64) -> Result<Exact, Fault> {
    value.to_f64().map(work).and_then(Number::shown_for).map(|own| exact::of(&own)).ok_or_else(out_of_range)
}

fn power(base: Exact, exponent: &Exact) -> Result<Exact, Fault> {
    let Some(count) = exponent.to_integer().to_i32().filter(|_| exponent.is_integer()) else {
        return by_double(&base, |base| base.powf(exponent.to_f64().unwrap_or(f64::NAN)));
    };
    let base = if count < 0 { divided(Exact::one(), &base)? } else { base };
    let count = count.unsigned_abs();
    let bits = (0..u32::BITS - count.leading_zeros()).rev();
    let mut steps = bits.map(|bit| count >> bit & 1 == 1);
    let step =
        |result: Exact, is_set: bool| bounded(if is_set { &result * &result * &base } else { &result * &result });
    steps.try_fold(Exact::one(), step)
}

fn away_from_zero(value: &Exact) -> Exact {
    value.abs().ceil() * value.signum()
}

fn to_places(values: &[Value], round: fn(&Exact) -> Exact) -> Outcome {
    let scale = exact::ten_to(whole_or(values, 1, 0)?.clamp(-MOST_PLACES, MOST_PLACES) as i32);
    Value::number(divided(round(&exact::times(&values[0].exact()?, &scale)), &scale)?)
}

/// Rounds to a multiple. One that is negative needs a negative number, and if `needs_one_sign` the reverse holds too.
fn to_multiple(values: &[Value], round: fn(&Exact) -> Exact, needs_one_sign: bool) -> Outcome {
    let (value, step) = (values[0].exact()?, values[1].exact()?);
    match (&value * &step).is_negative() {
        true if needs_one_sign || step.is_negative() => Err(out_of_range()),
        _ if step.is_zero() => Value::number(step),
        _ => Value::number(round(&(value / &step)) * step),
    }
}

/// Rounds to a multiple of any sign. A third argument makes a negative number round as its size does.
fn to_step(values: &[Value], round: fn(&Exact) -> Exact) -> Outcome {
    let (value, step) = (values[0].exact()?, optional(values, 1).map_or(Ok(Exact::one()), Value::exact)?.abs());
    let is_mirrored = value.is_negative() && optional(values, 2).map_or(Ok(false), Value::truth)?;
    let step = if is_mirrored { -step } else { step };
    Value::number(if step.is_zero() { step } else { round(&(value / &step)) * step })
}

fn remainder(values: &[Value]) -> Outcome {
    let (value, step) = (values[0].exact()?, values[1].exact()?);
    Value::number(&value - divided(value.clone(), &step)?.floor() * step)
}

fn is_even(value: &Value) -> Result<bool, Fault> {
    Ok(!value.exact()?.to_integer().bit(0))
}

/// The payment for each period of a loan, which is negative for a positive loan.
fn payment(values: &[Value]) -> Outcome {
    let (rate, periods, loan) = (values[0].exact()?, values[1].exact()?, values[2].exact()?);
    let left = optional(values, 3).map_or(Ok(Exact::zero()), Value::exact)?;
    if rate.is_zero() {
        return Value::number(divided(-(loan + left), &periods)?);
    }
    let growth = power(Exact::one() + &rate, &periods)?;
    let is_in_advance = optional(values, 4).map_or(Ok(false), Value::truth)?;
    let head_start = if is_in_advance { Exact::one() + &rate } else { Exact::one() };
    Value::number(divided(-(loan * &growth + left) * rate, &((growth - Exact::one()) * head_start))?)
}
