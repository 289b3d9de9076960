//! Where a run starts. A backend resumes one by naming the parked node's successors, by their ids alone, so a
//! resumed run must work out in which flow, and in which GoTo's copy of it, each of them is.

use std::collections::BTreeSet;

use pointsman_base::Error;
use serde_json::json;

use super::Run;
use super::state::Spot;
use crate::routing::Ending;
use crate::{EventKind, Level, NodeType, Plan, Problem, drafts};

impl Run {
    pub(super) fn start(&mut self) -> Result<(), Problem> {
        let resumed = self.resume();
        let names = self.state.settings.starts.clone();
        let starts = names.iter().map(|name| self.find_start(name)).collect::<Result<Vec<_>, _>>()?;
        self.unpark(&starts);
        self.entries = starts.iter().flat_map(|start| self.with_callers(*start)).map(|spot| spot.node).collect();

        let mut detail = self.reference(starts[0].node);
        if !self.state.settings.context_id.is_empty() {
            detail["ctxId"] = self.state.settings.context_id.as_str().into();
        }
        self.emit(EventKind::Start, Level::Info, None, detail);
        let warnings = std::mem::take(&mut self.state.settings.warnings).into_iter();
        for (level, detail) in warnings.map(|msg| (Level::Warn, json!({"msg": msg}))).chain(resumed) {
            self.emit(EventKind::Log, level, None, detail);
        }
        match starts[..] {
            [lone] if self.is_skipped(lone) => self.route(lone, &Ending::NoTags, None),
            _ => self.arrive(&starts, &[]),
        }
        Ok(())
    }

    fn is_skipped(&self, lone: Spot) -> bool {
        let node = self.plan.node(lone.node);
        let settings = &self.state.settings;
        let skips_any = settings.skip_lone_start && settings.resume.is_none();
        let can_be_skipped = match drafts::defect(node) {
            // Its edges may be what is broken, and the run must not just complete.
            Some(_) => skips_any && !node.has_tagged_edges() && !node.next.is_empty(),
            None => node.kind == NodeType::Void || skips_any && !node.has_tagged_edges(),
        };
        can_be_skipped && node.depends.is_empty()
    }

    fn with_callers(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        std::iter::successors(Some(spot), |spot| self.state.frames[spot.frame].caller)
    }

    /// What parked before a start has now been answered, and counts for a join that the run starts at.
    fn unpark(&mut self, starts: &[Spot]) {
        for start in starts {
            let frame = &mut self.state.frames[start.frame];
            frame.parked.retain(|parked| !self.plan.nodes[*parked].targets.contains(&start.node));
            if let Some(join) = frame.joins.get_mut(&start.node) {
                join.arrived.append(&mut join.parked);
            }
        }
    }

    fn find_start(&mut self, name: &str) -> Result<Spot, Problem> {
        let outer = self.plan.find(self.plan.id(), name).map(|node| Spot { frame: 0, node });
        let found = match (self.beside_parked(name, successors_of), outer) {
            (successors, _) if !successors.is_empty() => self.only_one(name, &successors),
            (_, Ok(outer)) => Ok(outer),
            (_, Err(why)) => match &self.beside_parked(name, in_flows_of)[..] {
                [] => self.enter_only_call(name).ok_or(why),
                spots => self.only_one(name, spots),
            },
        };
        found.map_err(|why| Problem::new("no-start", self.plan.id(), format!("the run cannot start: {why}")))
    }

    /// The nodes of that name in each copy in which nodes parked, among those that `near` gives for the parked ones.
    fn beside_parked(&self, name: &str, near: fn(&Plan, &BTreeSet<usize>) -> BTreeSet<usize>) -> Vec<Spot> {
        let copies = self.state.frames.iter().enumerate().filter(|(_, copy)| !copy.parked.is_empty());
        let spots = copies
            .flat_map(|(frame, copy)| near(&self.plan, &copy.parked).into_iter().map(move |node| Spot { frame, node }));
        spots.filter(|spot| self.plan.node(spot.node).uuid == name || self.path_to(*spot) == name).collect()
    }

    /// `>outer GoTo>inner GoTo>node`, which tells a node's copies apart.
    fn path_to(&self, spot: Spot) -> String {
        self.with_callers(spot).fold(String::new(), |path, spot| format!(">{}{path}", self.plan.node(spot.node).uuid))
    }

    fn only_one(&self, name: &str, spots: &[Spot]) -> Result<Spot, Error> {
        if let [only] = spots {
            return Ok(*only);
        }
        let paths: Vec<_> = spots.iter().map(|spot| self.path_to(*spot)).collect();
        Err(Error::input(format!("it parked before `{name}` in several places; start at `{}`", paths.join("` or `"))))
    }

    /// Enters the one chain of GoTos that leads to a node. This is for a `_sched` that does not say where the run
    /// parked.
    fn enter_only_call(&mut self, name: &str) -> Option<Spot> {
        self.state.settings.resume.as_ref()?;
        if self.state.frames.iter().any(|frame| !frame.parked.is_empty()) {
            return None;
        }
        let plan = std::sync::Arc::clone(&self.plan);
        let node = only((0..plan.nodes.len()).filter(|node| plan.node(*node).uuid == name))?;
        let mut calls = Vec::new();
        let mut inner = node;
        while plan.nodes[inner].flow != 0 && calls.len() < plan.flows().len() {
            let (goto, jump) =
                only(plan.gotos().filter(|(_, jump)| plan.nodes[jump.from].flow == plan.nodes[inner].flow))?;
            // What lies beyond its end is no part of the call.
            if jump.end.is_some_and(|end| !plan.reached_from(vec![inner])[end]) {
                return None;
            }
            calls.push((goto, jump));
            inner = goto;
        }
        (plan.nodes[inner].flow == 0).then_some(())?;
        let frame = calls.into_iter().rev().fold(0, |frame, (node, jump)| self.open_call(Spot { frame, node }, jump));
        Some(Spot { frame, node })
    }
}

fn successors_of(plan: &Plan, nodes: &BTreeSet<usize>) -> BTreeSet<usize> {
    nodes.iter().flat_map(|node| &plan.nodes[*node].targets).copied().collect()
}

fn in_flows_of(plan: &Plan, nodes: &BTreeSet<usize>) -> BTreeSet<usize> {
    let flows: BTreeSet<_> = nodes.iter().map(|node| plan.nodes[*node].flow).collect();
    (0..plan.nodes.len()).filter(|node| flows.contains(&plan.nodes[*node].flow)).collect()
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
