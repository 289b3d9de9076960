//! Filter expressions and the five standard functions.

use std::borrow::Cow;

use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, Literal, SingularQuery, SingularQuerySegment, Test, TestFunction,
};
use pointsman_base::json;
use regex::RegexBuilder;
use serde_json::Value;

use super::position;
use super::search::{OverBudget, Search};

const PATTERN_BYTES: usize = 1 << 20;
const STEPS_PER_PATTERN: usize = 50_000;
const BYTES_PER_STEP: usize = 64;

/// A value, or the RFC's "nothing".
type Operand<'a> = Option<Cow<'a, Value>>;

fn literal<'a>(literal: &Literal) -> Operand<'a> {
    Some(Cow::Owned(match literal {
        Literal::Int(number) => (*number).into(),
        Literal::Float(number) => (*number).into(),
        Literal::String(text) => text.as_str().into(),
        Literal::Bool(boolean) => (*boolean).into(),
        Literal::Null => Value::Null,
    }))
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

impl<'a> Search<'a> {
    pub(super) fn holds(&mut self, filter: &Filter, current: &'a Value) -> Result<bool, OverBudget> {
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

    fn any_is(&mut self, wanted: bool, parts: &[Filter], current: &'a Value) -> Result<bool, OverBudget> {
        for part in parts {
            if self.holds(part, current)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compare(&mut self, comparison: &Comparison, current: &'a Value) -> Result<bool, OverBudget> {
        let (left, right) = comparison.vals();
        let left = self.operand(left, current)?;
        let right = self.operand(right, current)?;
        let equal = match (&left, &right) {
            (Some(left), Some(right)) => {
                if std::mem::discriminant(&**left) == std::mem::discriminant(&**right) {
                    self.spend(crate::context::measure(left).bytes / BYTES_PER_STEP)?;
                }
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

    fn operand(&mut self, comparable: &Comparable, current: &'a Value) -> Result<Operand<'a>, OverBudget> {
        let (start, segments) = match comparable {
            Comparable::Literal(given) => return Ok(literal(given)),
            Comparable::Function(function) => return self.call(function, current),
            Comparable::SingularQuery(SingularQuery::Current(segments)) => (current, segments),
            Comparable::SingularQuery(SingularQuery::Root(segments)) => (self.root, segments),
        };
        let found = segments.iter().try_fold(start, |value, segment| match segment {
            SingularQuerySegment::Name(name) => value.as_object()?.get(name),
            SingularQuerySegment::Index(index) => value.get(position(*index, value.as_array()?.len())?),
        });
        Ok(found.map(Cow::Borrowed))
    }

    fn query(&mut self, test: &Test, current: &'a Value) -> Result<Vec<Cow<'a, Value>>, OverBudget> {
        let found = match test {
            Test::RelQuery(segments) => self.follow(segments, current, false)?,
            Test::AbsQuery(query) => self.follow(&query.segments, self.root, false)?,
            Test::Function(function) => return Ok(self.call(function, current)?.into_iter().collect()),
        };
        Ok(found.iter().map(|found| Cow::Borrowed(found.value)).collect())
    }

    fn all(&mut self, argument: &FnArg, current: &'a Value) -> Result<Vec<Cow<'a, Value>>, OverBudget> {
        match argument {
            FnArg::Literal(given) => Ok(literal(given).into_iter().collect()),
            FnArg::Test(test) => self.query(test, current),
            FnArg::Filter(filter) => Ok(vec![Cow::Owned(self.holds(filter, current)?.into())]),
        }
    }

    fn one(&mut self, argument: &FnArg, current: &'a Value) -> Result<Operand<'a>, OverBudget> {
        let found = <[_; 1]>::try_from(self.all(argument, current)?).ok().map(|[only]| only);
        self.spend(found.as_deref().and_then(Value::as_str).map_or(0, |text| text.len() / BYTES_PER_STEP))?;
        Ok(found)
    }

    fn call(&mut self, function: &TestFunction, current: &'a Value) -> Result<Operand<'a>, OverBudget> {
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

    fn finds(&mut self, pattern: &str, whole: bool, text: &str) -> Result<bool, OverBudget> {
        let pattern = if whole { format!(r"\A(?:{pattern})\z") } else { pattern.to_owned() };
        if !self.patterns.contains_key(&pattern) {
            self.spend(STEPS_PER_PATTERN)?;
        }
        let compile = |pattern: &String| RegexBuilder::new(pattern).crlf(true).size_limit(PATTERN_BYTES).build().ok();
        Ok(self.patterns.entry(pattern).or_insert_with_key(compile).as_ref().is_some_and(|regex| regex.is_match(text)))
    }
}
