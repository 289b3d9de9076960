//! Sums, counts and extremes, with and without conditions.

use std::rc::Rc;

use num_traits::{One, Zero};

use super::definition::Body::Lists;
use super::definition::{Definition, MANY, out_of_range, same_size};
use super::numbers::{divided, typed};
use crate::exact::{self, Exact};
use crate::formula::criteria::Criterion;
use crate::formula::fault::Fault;
use crate::formula::value::{List, Outcome, Value, bounded};

pub(super) static ALL: &[Definition] = &[
    Definition("SUM", 1..=MANY, Lists(|_| true, sum)),
    Definition("PRODUCT", 1..=MANY, Lists(|_| true, product)),
    Definition("AVERAGE", 1..=MANY, Lists(|_| true, average)),
    Definition("MIN", 1..=MANY, Lists(|_| true, least)),
    Definition("MAX", 1..=MANY, Lists(|_| true, most)),
    Definition("MEDIAN", 1..=MANY, Lists(|_| true, median)),
    Definition("SMALL", 2..=2, Lists(|place| place == 0, |values| ranked(values, false))),
    Definition("LARGE", 2..=2, Lists(|place| place == 0, |values| ranked(values, true))),
    Definition("SUMPRODUCT", 1..=MANY, Lists(|_| true, sum_of_products)),
    Definition("COUNT", 1..=MANY, Lists(|_| true, |values| counted(values, |own| own.quantity().is_some()))),
    Definition(
        "COUNTA",
        1..=MANY,
        Lists(|_| true, |values| counted(values, |own| !matches!(own, Value::Blank | Value::Null))),
    ),
    Definition("ROWS", 1..=1, Lists(|_| true, |values| Ok(Value::count(values[0].as_list().height())))),
    Definition("COUNTIF", 2..=2, Lists(|place| place == 0, count_if)),
    Definition("COUNTIFS", 2..=MANY, Lists(|place| place % 2 == 0, count_if)),
    Definition("SUMIF", 2..=3, Lists(|place| place != 1, |values| with_one_criterion(values, sum))),
    Definition("AVERAGEIF", 2..=3, Lists(|place| place != 1, |values| with_one_criterion(values, average))),
    Definition("SUMIFS", 3..=MANY, Lists(is_no_criterion, |values| sum(&[selected(&values[0], &values[1..])?]))),
    Definition(
        "AVERAGEIFS",
        3..=MANY,
        Lists(is_no_criterion, |values| average(&[selected(&values[0], &values[1..])?])),
    ),
    Definition("MINIFS", 3..=MANY, Lists(is_no_criterion, |values| least(&[selected(&values[0], &values[1..])?]))),
    Definition("MAXIFS", 3..=MANY, Lists(is_no_criterion, |values| most(&[selected(&values[0], &values[1..])?]))),
];

fn is_no_criterion(place: usize) -> bool {
    place == 0 || place % 2 == 1
}

/// The number of a list's item. A range may have text and booleans that are passed over, and so may the list that
/// `IF` makes with no third argument. Any other item of the scope must be a number.
fn number_in(list: &List, item: &Value) -> Result<Option<(Exact, bool)>, Fault> {
    match item {
        Value::Blank | Value::Boolean(false) => Ok(None),
        Value::Text(_) | Value::Boolean(_) if list.is_range => Ok(None),
        _ if item.is_nothing() && !matches!(item, Value::Null) => Ok(None),
        _ => item.amount().map(Some),
    }
}

/// The numbers of all arguments, and whether each is a date's.
fn numbers(values: &[Value]) -> Result<(Vec<Exact>, bool), Fault> {
    let mut all = Vec::new();
    for value in values {
        match value {
            Value::List(list) => {
                for item in list.values() {
                    all.extend(number_in(list, item?)?);
                }
            }
            Value::Blank => {}
            _ => all.push(value.amount()?),
        }
    }
    let are_dates = !all.is_empty() && all.iter().all(|(_, is_date)| *is_date);
    Ok((all.into_iter().map(|(number, _)| number).collect(), are_dates))
}

fn folded(numbers: Vec<Exact>, start: Exact, step: fn(&Exact, &Exact) -> Exact) -> Result<Exact, Fault> {
    numbers.into_iter().try_fold(start, |so_far, own| bounded(step(&so_far, &own)))
}

fn total(numbers: Vec<Exact>) -> Result<Exact, Fault> {
    folded(numbers, Exact::zero(), exact::plus)
}

fn sum(values: &[Value]) -> Outcome {
    total(numbers(values)?.0).map(Value::Number)
}

fn product(values: &[Value]) -> Outcome {
    let (numbers, _) = numbers(values)?;
    let start = if numbers.is_empty() { Exact::zero() } else { Exact::one() };
    folded(numbers, start, exact::times).map(Value::Number)
}

fn average(values: &[Value]) -> Outcome {
    let (numbers, _) = numbers(values)?;
    let count = exact::whole(numbers.len() as i64);
    Value::number(divided(total(numbers)?, &count)?)
}

fn least(values: &[Value]) -> Outcome {
    numbers(values).and_then(|(numbers, are_dates)| typed(numbers.into_iter().min().unwrap_or_default(), are_dates))
}

fn most(values: &[Value]) -> Outcome {
    numbers(values).and_then(|(numbers, are_dates)| typed(numbers.into_iter().max().unwrap_or_default(), are_dates))
}

fn median(values: &[Value]) -> Outcome {
    let (mut numbers, _) = numbers(values)?;
    numbers.sort_unstable();
    let last = numbers.len().checked_sub(1).ok_or_else(|| Fault::new("an empty list has no median"))?;
    Value::number((&numbers[last / 2] + &numbers[last.div_ceil(2)]) / exact::whole(2))
}

fn ranked(values: &[Value], is_from_the_top: bool) -> Outcome {
    let (mut numbers, are_dates) = numbers(&values[..1])?;
    numbers.sort_unstable_by(|left, right| if is_from_the_top { right.cmp(left) } else { left.cmp(right) });
    let place = usize::try_from(values[1].whole()? - 1).map_err(|_| out_of_range())?;
    typed(numbers.into_iter().nth(place).ok_or_else(out_of_range)?, are_dates)
}

fn sum_of_products(values: &[Value]) -> Outcome {
    let lists = Vec::from_iter(values.iter().map(Value::as_list));
    let mut products = vec![Exact::one(); lists[0].items.len()];
    for list in &lists {
        same_size(&lists[0], list)?;
        for (product, item) in products.iter_mut().zip(list.values()) {
            let factor = number_in(list, item?)?.unwrap_or_default().0;
            *product = bounded(exact::times(product, &factor))?;
        }
    }
    total(products).map(Value::Number)
}

fn counted(values: &[Value], counts: fn(&Value) -> bool) -> Outcome {
    let mut count = 0;
    for list in values.iter().map(Value::as_list) {
        for item in list.values() {
            count += usize::from(counts(item?));
        }
    }
    Ok(Value::count(count))
}

/// The items of a list whose partners fit. `pairs` has lists, each with its criterion after it.
fn selected(from: &Value, pairs: &[Value]) -> Outcome {
    let from = from.as_list();
    let mut places = Vec::from_iter(0..from.items.len());
    for [list, criterion] in pairs.as_chunks().0 {
        let (list, criterion) = (list.as_list(), Criterion::read(criterion)?);
        same_size(&from, &list)?;
        let fits = |place: usize| {
            list.items[place].as_ref().map_err(Fault::clone).and_then(|own| criterion.fits(own, list.is_range))
        };
        places = places
            .into_iter()
            .filter_map(|own| fits(own).map(|fits| fits.then_some(own)).transpose())
            .collect::<Result<_, _>>()?;
    }
    let items = places.into_iter().map(|place| from.items[place].clone()).collect();
    Ok(Value::List(Rc::new(List { width: 1, items, is_range: from.is_range })))
}

fn count_if(values: &[Value]) -> Outcome {
    Ok(Value::count(selected(&values[0], values)?.as_list().items.len()))
}

fn with_one_criterion(values: &[Value], work: fn(&[Value]) -> Outcome) -> Outcome {
    work(&[selected(values.get(2).unwrap_or(&values[0]), &values[..2])?])
}
