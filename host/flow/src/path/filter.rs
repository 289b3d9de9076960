//! Filter expressions and the five standard functions.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, Literal, SingularQuery, SingularQuerySegment, Test, TestFunction,
};
use pointsman_base::json;
use serde_json::Value;

use super::budget::{BYTES_PER_STEP, Halt};
use super::location::position;
use super::pattern::Pattern;
use super::search::Search;
use crate::context::measure;

/// Arrays and objects are compared value by value, and numbers are parsed.
const COMPARED_BYTES_PER_STEP: usize = 8;

/// A value, or the RFC's "nothing".
type Operand<'a> = Option<Cow<'a, Value>>;

fn steps_to_compare(left: &Value, right: &Value) -> usize {
    let both = || (measure(left).bytes + measure(right).bytes) / COMPARED_BYTES_PER_STEP;
    match (left, right) {
        (Value::String(left), Value::String(_)) => left.len() / BYTES_PER_STEP,
        (Value::Number(_), Value::Number(_)) => both(),
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => both(),
        (Value::Object(left), Value::Object(right)) if left.len() == right.len() => both(),
        _ => 0,
    }
}

fn less(left: &Operand, right: &Operand) -> bool {
    match (left.as_deref(), right.as_deref()) {
        (Some(Value::Number(left)), Some(Value::Number(right))) => {
            json::compare_numbers(left, right).is_some_and(|order| order.is_lt())
        }
        (Some(Value::String(left)), Some(Value::String(right))) => left < right,
        _ => false,
    }
}

impl<'a> Search<'a, '_> {
    pub(super) fn holds(&mut self, filter: &Filter, current: &'a Value) -> Result<bool, Halt> {
        self.spend(1)?;
        match filter {
            Filter::Or(parts) => self.any_is(true, parts, current),
            Filter::And(parts) => self.any_is(false, parts, current).map(|any| !any),
            Filter::Atom(FilterAtom::Filter { expr, not }) => Ok(self.holds(expr, current)? != *not),
            Filter::Atom(FilterAtom::Comparison(comparison)) => self.compare(comparison, current),
            Filter::Atom(FilterAtom::Test { expr, not }) => {
                let holds = match &**expr {
                    Test::Function(function) => self.call(function, current)?.as_deref() == Some(&Value::Bool(true)),
                    query => !self.query(query, current)?.is_empty(),
                };
                Ok(holds != *not)
            }
        }
    }

    fn any_is(&mut self, wanted: bool, parts: &[Filter], current: &'a Value) -> Result<bool, Halt> {
        for part in parts {
            if self.holds(part, current)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compare(&mut self, comparison: &Comparison, current: &'a Value) -> Result<bool, Halt> {
        let (left, right) = comparison.vals();
        let left = self.operand(left, current)?;
        let right = self.operand(right, current)?;
        let equal = match (&left, &right) {
            (Some(left), Some(right)) => {
                self.spend(steps_to_compare(left, right))?;
                json::same(left, right)
            }
            (left, right) => left.is_none() && right.is_none(),
        };
        Ok(match comparison {
            Comparison::Eq(..) => equal,
            Comparison::Ne(..) => !equal,
            Comparison::Lt(..) => less(&left, &right),
            Comparison::Lte(..) => equal || less(&left, &right),
            Comparison::Gt(..) => less(&right, &left),
            Comparison::Gte(..) => equal || less(&right, &left),
        })
    }

    fn literal(&mut self, literal: &Literal) -> Result<Operand<'a>, Halt> {
        Ok(Some(Cow::Owned(match literal {
            Literal::Int(number) => (*number).into(),
            Literal::Float(number) => (*number).into(),
            Literal::String(text) => self.spend(text.len() / BYTES_PER_STEP).map(|()| text.as_str().into())?,
            Literal::Bool(boolean) => (*boolean).into(),
            Literal::Null => Value::Null,
        })))
    }

    fn operand(&mut self, comparable: &Comparable, current: &'a Value) -> Result<Operand<'a>, Halt> {
        let (start, segments) = match comparable {
            Comparable::Literal(given) => return self.literal(given),
            Comparable::Function(function) => return self.call(function, current),
            Comparable::SingularQuery(SingularQuery::Current(segments)) => (current, segments),
            Comparable::SingularQuery(SingularQuery::Root(segments)) => (self.root, segments),
        };
        let bytes = |segment: &_| if let SingularQuerySegment::Name(name) = segment { name.len() + 8 } else { 8 };
        self.spend(segments.iter().map(bytes).sum::<usize>() / BYTES_PER_STEP)?;
        let found = segments.iter().try_fold(start, |value, segment| match segment {
            SingularQuerySegment::Name(name) => value.as_object()?.get(name),
            SingularQuerySegment::Index(index) => value.get(position(*index, value.as_array()?.len())?),
        });
        Ok(found.map(Cow::Borrowed))
    }

    fn query(&mut self, test: &Test, current: &'a Value) -> Result<Vec<Cow<'a, Value>>, Halt> {
        let found = match test {
            Test::RelQuery(segments) => self.follow(segments, current, false)?,
            Test::AbsQuery(query) => self.follow(&query.segments, self.root, false)?,
            Test::Function(function) => return Ok(self.call(function, current)?.into_iter().collect()),
        };
        Ok(found.iter().map(|found| Cow::Borrowed(found.value)).collect())
    }

    fn all(&mut self, argument: &FnArg, current: &'a Value) -> Result<Vec<Cow<'a, Value>>, Halt> {
        match argument {
            FnArg::Literal(given) => Ok(self.literal(given)?.into_iter().collect()),
            FnArg::Test(test) => self.query(test, current),
            FnArg::Filter(filter) => Ok(vec![Cow::Owned(self.holds(filter, current)?.into())]),
        }
    }

    fn one(&mut self, argument: &FnArg, current: &'a Value) -> Result<Operand<'a>, Halt> {
        let found = <[_; 1]>::try_from(self.all(argument, current)?).ok().map(|[only]| only);
        self.spend(found.as_deref().and_then(Value::as_str).map_or(0, |text| text.len() / BYTES_PER_STEP))?;
        Ok(found)
    }

    fn call(&mut self, function: &TestFunction, current: &'a Value) -> Result<Operand<'a>, Halt> {
        let result: Option<Value> = match function {
            TestFunction::Value(argument) => return self.one(argument, current),
            TestFunction::Count(argument) => Some(self.all(argument, current)?.len().into()),
            TestFunction::Length(argument) => match self.one(argument, current)?.as_deref() {
                Some(Value::String(text)) => Some(text.chars().count().into()),
                Some(Value::Array(items)) => Some(items.len().into()),
                Some(Value::Object(members)) => Some(members.len().into()),
                _ => None,
            },
            TestFunction::Match(text, pattern) | TestFunction::Search(text, pattern) => {
                let text = self.one(text, current)?;
                let pattern = self.one(pattern, current)?;
                let whole = matches!(function, TestFunction::Match(..));
                match (text.as_deref(), pattern.as_deref()) {
                    (Some(Value::String(text)), Some(Value::String(pattern))) => {
                        Some(self.finds(pattern, whole, text)?.into())
                    }
                    _ => Some(false.into()),
                }
            }
            TestFunction::Custom(..) => None,
        };
        Ok(result.map(Cow::Owned))
    }

    fn finds(&mut self, pattern: &str, whole: bool, text: &str) -> Result<bool, Halt> {
        let pattern = if whole { format!(r"\A(?:{pattern})\z") } else { pattern.to_owned() };
        let compiled = match self.patterns.entry(pattern) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let compiled = Pattern::compile(new.key(), self.budget)?;
                new.insert(compiled)
            }
        };
        compiled.as_mut().map_or(Ok(false), |pattern| pattern.is_found_in(text, self.budget))
    }
}
