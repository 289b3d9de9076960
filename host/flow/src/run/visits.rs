//! A visit: entering a node, and leaving it by its edges.

use std::collections::HashSet;
use std::sync::Arc;

use pointsman_base::Setting;
use serde_json::{Value, json};

use super::ledger::{Code, Failure};
use super::state::{Spot, Visit};
use super::{Conclusion, Run, Status};
use crate::path::{Location, Locations};
use crate::routing::{self, Ending};

use crate::{Body, EventKind, Level, Node, NodeType, drafts};

const SAMPLED_LOCATIONS: usize = 10;

fn sample_of(mut locations: Locations) -> Vec<String> {
    let mut location = Location::default();
    std::iter::from_fn(|| locations.advance(&mut location).then(|| location.excerpt()))
        .take(SAMPLED_LOCATIONS)
        .collect()
}

impl Run {
    pub(super) fn enter(&mut self, spot: Spot) {
        let plan = Arc::clone(&self.plan);
        let node = plan.node(spot.node);
        let planned = &plan.nodes[spot.node];
        let limit = self.state.settings.node_limit;
        if self.state.counts.visits >= limit {
            let message = format!(
                "the run passed its limit of {limit} node visits ({}), on the way to `{}`",
                self.state.settings.caps.name_of(Setting::NodeLimit),
                node.uuid
            );
            return self.abort(Status::Failed, Conclusion::Failure, None, &Failure::node(Code::NodeLimit, message));
        }
        self.state.counts.visits += 1;
        let attempt = *self.state.attempts.entry(spot.node).and_modify(|attempts| *attempts += 1).or_insert(1);
        self.emit(
            EventKind::Enter,
            Level::Info,
            Some(spot.node),
            json!({"type": node.kind, "title": node.title, "attempt": attempt}),
        );

        let mut visit = Visit {
            spot,
            attempt,
            entered_at: self.now,
            pass: 0,
            location: Location::default(),
            later_locations: Locations::default(),
            earlier_failure: None,
            request: None,
            wait: None,
            tries: None,
            job: None,
        };
        if let Some(why) = drafts::defect(node) {
            return self.fail(visit, Vec::new(), &Failure::node(Code::BadNode, why.to_owned()));
        } else if let Some(jump) = planned.jump {
            self.jump(spot, jump);
            return self.exit(spot.node, visit.entered_at, None);
        } else if let Body::None = node.body() {
            return self.leave(&visit, &Ending::NoTags, None);
        } else if let Some(location) = planned.scope.location(&Location::default()) {
            return self.begin_pass(Visit { location, ..visit });
        }
        match self.searching(|run, budget| Ok(planned.scope.locations(&run.state.context.root, budget)?)) {
            Ok(locations) => visit.later_locations = locations,
            Err(fault) => return self.fault(visit, fault),
        }
        let count = visit.later_locations.len();
        let sample = sample_of(visit.later_locations.clone());
        let msg = format!("the scope has {count} location(s)");
        let detail =
            json!({"msg": msg, "category": "scope.fanout", "scope": node.scope, "count": count, "locations": sample});
        self.emit(EventKind::Log, Level::Info, Some(spot.node), detail);
        if visit.later_locations.advance(&mut visit.location) {
            self.begin_pass(visit);
        } else if node.kind == NodeType::Contract || self.is_peer_decider(spot) {
            self.leave(&visit, &Ending::Tags(Vec::new()), None);
        } else {
            self.leave(&visit, &Ending::NoTags, None);
        }
    }

    /// Whether the node is a service or a plugin whose outcome chooses among tagged edges.
    pub(super) fn is_peer_decider(&self, spot: Spot) -> bool {
        matches!(self.plan.node(spot.node).kind, NodeType::Extrinsic | NodeType::Plugin)
            && self.returning_through(spot).any(|spot| self.plan.node(spot.node).has_tagged_edges())
    }

    /// Ends a pass as failed. `tags` are those that a plugin named before it reported its own error.
    pub(super) fn fail(&mut self, mut visit: Visit, mut tags: Vec<String>, failure: &Failure) {
        // They may be those of a success that it expected.
        tags.retain(|_| self.state.settings.tolerates_failures);
        self.record(Some(visit.spot.node), Some(&visit.location), failure);
        if self.plan.nodes[visit.spot.node].continues_on_error && tags.is_empty() && !visit.later_locations.is_empty() {
            visit
                .earlier_failure
                .get_or_insert_with(|| format!("at `{}`: {}", visit.location.excerpt(), failure.message));
            return self.next_pass(visit);
        }
        self.leave_failed(&visit, tags, failure);
    }

    pub(super) fn leave_failed(&mut self, visit: &Visit, tags: Vec<String>, failure: &Failure) {
        // A void node or a GoTo fails only if it is broken, and may then have been meant as a gate.
        let node = self.plan.node(visit.spot.node);
        // Nor may a flow go on as if a wait had ended.
        let is_step = node.kind == NodeType::Code || node.calls_a_peer();
        let may_fail = self.returning_through(visit.spot).any(|spot| self.plan.nodes[spot.node].continues_on_error);
        let goes_on = is_step && (may_fail || self.state.settings.tolerates_failures);
        self.leave(visit, &Ending::Failed { tags, goes_on }, Some(failure));
    }

    pub(super) fn leave(&mut self, visit: &Visit, ending: &Ending, failure: Option<&Failure>) {
        self.route(visit.spot, ending, failure);
        self.exit(visit.spot.node, visit.entered_at, failure);
    }

    pub(super) fn exit(&mut self, node: usize, entered_at: u64, failure: Option<&Failure>) {
        let duration = self.now.saturating_sub(entered_at);
        let (level, detail) = match failure {
            None => (Level::Info, json!({"status": "ok", "durationMs": duration})),
            Some(failure) => {
                (Level::Error, json!({"status": "error", "durationMs": duration, "error": failure.message}))
            }
        };
        self.emit(EventKind::Exit, level, Some(node), detail);
    }

    /// Takes the edges that the routing table gives for this ending.
    pub(super) fn route(&mut self, ended: Spot, ending: &Ending, failure: Option<&Failure>) {
        let plan = Arc::clone(&self.plan);
        let finished = self.take_returns(ended);
        let from = finished.last().copied().unwrap_or(ended);
        let node = plan.node(from.node);
        let targets = &plan.nodes[from.node].targets;
        let mut is_taken = routing::select(node, ending);
        if let Some(failure) = failure.filter(|_| self.state.settings.stop_on_error) {
            is_taken.fill(false);
            let msg = "the node failed, so it takes no edge";
            let code = failure.code as u8;
            let detail = json!({"msg": msg, "category": "stop.on.error", "pruned": targets.len(), "code": code, "cause": failure.message});
            self.emit(EventKind::Log, Level::Warn, Some(ended.node), detail);
        }
        let has_failed = self.note_failure(ended, node, ending, is_taken.contains(&true));
        if *ending == Ending::Stop {
            self.state.frames[from.frame].parked.insert(from.node);
        }
        if !node.next.is_empty() {
            let those = |wanted: bool| -> Vec<Value> {
                let edges = node.next.iter().zip(targets).zip(&is_taken).filter(|(_, is_taken)| **is_taken == wanted);
                edges
                    .map(|((edge, target), _)| self.edge_detail(*target, edge.meta.get("edgeId"), &edge.tags))
                    .collect()
            };
            let mut detail = json!({"taken": those(true), "pruned": those(false)});
            match ending {
                Ending::Failed { tags, .. } if tags.is_empty() => {}
                Ending::Tags(tags) | Ending::Failed { tags, .. } => detail["reason"] = json!({"tags": tags}),
                Ending::NoTags | Ending::Stop => {}
            }
            self.emit(EventKind::Select, Level::Info, Some(ended.node), detail);
        }
        let taken = targets.iter().zip(is_taken).filter(|(_, is_taken)| *is_taken);
        let arrivals: Vec<_> = taken.map(|(node, _)| Spot { frame: from.frame, node: *node }).collect();
        let mut stirred = Vec::new();
        for spot in finished {
            let took: HashSet<_> = arrivals.iter().filter(|_| spot == from).map(|arrival| arrival.node).collect();
            stirred.extend(self.count_finish(spot, &took, *ending == Ending::Stop, has_failed));
        }
        self.arrive(&arrivals, &stirred);
    }

    /// Whether the node has failed, and the flow must not go on as if it had not. `routed` has its edges.
    fn note_failure(&mut self, ended: Spot, routed: &Node, ending: &Ending, takes_an_edge: bool) -> bool {
        let Ending::Failed { goes_on, .. } = ending else { return false };
        let settings = &self.state.settings;
        if settings.tolerates_failures || *goes_on && !routed.has_tagged_edges() && !settings.stop_on_error {
            return false;
        } else if !takes_an_edge {
            self.state.counts.unhandled.get_or_insert(ended.node);
        }
        true
    }

    pub(super) fn edge_detail(&self, target: usize, id: Option<&Value>, tags: &[String]) -> Value {
        let mut detail = self.reference(target);
        detail["edgeId"] = id.and_then(Value::as_str).unwrap_or_default().into();
        detail["tags"] = tags.into();
        detail
    }
}
