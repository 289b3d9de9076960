//! What differs between a run and its replay.

use std::collections::{BTreeSet, HashMap};

use pointsman_base::json;
use pointsman_flow::run::Status;
use pointsman_flow::{Change, JsonPath};
use serde_json::Value;

use super::playback::Replayed;
use crate::record::format::Kept;
use crate::record::{Decision, Record};

/// One cause of a changed route.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rerouted {
    /// A node took other edges, or failed only once. `None` is a visit that was not made.
    Node(Option<Decision>, Option<Decision>),
    /// The run ended another way: the old status, then the new.
    Ending(String, String),
}

/// A replay against its record.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The causes of a changed route. There are none if the route is the same.
    pub rerouted: BTreeSet<Rerouted>,
    /// The first place at which the last contexts differ, if the route is the same.
    pub context: Option<Change>,
    /// The old and the new, if that is all that differs.
    pub fuel: Option<(u64, u64)>,
}

impl Comparison {
    /// Whether nothing differs, as far as the replay got.
    pub fn is_same(&self) -> bool {
        self.rerouted.is_empty() && self.context.is_none() && self.fuel.is_none()
    }
}

impl Rerouted {
    /// The node that caused the change. It is empty if no node did.
    pub fn node(&self) -> &str {
        match self {
            Self::Node(Some(decision), _) | Self::Node(_, Some(decision)) => &decision.node,
            _ => "",
        }
    }
}

impl std::fmt::Display for Rerouted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let is_about_tags = matches!(self, Self::Node(Some(old), Some(new)) if old.to.is_empty() && new.to.is_empty());
        let side = |decision: &Option<Decision>| {
            let Some(Decision { tags, to, failed, .. }) = decision else { return "not visited".to_owned() };
            let tags = tags.as_ref().map(|tags| format!("[{}] ", tags.join(", "))).unwrap_or_default();
            if is_about_tags && (*failed || !tags.is_empty()) {
                return if *failed { "failed" } else { tags.trim_end() }.to_owned();
            }
            let to = if to.is_empty() { "no node".to_owned() } else { to.join(", ") };
            format!("{}{tags}to {to}", if *failed { "failed, " } else { "" })
        };
        match self {
            Self::Node(old, new) => write!(formatter, "`{}`: was {}; now {}", self.node(), side(old), side(new)),
            Self::Ending(old, new) => write!(formatter, "the run: was {old}; now {new}"),
        }
    }
}

/// A visit is known by its node, and how many visits of that node ended before it.
fn numbered(route: &[Decision]) -> Vec<((&str, usize), &Decision)> {
    let mut seen = HashMap::new();
    let numbered = route.iter().map(|decision| {
        let node = decision.node.as_str();
        ((node, *seen.entry(node).and_modify(|times| *times += 1).or_default()), decision)
    });
    numbered.collect()
}

impl Record {
    pub(super) fn compare(&self, replayed: &Replayed, compares_fuel: bool) -> Comparison {
        let old = &self.course;
        let new = &replayed.course;
        let old_visits = numbered(&old.route);
        let new_visits = numbered(&new.route);
        let old_by_key: HashMap<_, _> = old_visits.iter().copied().collect();
        let new_by_key: HashMap<_, _> = new_visits.iter().copied().collect();
        let mut comparison = Comparison::default();
        if self.is_call() && replayed.unanswered.is_some() {
            return comparison;
        }
        // A call has no edges, so its tags are its route.
        let tags = |decision: &Decision| BTreeSet::from_iter(decision.tags.clone().unwrap_or_default());
        let differ = |old: &Decision, new: &Decision| {
            (&old.to, old.failed) != (&new.to, new.failed) || self.is_call() && tags(old) != tags(new)
        };
        let compares_fuel = compares_fuel && self.call.as_ref().is_none_or(|call| call.kept == Kept::Text);
        for (key, new) in &new_visits {
            if let Some(old) = old_by_key.get(key).filter(|old| differ(old, new)) {
                comparison.rerouted.insert(Rerouted::Node(Some((*old).clone()), Some((*new).clone())));
            }
        }
        if !comparison.rerouted.is_empty() || replayed.unanswered.is_some() || self.is_under_way() {
            return comparison;
        }

        // Only where no decision explains them are other visits a cause of their own.
        let gained = new_visits.iter().find(|(key, _)| !old_by_key.contains_key(key));
        let lost = old_visits.iter().find(|(key, _)| !new_by_key.contains_key(key));
        let status = |status: Option<Status>| status.map(|status| status.to_string()).unwrap_or_default();
        let cause = match (gained, lost) {
            (Some((_, gained)), _) => Some(Rerouted::Node(None, Some((*gained).clone()))),
            (_, Some((_, lost))) => Some(Rerouted::Node(Some((*lost).clone()), None)),
            _ => (old.status != new.status).then(|| Rerouted::Ending(status(old.status), status(new.status))),
        };
        comparison.rerouted.extend(cause);
        if comparison.rerouted.is_empty() {
            comparison.context = self.first_difference(&new.changes);
            let counts = compares_fuel && comparison.context.is_none() && old.fuel != new.fuel;
            comparison.fuel = counts.then_some((old.fuel, new.fuel));
        }
        comparison
    }

    fn first_difference(&self, new: &[Change]) -> Option<Change> {
        let by_path = |changes: &'_ [Change]| -> HashMap<String, usize> {
            changes.iter().enumerate().map(|(index, change)| (change.path.clone(), index)).collect()
        };
        let sides = [&self.course.changes[..], new].map(|changes| (changes, by_path(changes)));
        let last_value = |(changes, by_path): &(&[Change], HashMap<String, usize>), path: &str| -> Option<Value> {
            match by_path.get(path) {
                Some(index) => changes[*index].new.clone(),
                None => JsonPath::parse(path).ok()?.find(&self.context).cloned(),
            }
        };
        self.course.changes.iter().chain(new).find_map(|Change { path, .. }| {
            match sides.each_ref().map(|side| last_value(side, path)) {
                [Some(old), Some(new)] if json::same(&old, &new) => None,
                [Some(old), Some(new)] => {
                    let inner = Change::between(&old, &new).into_iter().next()?;
                    Some(Change { path: inner.path.replacen('$', path, 1), ..inner })
                }
                [None, None] => None,
                [old, new] => Some(Change { path: path.clone(), old, new }),
            }
        })
    }
}
