//! Looking a value up in a list or a range.

use std::cmp::Ordering;
use std::rc::Rc;

use super::definition::Body::Lists;
use super::definition::{Definition, optional, out_of_range, whole_or};
use crate::formula::criteria::Criterion;
use crate::formula::fault::Fault;
use crate::formula::value::{List, Outcome, Value};

pub(super) static ALL: &[Definition] = &[
    Definition("VLOOKUP", 3..=4, Lists(|place| place == 1, |values| in_table(values, true))),
    Definition("HLOOKUP", 3..=4, Lists(|place| place == 1, |values| in_table(values, false))),
    Definition("LOOKUP", 2..=3, Lists(|place| place > 0, lookup)),
    Definition("XLOOKUP", 3..=6, Lists(|place| matches!(place, 1 | 2), extended_lookup)),
    Definition("MATCH", 2..=3, Lists(|place| place == 1, place_of)),
    Definition("INDEX", 2..=3, Lists(|place| place == 0, index)),
];

/// One row or column of a list, counted from 0.
fn line(list: &List, place: usize, is_column: bool) -> Result<Vec<&Outcome>, Fault> {
    match is_column {
        true if place < list.width => Ok(list.items.iter().skip(place).step_by(list.width).collect()),
        false if place < list.height() => Ok(list.items.iter().skip(place * list.width).take(list.width).collect()),
        _ => Err(out_of_range()),
    }
}

fn only_line(list: &List) -> Result<Vec<&Outcome>, Fault> {
    match list.width == 1 || list.height() == 1 {
        true => Ok(list.items.iter().collect()),
        false => Err(Fault::new("the formula needs one row or one column to look in")),
    }
}

fn not_there() -> Fault {
    Fault::not_found("the value that the formula looks up is not there")
}

fn first_fitting(keys: &[&Outcome], fits: impl Fn(&Value) -> Result<bool, Fault>) -> Result<usize, Fault> {
    for (place, key) in keys.iter().enumerate() {
        if fits(key.as_ref().map_err(Fault::clone)?)? {
            return Ok(place);
        }
    }
    Err(not_there())
}

fn exactly(wanted: &Value, keys: &[&Outcome]) -> Result<usize, Fault> {
    let criterion = Criterion::equal_to(wanted)?;
    first_fitting(keys, |key| criterion.fits(key, true))
}

/// The keys that are of the wanted value's kind, with their places. Others are headings or empty.
fn comparable<'a>(wanted: &Value, keys: &[&'a Outcome]) -> Result<Vec<(usize, &'a Value)>, Fault> {
    let keys = keys.iter().map(|key| key.as_ref().map_err(Fault::clone)).collect::<Result<Vec<_>, _>>()?;
    let is_alike = |key: &Value| key.order(wanted).is_some() && key.quantity().is_some() == wanted.quantity().is_some();
    Ok(keys.into_iter().enumerate().filter(|(_, key)| is_alike(key)).collect())
}

/// The last key that does not lie beyond the wanted value. A spreadsheet gives any row if its keys are out of order.
fn in_order(wanted: &Value, keys: &[&Outcome], beyond: Ordering) -> Result<usize, Fault> {
    let alike = comparable(wanted, keys)?;
    if alike.windows(2).any(|pair| pair[0].1.order(pair[1].1) == Some(beyond)) {
        let why = "the formula looks for the nearest value in a list that is not sorted; sort it, or end the lookup with 0 for an exact one";
        return first_fitting(keys, |key| Ok(key.equals(wanted) == Some(true))).map_err(|_| Fault::new(why));
    }
    alike.iter().rfind(|(_, key)| key.order(wanted) != Some(beyond)).map(|(place, _)| *place).ok_or_else(not_there)
}

fn item(line: &[&Outcome], place: usize) -> Outcome {
    line.get(place).map_or_else(|| Err(out_of_range()), |own| (*own).clone())
}

fn from_one(value: &Value) -> Result<usize, Fault> {
    usize::try_from(value.whole()? - 1).map_err(|_| out_of_range())
}

fn in_table(values: &[Value], is_by_column: bool) -> Outcome {
    let table = values[1].as_list();
    let (keys, results) = (line(&table, 0, is_by_column)?, line(&table, from_one(&values[2])?, is_by_column)?);
    // An argument that is empty counts as false, and one that is not there as true.
    let is_nearest = values.len() < 4 || optional(values, 3).map_or(Ok(false), Value::truth)?;
    item(
        &results,
        if is_nearest { in_order(&values[0], &keys, Ordering::Greater) } else { exactly(&values[0], &keys) }?,
    )
}

fn lookup(values: &[Value]) -> Outcome {
    let (table, other) = (values[1].as_list(), values.get(2).map(Value::as_list));
    let is_by_column = table.height() >= table.width;
    let last = if is_by_column { table.width } else { table.height() }.saturating_sub(1);
    let results = other.as_deref().map_or_else(|| line(&table, last, is_by_column), only_line)?;
    item(&results, in_order(&values[0], &line(&table, 0, is_by_column)?, Ordering::Greater)?)
}

fn place_of(values: &[Value]) -> Outcome {
    let list = values[1].as_list();
    let keys = only_line(&list)?;
    let place = match whole_or(values, 2, i64::from(values.len() < 3))? {
        0 => exactly(&values[0], &keys),
        1.. => in_order(&values[0], &keys, Ordering::Greater),
        _ => in_order(&values[0], &keys, Ordering::Less),
    };
    Ok(Value::count(place? + 1))
}

fn extended_lookup(values: &[Value]) -> Outcome {
    let (wanted, keys, results) = (&values[0], values[1].as_list(), values[2].as_list());
    let (mut keys, mut results) = (only_line(&keys)?, only_line(&results)?);
    if keys.len() != results.len() {
        return Err(Fault::new("the formula pairs lists or ranges of different sizes"));
    } else if whole_or(values, 5, 1)? == -1 {
        keys.reverse();
        results.reverse();
    }
    let nearest = |beyond: Ordering| {
        let near = comparable(wanted, &keys)?.into_iter().filter(|(_, key)| key.order(wanted) != Some(beyond));
        let best = near.reduce(|best, own| if own.1.order(best.1) == Some(beyond) { own } else { best });
        best.map(|(place, _)| place).ok_or_else(not_there)
    };
    let place = match whole_or(values, 4, 0)? {
        _ if matches!(wanted, Value::Null | Value::Object) => Err(wanted.is_not("a value to look for")),
        0 => first_fitting(&keys, |key| Ok(key.equals(wanted) == Some(true))),
        -1 => nearest(Ordering::Greater),
        1 => nearest(Ordering::Less),
        2 => exactly(wanted, &keys),
        _ => Err(out_of_range()),
    };
    match (place, optional(values, 3)) {
        (Err(why), Some(otherwise)) if why.is_not_found() => Ok(otherwise.clone()),
        (place, _) => item(&results, place?),
    }
}

fn index(values: &[Value]) -> Outcome {
    let list = values[0].as_list();
    let whole = |line: Vec<&Outcome>, is_column: bool| {
        let width = if is_column { 1 } else { list.width };
        Value::List(Rc::new(List { width, items: line.into_iter().cloned().collect(), is_range: list.is_range }))
    };
    match (whole_or(values, 1, 0)?, whole_or(values, 2, 0)?) {
        (0, _) => Ok(whole(line(&list, from_one(values.get(2).ok_or_else(out_of_range)?)?, true)?, true)),
        (_, 0) if list.width == 1 || list.height() == 1 && values.len() == 2 => {
            item(&only_line(&list)?, from_one(&values[1])?)
        }
        (_, 0) => Ok(whole(line(&list, from_one(&values[1])?, false)?, false)),
        _ => item(&line(&list, from_one(&values[1])?, false)?, from_one(&values[2])?),
    }
}
