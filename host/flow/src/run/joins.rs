//! Nodes with `depends`.

use std::collections::HashSet;

use serde_json::json;

use super::Run;
use super::state::{Join, Spot};
use crate::{EventKind, Level};

impl Run {
    /// Notes that a node finished, having taken its edges to `took`. Returns the joins that it counts for.
    pub(super) fn count_finish(&mut self, spot: Spot, took: &HashSet<usize>, stopped: bool, failed: bool) -> Vec<Spot> {
        let frame = &mut self.state.frames[spot.frame];
        *frame.finished.entry(spot.node).or_default() += 1;
        let mut stirred = Vec::new();
        for (node, has_edge) in &self.plan.nodes[spot.node].dependents {
            let join = frame.joins.entry(*node).or_default();
            join.parked.remove(&spot.node);
            // Neither a gate that said no nor a step that failed is bypassed when its sibling arrives.
            if !has_edge && !failed || took.contains(node) {
                join.arrived.insert(spot.node);
                stirred.push(Spot { node: *node, ..spot });
            } else if stopped {
                join.parked.insert(spot.node);
            }
        }
        stirred
    }

    /// Queues each target in order. Arrivals at one join collapse; `stirred` joins may now be complete.
    pub(super) fn arrive(&mut self, targets: &[Spot], stirred: &[Spot]) {
        let mut reached = HashSet::new();
        for target in targets {
            if self.plan.nodes[target.node].depends.is_empty() {
                self.state.queue.push_back(*target);
            } else if reached.insert(target.node) {
                let now = self.now;
                let is_first = self.join(*target).waiting_since.is_none();
                self.join(*target).waiting_since.get_or_insert(now);
                if !self.try_release(*target) && is_first {
                    self.log_waiting(*target, false);
                }
            }
        }
        stirred.iter().for_each(|join| _ = self.try_release(*join));
    }

    /// Ends the joins that still wait. When nothing is running, what they wait for will never come.
    pub(super) fn give_up_joins(&mut self) {
        let joins = self.state.frames.iter().enumerate().flat_map(|(frame, copy)| {
            copy.joins
                .iter()
                .filter(|(_, join)| join.waiting_since.is_some())
                .map(move |(node, _)| Spot { frame, node: *node })
        });
        joins.collect::<Vec<_>>().into_iter().for_each(|join| self.log_waiting(join, true));
    }

    pub(super) fn join(&mut self, spot: Spot) -> &mut Join {
        self.state.frames[spot.frame].joins.entry(spot.node).or_default()
    }

    fn try_release(&mut self, spot: Spot) -> bool {
        let dependencies = self.plan.nodes[spot.node].depends.len();
        let join = self.join(spot);
        let Some(since) = join.waiting_since.filter(|_| join.arrived.len() == dependencies) else { return false };
        *join = Join { releases: join.releases + 1, ..Join::default() };
        let depends = &self.plan.node(spot.node).depends;
        let waited = self.now.saturating_sub(since);
        let detail = json!({"msg": "all that the join waits for has finished", "category": "dep.ready", "depends": depends, "waitedMs": waited});
        self.emit(EventKind::Log, Level::Info, Some(spot.node), detail);
        self.state.queue.push_back(spot);
        true
    }

    fn log_waiting(&mut self, spot: Spot, gives_up: bool) {
        let Some(join) = self.state.frames[spot.frame].joins.get(&spot.node) else { return };
        let pending = self.plan.nodes[spot.node].depends.iter().filter(|node| !join.arrived.contains(node));
        let pending: Vec<_> = pending.map(|node| self.plan.node(*node).uuid.as_str()).collect();
        let msg = if gives_up { "the join never ran: it still waits for" } else { "the join waits for" };
        let msg = format!("{msg} `{}`", pending.join("`, `"));
        let depends = &self.plan.node(spot.node).depends;
        let mut detail = json!({"msg": msg, "category": "dep.wait", "depends": depends, "pending": pending});
        if gives_up {
            detail["waitedMs"] = self.now.saturating_sub(join.waiting_since.unwrap_or(self.now)).into();
        }
        self.emit(EventKind::Log, if gives_up { Level::Warn } else { Level::Info }, Some(spot.node), detail);
    }
}
