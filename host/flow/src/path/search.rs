//! Follows a path's segments through a document, within a budget.

use std::collections::HashMap;

use jsonpath_rust::parser::model::{Segment, Selector};
use regex::Regex;
use serde_json::Value;

use super::{Key, Location, position};

/// A filter looks at values that it does not match, so looking has a wider bound than matching.
const STEPS_PER_MATCH: u64 = 16;

pub(super) struct OverBudget;

pub(super) struct Search<'a> {
    pub(super) root: &'a Value,
    pub(super) patterns: HashMap<String, Option<Regex>>,
    most: usize,
    steps: u64,
    /// Each entry is a key and the entry of its parent, so that matches share their ways down.
    trail: Vec<(Option<usize>, Via<'a>)>,
}

#[derive(Clone, Copy)]
enum Via<'a> {
    Name(&'a str),
    Index(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub(super) value: &'a Value,
    trail: Option<usize>,
    is_traced: bool,
}

fn children(value: &Value) -> impl DoubleEndedIterator<Item = (Via<'_>, &Value)> {
    let items = value.as_array().into_iter().flat_map(|items| items.iter().enumerate());
    let members = value.as_object().into_iter().flatten();
    items.map(|(index, item)| (Via::Index(index), item)).chain(members.map(|(name, member)| (Via::Name(name), member)))
}

/// RFC 9535, section 2.3.4.2.2.
fn slice(start: Option<i64>, end: Option<i64>, step: i64, length: i64) -> impl Iterator<Item = i64> {
    let (lowest, highest) = if step < 0 { (-1, length - 1) } else { (0, length) };
    let bound = |index: i64| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let (first, beyond) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    let first = start.map_or(first, bound);
    let beyond = end.map_or(beyond, bound);
    let indices = std::iter::successors(Some(first), move |index| index.checked_add(step));
    indices.take_while(move |index| step != 0 && (beyond - index).signum() == step.signum())
}

impl<'a> Search<'a> {
    pub(super) fn new(root: &'a Value, most: usize) -> Self {
        Self { root, patterns: HashMap::new(), most, steps: 0, trail: Vec::new() }
    }

    pub(super) fn steps(&self) -> u64 {
        self.steps
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), OverBudget> {
        self.steps += steps as u64;
        if self.steps > (self.most as u64).saturating_mul(STEPS_PER_MATCH) { Err(OverBudget) } else { Ok(()) }
    }

    pub(super) fn location(&self, found: &Found) -> Location {
        let upward = std::iter::successors(found.trail, |entry| self.trail[*entry].0);
        let keys = upward.map(|entry| match self.trail[entry].1 {
            Via::Name(name) => Key::Name(name.to_owned()),
            Via::Index(index) => Key::Index(index as i64),
        });
        let mut keys: Vec<_> = keys.collect();
        keys.reverse();
        Location(keys)
    }

    pub(super) fn follow(
        &mut self,
        segments: &[Segment],
        start: &'a Value,
        is_traced: bool,
    ) -> Result<Vec<Found<'a>>, OverBudget> {
        let mut current = vec![Found { value: start, trail: None, is_traced }];
        for segment in segments {
            let mut next = Vec::new();
            current.iter().try_for_each(|found| self.segment(segment, *found, &mut next))?;
            current = next;
        }
        Ok(current)
    }

    fn segment(&mut self, segment: &Segment, from: Found<'a>, next: &mut Vec<Found<'a>>) -> Result<(), OverBudget> {
        match segment {
            Segment::Selector(selector) => self.select(selector, from, next),
            Segment::Selectors(selectors) => {
                selectors.iter().try_for_each(|selector| self.select(selector, from, next))
            }
            Segment::Descendant(inner) => {
                self.segment(inner, from, next)?;
                for (via, child) in children(from.value) {
                    self.spend(1)?;
                    if child.is_array() || child.is_object() {
                        let child = self.child(from, via, child);
                        self.segment(segment, child, next)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn select(&mut self, selector: &Selector, from: Found<'a>, next: &mut Vec<Found<'a>>) -> Result<(), OverBudget> {
        self.spend(1)?;
        let items = from.value.as_array().map_or(&[][..], Vec::as_slice);
        let item = |index| position(index, items.len()).map(|index| (Via::Index(index), &items[index]));
        let mut keep = |search: &mut Self, (via, value)| {
            next.push(search.child(from, via, value));
            if next.len() > search.most { Err(OverBudget) } else { search.spend(1) }
        };
        match selector {
            Selector::Name(name) => {
                let member = from.value.as_object().and_then(|members| members.get_key_value(name));
                member.map_or(Ok(()), |(name, member)| keep(self, (Via::Name(name), member)))
            }
            Selector::Index(index) => item(*index).map_or(Ok(()), |item| keep(self, item)),
            Selector::Slice(start, end, step) => slice(*start, *end, step.unwrap_or(1), items.len() as i64)
                .filter_map(item)
                .try_for_each(|item| keep(self, item)),
            Selector::Wildcard => children(from.value).try_for_each(|child| keep(self, child)),
            Selector::Filter(filter) => children(from.value)
                .try_for_each(|child| if self.holds(filter, child.1)? { keep(self, child) } else { Ok(()) }),
        }
    }

    fn child(&mut self, parent: Found<'a>, via: Via<'a>, value: &'a Value) -> Found<'a> {
        let trail = parent.is_traced.then(|| {
            self.trail.push((parent.trail, via));
            self.trail.len() - 1
        });
        Found { value, trail, ..parent }
    }
}
