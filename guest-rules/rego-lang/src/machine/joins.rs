//! A join that keeps going over one collection groups it once, and from then on goes over one group.

use std::collections::BTreeMap;

use super::Machine;
use super::instructions::{Register, build, read};
use super::program::{Address, Derivation, Join, Op};
use crate::value::{EMPTY_OBJECT, Member, Node, Value};

const FEWEST_MEMBERS: usize = 8;
/// Grouping costs about as much as this many scans.
const SCANS_BEFORE_GROUPING: u32 = 4;
/// The loop itself may never come to a builtin, so one that would cost more than this is not tried beforehand.
const DEAREST_BUILTIN: usize = 1_000;

/// Only the loop itself can tell what happens.
#[derive(Clone, Copy)]
struct CannotTell;

/// Each group is an object, so that its members keep their keys and their order.
type Groups = BTreeMap<Value, Value>;

/// The collection that a join went over last.
pub struct Scanned {
    collection: Value,
    scans: u32,
    groups: Option<Result<&'static Groups, CannotTell>>,
}

impl Machine<'_> {
    /// Narrows `collection`, but leaves at least the members that the join keeps.
    #[inline(never)]
    pub(super) fn narrow(&mut self, collection: Value, join: &Join, frame: &mut [Register], at: Address) -> Value {
        // A `with` may have put something else in a builtin's place.
        let has_builtins =
            || [&join.given, &join.wanted].iter().flat_map(|own| own.steps).any(|op| matches!(op, Op::Builtin { .. }));
        if collection.value_at(FEWEST_MEMBERS - 1).is_none() || !self.world.stand_ins.is_empty() && has_builtins() {
            return collection;
        }
        let unscanned = || Scanned { collection, scans: 0, groups: None };
        let scanned = self.joins.entry(at).or_insert_with(unscanned);
        if !std::ptr::eq(scanned.collection, collection) {
            *scanned = unscanned();
        }
        if scanned.scans < SCANS_BEFORE_GROUPING {
            scanned.scans += 1;
            return collection;
        }
        let known = scanned.groups;
        let groups = known.unwrap_or_else(|| self.group(collection, join, frame));
        self.joins.entry(at).and_modify(|scanned| scanned.groups = Some(groups));
        let narrowed =
            groups.and_then(|groups| Ok(self.derive(&join.wanted, frame)?.and_then(|wanted| groups.get(wanted))));
        narrowed.map_or(collection, |group| group.copied().unwrap_or(EMPTY_OBJECT))
    }

    fn group(&self, collection: Value, join: &Join, frame: &mut [Register]) -> Result<&'static Groups, CannotTell> {
        let mut groups: BTreeMap<Value, Vec<Member>> = BTreeMap::new();
        for (key, member) in collection.entries() {
            frame[join.member as usize].value = member;
            if let Some(own) = self.derive(&join.given, frame)? {
                groups.entry(own).or_default().push((key, member));
            }
        }
        let groups = groups.into_iter().map(|(own, members)| (own, Node::Object(members.leak()).keep()));
        Ok(Box::leak(Box::new(groups.collect())))
    }

    /// It writes only to slots of the loop, which has not begun. `None` is a value that is undefined.
    fn derive(&self, derivation: &Derivation, frame: &mut [Register]) -> Result<Option<Value>, CannotTell> {
        for step in derivation.steps {
            let (value, to) = match step {
                Op::Input { path, to } => (self.world.input.and_then(|input| input.at(path)), to),
                Op::Copy { from, to } => (Some(read(frame, from)), to),
                Op::Get { from, key, to } => (read(frame, from).get(read(frame, key)), to),
                Op::GetStored { from, key, to } => (read(frame, from).get_stored(read(frame, key)), to),
                Op::Build { collection, items, to, .. } => (Some(build(*collection, items, frame)), to),
                Op::Builtin { builtin, arguments, to, .. } => {
                    let values = Vec::from_iter(arguments.iter().map(|argument| read(frame, argument)));
                    (builtin.cost(&values) <= DEAREST_BUILTIN).then_some(()).ok_or(CannotTell)?;
                    let value = (builtin.run)(&values).map(Some).or_else(|fault| self.failed(builtin, fault, 0));
                    (value.map_err(|_| CannotTell)?, to)
                }
                _ => return Err(CannotTell),
            };
            let Some(value) = value else { return Ok(None) };
            frame[*to as usize].value = value;
        }
        Ok(Some(read(frame, &derivation.result)))
    }
}
