//! Follows a path's segments through a document, within a budget.

use std::collections::HashMap;

use jsonpath_rust::parser::model::{Segment, Selector};
use serde::Serialize;
use serde_json::Value;

use super::budget::{BYTES_PER_STEP, Budget, Halt};
use super::location::position;
use super::locations::{Locations, Writer};
use super::pattern::Pattern;

/// Each pass hashes and copies its location's keys several times.
const LOCATION_BYTES_PER_STEP: usize = 8;
const STORED_BYTES_PER_STEP: usize = 2;

pub(super) struct Search<'a, 'b> {
    pub(super) root: &'a Value,
    pub(super) patterns: HashMap<String, Option<Pattern>>,
    pub(super) budget: &'b mut Budget,
    /// Each entry is a key and the entry of its parent, so that matches share their ways down.
    trail: Vec<(Option<usize>, Via<'a>)>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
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

impl<'a, 'b> Search<'a, 'b> {
    pub(super) fn new(root: &'a Value, budget: &'b mut Budget) -> Self {
        Self { root, patterns: HashMap::new(), budget, trail: Vec::new() }
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Halt> {
        self.budget.spend(steps)
    }

    pub(super) fn locations(&mut self, found: &[Found]) -> Result<Locations, Halt> {
        let mut writer = Writer::default();
        let mut before = Vec::new();
        for found in found {
            let upward = std::iter::successors(found.trail, |entry| self.trail[*entry].0);
            let mut way: Vec<_> = upward.map(|entry| self.trail[entry].1).collect();
            way.reverse();
            let bytes = way.iter().map(|via| if let Via::Name(name) = via { name.len() + 1 } else { 1 }).sum::<usize>();
            self.spend(bytes / LOCATION_BYTES_PER_STEP)?;
            let kept = way.iter().zip(&before).take_while(|(now, before)| now == before).count();
            match (&before[kept..], &way[kept..]) {
                ([Via::Index(last)], [Via::Index(next)]) if last + 1 == *next => writer.add_next_item(),
                (_, added) => self.spend(writer.add(kept, added) / STORED_BYTES_PER_STEP)?,
            }
            before = way;
        }
        Ok(writer.finish())
    }

    pub(super) fn follow(
        &mut self,
        segments: &[Segment],
        start: &'a Value,
        is_traced: bool,
    ) -> Result<Vec<Found<'a>>, Halt> {
        let mut current = vec![Found { value: start, trail: None, is_traced }];
        for segment in segments {
            let mut next = Vec::new();
            current.iter().try_for_each(|found| self.segment(segment, *found, &mut next))?;
            current = next;
        }
        Ok(current)
    }

    fn segment(&mut self, segment: &Segment, from: Found<'a>, next: &mut Vec<Found<'a>>) -> Result<(), Halt> {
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
                        let (matches, trail) = (next.len(), self.trail.len());
                        let child = self.child(from, via, child);
                        self.segment(segment, child, next)?;
                        if next.len() == matches {
                            self.trail.truncate(trail);
                        }
                    }
                }
                Ok(())
            }
        }
    }

    fn select(&mut self, selector: &Selector, from: Found<'a>, next: &mut Vec<Found<'a>>) -> Result<(), Halt> {
        self.spend(1)?;
        let items = from.value.as_array().map_or(&[][..], Vec::as_slice);
        let item = |index| position(index, items.len()).map(|index| (Via::Index(index), &items[index]));
        let mut keep = |search: &mut Self, (via, value)| {
            next.push(search.child(from, via, value));
            if next.len() > search.budget.most_matches { Err(Halt::TooManyMatches) } else { search.spend(1) }
        };
        match selector {
            Selector::Name(name) => {
                self.spend(name.len() / BYTES_PER_STEP)?;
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
