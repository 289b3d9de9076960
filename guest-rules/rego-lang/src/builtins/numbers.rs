//! Arithmetic, rounding, ranges and bits.

use num_bigint::{BigInt, Sign};

use super::arguments::wrong;
use super::{Answer, Builtin, collections, in_calls, invalid, pure};
use crate::value::number::{self, Float, of_big, of_float};
use crate::value::{Node, Value, array, int, string};

pub static BUILTINS: &[Builtin] = &[
    pure("plus", 2, |given| arithmetic(given, i64::checked_add, Float::plus)),
    pure("minus", 2, minus),
    pure("mul", 2, |given| arithmetic(given, i64::checked_mul, Float::times)),
    pure("div", 2, divide),
    pure("rem", 2, remainder),
    pure("abs", 1, |given| {
        Ok(of_float(given[0].float().map(|own| if own.is_negative() { own.negated() } else { own })?)?)
    }),
    pure("round", 1, round),
    pure("ceil", 1, |given| toward(given[0], 1)),
    pure("floor", 1, |given| toward(given[0], -1)),
    pure("sum", 1, |given| total(given[0], 0, Float::plus)),
    pure("product", 1, |given| total(given[0], 1, Float::times)),
    pure("numbers.range", 2, |given| range(given[0], given[1], 1.into())),
    pure("numbers.range_step", 3, |given| range(given[0], given[1], given[2].whole()?)),
    pure("format_int", 2, format_int),
    pure("to_number", 1, to_number),
    pure("bits.and", 2, |given| Ok(of_big(&(given[0].whole()? & given[1].whole()?)))),
    pure("bits.or", 2, |given| Ok(of_big(&(given[0].whole()? | given[1].whole()?)))),
    pure("bits.xor", 2, |given| Ok(of_big(&(given[0].whole()? ^ given[1].whole()?)))),
    pure("bits.negate", 1, |given| Ok(of_big(&!given[0].whole()?))),
    in_calls("bits.lsh", 2, |given| Ok(of_big(&(given[0].whole()? << shift(given[1])?)))),
    pure("bits.rsh", 2, |given| Ok(of_big(&(given[0].whole()? >> shift(given[1])?)))),
];

#[inline(always)]
fn arithmetic(given: &[Value], exact: fn(i64, i64) -> Option<i64>, rounded: fn(Float, Float) -> Float) -> Answer {
    if let (Node::Int(left), Node::Int(right)) = (given[0], given[1])
        && let Some(result) = exact(*left, *right)
    {
        return Ok(int(result));
    }
    Ok(of_float(rounded(given[0].float()?, given[1].float()?))?)
}

fn minus(given: &[Value]) -> Answer {
    match given[0] {
        Node::Set(_) => collections::difference(given),
        _ => arithmetic(given, i64::checked_sub, |left, right| left.plus(right.negated())),
    }
}

fn divide(given: &[Value]) -> Answer {
    Ok(of_float(given[0].float()?.divided_by(given[1].float()?).ok_or_else(|| invalid("divide by zero"))?)?)
}

fn remainder(given: &[Value]) -> Answer {
    if let (Node::Int(left), Node::Int(right)) = (given[0], given[1])
        && let Some(result) = left.checked_rem(*right)
    {
        return Ok(int(result));
    }
    let left = given[0].whole()?;
    let right = given[1].whole()?;
    if right.sign() == Sign::NoSign { Err(invalid("modulo by zero")) } else { Ok(of_big(&(left % right))) }
}

fn round(given: &[Value]) -> Answer {
    let float = given[0].float()?;
    let half = if float.is_negative() { Float::HALF.negated() } else { Float::HALF };
    Ok(of_big(&float.plus(half).truncated()))
}

/// The next whole number in this direction.
fn toward(given: Value, direction: i8) -> Answer {
    let float = given.float()?;
    let is_short = !float.is_whole() && float.is_negative() == (direction < 0);
    Ok(of_big(&(float.truncated() + if is_short { direction } else { 0 })))
}

#[inline(always)]
fn total(collection: Value, start: i64, add: fn(Float, Float) -> Float) -> Answer {
    let mut total = Float::of_int(start);
    for item in collection.items()? {
        total = number::in_range(add(total, item.float()?))?;
    }
    Ok(of_float(total)?)
}

/// A range that is too long runs out of fuel or memory.
fn range(from: Value, to: Value, step: BigInt) -> Answer {
    if step.sign() != Sign::Plus {
        return Err(invalid("the step must be above zero"));
    }
    if let (&Node::Int(from), &Node::Int(to), Ok(step)) = (from, to, usize::try_from(&step)) {
        // Pushed one by one: asking for all the room at once could fail in a way that is no limit's.
        let mut numbers = Vec::new();
        match from <= to {
            true => (from..=to).step_by(step).for_each(|number| numbers.push(int(number))),
            false => (to..=from).rev().step_by(step).for_each(|number| numbers.push(int(number))),
        }
        return Ok(array(numbers));
    }
    let from = from.whole()?;
    let to = to.whole()?;
    let (step, beyond) = if from <= to { (step, Sign::Plus) } else { (-step, Sign::Minus) };
    let numbers = std::iter::successors(Some(from), |number| Some(number + &step));
    Ok(array(numbers.take_while(|number| (number - &to).sign() != beyond).map(|number| of_big(&number))))
}

fn format_int(given: &[Value]) -> Answer {
    let Node::Int(radix @ (2 | 8 | 10 | 16)) = given[1] else { return Err(invalid("the base is 2, 8, 10 or 16")) };
    Ok(string(given[0].float()?.truncated().to_str_radix(*radix as u32)))
}

fn to_number(given: &[Value]) -> Answer {
    match given[0] {
        Node::Null => Ok(int(0)),
        Node::Bool(holds) => Ok(int((*holds).into())),
        Node::Int(_) | Node::Decimal(_) => Ok(given[0]),
        Node::String(text) => {
            let number = number::parse(text).filter(|number| number::to_double(number).is_finite());
            number.ok_or_else(|| invalid(format!("`{text}` is no number")))
        }
        other => Err(wrong("a string, a number, a boolean or null", other)),
    }
}

fn shift(given: Value) -> Answer<u32> {
    let bits = given.whole()?;
    if bits.sign() == Sign::Minus {
        return Err(invalid("the shift must not be negative"));
    }
    // To the right that leaves nothing, and to the left it needs more memory than a call has.
    Ok(u32::try_from(bits).unwrap_or(u32::MAX))
}
