//! A join that keeps going over one collection groups it once, and from then on goes over one group.

use std::collections::BTreeMap;

use super::Machine;
use super::instructions::Register;
use super::program::{Address, Join};
use crate::value::{EMPTY_OBJECT, Member, Node, Value};

const FEWEST_MEMBERS: usize = 8;
/// Grouping costs about as much as this many scans.
const SCANS_BEFORE_GROUPING: u32 = 4;

/// The collection that a join went over last.
pub struct Scanned {
    collection: Value,
    scans: u32,
    /// Each group is an object, so that its members keep their keys and their order.
    groups: Option<BTreeMap<Value, Value>>,
}

impl Machine<'_> {
    /// Narrows `collection`, but leaves at least the members that the join keeps.
    #[inline(never)]
    pub(super) fn narrow(&mut self, collection: Value, join: &Join, frame: &[Register], at: Address) -> Value {
        if collection.value_at(FEWEST_MEMBERS - 1).is_none() {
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
        let groups = scanned.groups.get_or_insert_with(|| group(collection, join));
        let wanted = frame[join.outer as usize].value.at(join.outer_path);
        wanted.and_then(|wanted| groups.get(wanted).copied()).unwrap_or(EMPTY_OBJECT)
    }
}

fn group(collection: Value, join: &Join) -> BTreeMap<Value, Value> {
    let mut groups: BTreeMap<Value, Vec<Member>> = BTreeMap::new();
    for (key, member) in collection.entries() {
        if let Some(own) = member.at(join.member_path) {
            groups.entry(own).or_default().push((key, member));
        }
    }
    groups.into_iter().map(|(own, members)| (own, Node::Object(members.leak()).keep())).collect()
}
