//! Comparisons, choices, and questions about a value.

use super::definition::Body::{Each, Lazy, Lists, Probe};
use super::definition::{Arguments, Definition, MANY, out_of_range};
use crate::formula::fault::Fault;
use crate::formula::value::{Outcome, Value};
use crate::terms::Comparison;

pub(super) static ALL: &[Definition] = &[
    Definition("=", 2..=2, Each(|values| compared(values, Comparison::EQUAL))),
    Definition("<>", 2..=2, Each(|values| compared(values, Comparison::UNEQUAL))),
    Definition("<", 2..=2, Each(|values| compared(values, Comparison::BELOW))),
    Definition("<=", 2..=2, Each(|values| compared(values, Comparison::AT_MOST))),
    Definition(">", 2..=2, Each(|values| compared(values, Comparison::ABOVE))),
    Definition(">=", 2..=2, Each(|values| compared(values, Comparison::AT_LEAST))),
    Definition("TRUE", 0..=0, Each(|_| Ok(Value::Boolean(true)))),
    Definition("FALSE", 0..=0, Each(|_| Ok(Value::Boolean(false)))),
    Definition("NA", 0..=0, Each(|_| Err(Fault::not_found("the formula comes to `NA()`")))),
    Definition("NOT", 1..=1, Each(|values| Ok(Value::Boolean(!values[0].truth()?)))),
    Definition("AND", 1..=MANY, Lists(|_| true, |values| among_truths(values, |held, count| held == count))),
    Definition("OR", 1..=MANY, Lists(|_| true, |values| among_truths(values, |held, _| held > 0))),
    Definition("XOR", 1..=MANY, Lists(|_| true, |values| among_truths(values, |held, _| held % 2 == 1))),
    Definition("IF", 2..=3, Lazy(either)),
    Definition("IFS", 2..=MANY, Lazy(first_that_holds)),
    Definition("SWITCH", 3..=MANY, Lazy(first_that_equals)),
    Definition("CHOOSE", 2..=MANY, Lazy(chosen)),
    Definition("IFERROR", 2..=2, Lazy(|own| (own.at)(0).or_else(|_| (own.at)(1)))),
    Definition(
        "IFNA",
        2..=2,
        Lazy(|own| (own.at)(0).or_else(|why| if why.is_not_found() { (own.at)(1) } else { Err(why) })),
    ),
    Definition("ISERROR", 1..=1, Lazy(|own| Ok(Value::Boolean((own.at)(0).is_err())))),
    Definition("ISNA", 1..=1, Lazy(|own| Ok(Value::Boolean((own.at)(0).is_err_and(|why| why.is_not_found()))))),
    Definition("ISBLANK", 1..=1, Probe(is_blank)),
    Definition("ISNUMBER", 1..=1, Lazy(|own| is(own, |value| matches!(value, Value::Number(_) | Value::Date(_))))),
    Definition("ISTEXT", 1..=1, Lazy(|own| is(own, |value| matches!(value, Value::Text(_))))),
    Definition("ISLOGICAL", 1..=1, Lazy(|own| is(own, |value| matches!(value, Value::Boolean(_))))),
];

fn compared(values: &[Value], comparison: Comparison) -> Outcome {
    values[0].compares(comparison, &values[1]).map(Value::Boolean)
}

/// `verdict` is given how many of the values are true, and how many there are.
fn among_truths(values: &[Value], verdict: fn(usize, usize) -> bool) -> Outcome {
    let (mut held, mut count) = (0, 0);
    for list in values.iter().map(Value::as_list) {
        for item in list.values() {
            match item? {
                Value::Blank => {}
                Value::Text(_) if list.is_range => {}
                own => (held, count) = (held + usize::from(own.truth()?), count + 1),
            }
        }
    }
    Ok(Value::Boolean(verdict(held, count)))
}

fn either(Arguments { count, at }: &Arguments) -> Outcome {
    match at(0)?.truth()? {
        true => at(1),
        false if *count == 3 => at(2),
        false => Ok(Value::Boolean(false)),
    }
}

fn first_that_holds(Arguments { count, at }: &Arguments) -> Outcome {
    for place in (0..*count).step_by(2) {
        if at(place)?.truth()? {
            return at(place + 1);
        }
    }
    Err(Fault::not_found("no condition of `IFS` holds"))
}

fn first_that_equals(Arguments { count, at }: &Arguments) -> Outcome {
    let value = at(0)?;
    for place in (1..count - 1).step_by(2) {
        if value.compares(Comparison::EQUAL, &at(place)?)? {
            return at(place + 1);
        }
    }
    if count % 2 == 0 { at(count - 1) } else { Err(Fault::not_found("no case of `SWITCH` fits")) }
}

fn chosen(Arguments { count, at }: &Arguments) -> Outcome {
    at(usize::try_from(at(0)?.whole()?).ok().filter(|place| (1..*count).contains(place)).ok_or_else(out_of_range)?)
}

/// This is how a formula asks whether a field is missing or null.
fn is_blank(arguments: &Arguments) -> Outcome {
    match (arguments.at)(0) {
        Ok(value) => Ok(Value::Boolean(matches!(value, Value::Blank | Value::Null))),
        Err(why) => Ok(Value::Boolean(why.is_missing())),
    }
}

/// An error is of no kind, which is how `ISNUMBER(SEARCH(…))` works. Only a missing field stays an error.
fn is(arguments: &Arguments, is_such: fn(&Value) -> bool) -> Outcome {
    match (arguments.at)(0) {
        Err(why) if why.stems_from_missing() => Err(why),
        other => Ok(Value::Boolean(other.is_ok_and(|value| is_such(&value)))),
    }
}
