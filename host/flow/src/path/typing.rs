//! RFC 9535's rules on what a function may be given, and where it may stand (section 2.4.3).
//!
//! The parser accepts more than those, which would quietly match nothing.

use jsonpath_rust::parser::model::{Comparable, Filter, FilterAtom, FnArg, Segment, Selector, Test, TestFunction};

use super::invalid::Invalid;
use super::location::key;

pub(super) fn check(segments: &[Segment]) -> Result<(), Invalid> {
    let selector =
        |selector: &Selector| if let Selector::Filter(filter) = selector { check_filter(filter) } else { Ok(()) };
    segments.iter().try_for_each(|segment| match segment {
        Segment::Descendant(inner) => check(std::slice::from_ref(inner)),
        Segment::Selector(one) => selector(one),
        Segment::Selectors(all) => all.iter().try_for_each(selector),
    })
}

fn check_filter(filter: &Filter) -> Result<(), Invalid> {
    match filter {
        Filter::Or(parts) | Filter::And(parts) => parts.iter().try_for_each(check_filter),
        Filter::Atom(FilterAtom::Filter { expr, .. }) => check_filter(expr),
        Filter::Atom(FilterAtom::Comparison(comparison)) => {
            let (left, right) = comparison.vals();
            [left, right].into_iter().try_for_each(|side| match side {
                Comparable::Function(function) => check_gives_value(function),
                Comparable::Literal(_) | Comparable::SingularQuery(_) => Ok(()),
            })
        }
        Filter::Atom(FilterAtom::Test { expr, .. }) => match &**expr {
            Test::RelQuery(segments) => check(segments),
            Test::AbsQuery(query) => check(&query.segments),
            Test::Function(function) => match check_function(function)? {
                Gives::Truth => Ok(()),
                Gives::Value => Err(Invalid::ValueAsTest),
            },
        },
    }
}

enum Gives {
    Value,
    Truth,
}

fn check_function(function: &TestFunction) -> Result<Gives, Invalid> {
    match function {
        TestFunction::Length(argument) => check_one_value("length", argument).map(|()| Gives::Value),
        TestFunction::Count(argument) => check_query("count", argument).map(|()| Gives::Value),
        TestFunction::Value(argument) => check_query("value", argument).map(|()| Gives::Value),
        TestFunction::Match(text, pattern) | TestFunction::Search(text, pattern) => {
            let name = if let TestFunction::Match(..) = function { "match" } else { "search" };
            check_one_value(name, text).and(check_one_value(name, pattern)).map(|()| Gives::Truth)
        }
        TestFunction::Custom(name, _) => Err(Invalid::UnknownFunction(name.clone())),
    }
}

fn check_gives_value(function: &TestFunction) -> Result<(), Invalid> {
    match check_function(function)? {
        Gives::Value => Ok(()),
        Gives::Truth => Err(Invalid::TestAsValue),
    }
}

fn query_of(argument: &FnArg) -> Option<&[Segment]> {
    let FnArg::Test(test) = argument else { return None };
    match &**test {
        Test::RelQuery(segments) => Some(segments),
        Test::AbsQuery(query) => Some(&query.segments),
        Test::Function(_) => None,
    }
}

fn check_query(name: &'static str, argument: &FnArg) -> Result<(), Invalid> {
    check(query_of(argument).ok_or(Invalid::NeedsPath(name))?)
}

fn check_one_value(name: &'static str, argument: &FnArg) -> Result<(), Invalid> {
    let is_singular = query_of(argument).is_some_and(|segments| segments.iter().all(|segment| key(segment).is_some()));
    match argument {
        FnArg::Test(test) if let Test::Function(inner) = &**test => check_gives_value(inner),
        FnArg::Literal(_) => Ok(()),
        _ if is_singular => Ok(()),
        _ => Err(Invalid::NeedsOneValue(name)),
    }
}
