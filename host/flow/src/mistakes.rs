//! What a flow is refused for as it is written, pushed or loaded from a file, although it could run.
//!
//! A flow that is already stored is not asked, so these checks can grow without taking it out of service.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};

use pointsman_base::misspelt_member;
use serde_json::Value;

use crate::drafts::Drafts;
use crate::spans::read_duration;
use crate::wait::TIMEOUT;
use crate::{EXCEPTION, Edge, Flow, Node, Problem, Retry, has_placeholder, spelling};

/// This bounds the search for waits that share a signal, which can go over the whole flow for each pair of them.
const MOST_STEPS: usize = 2_000_000;

/// The mistakes in one flow, leaving out those in its unfinished nodes.
pub fn mistakes(flow: &Flow) -> Vec<Problem> {
    let of_info = misspelt_member(&flow.info, &spelling::OF_INFO);
    let mut problems =
        Vec::from_iter(of_info.map(|why| Problem::new("bad-flow", &flow.uuid, format!("in `info`, {why}"))));
    let drafts = Drafts::of(flow);
    let of_nodes = flow.nodes.iter().filter_map(|node| Some((node, mistake_in(node)?)));
    for (node, (code, why)) in of_nodes.chain(shared_signals(flow)).filter(|(node, _)| !drafts.contains(&node.uuid)) {
        problems.push(Problem::new(code, &flow.uuid, why).at(&node.uuid, &node.title));
    }
    problems
}

fn mistake_in(node: &Node) -> Option<(&'static str, String)> {
    let retry = node.meta.get("retry").filter(|_| matches!(Retry::of(node), Ok(Some(_))));
    let spans = [
        ("op.for", node.wait().and_then(|wait| wait.span)),
        ("meta.retry.delay", retry.and_then(|retry| retry.get("delay"))),
        ("meta.retry.max_delay", retry.and_then(|retry| retry.get("max_delay"))),
    ];
    let ambiguous = spans.into_iter().find_map(|(place, span)| {
        let why = read_duration(span.filter(|span| crate::spans::is_ambiguous(span))?).err()?;
        Some(("bad-duration", format!("in `{place}`, {why}")))
    });
    ambiguous.or_else(|| Some(("bad-node", format!("in `meta`, {}", misspelt_member(&node.meta, &spelling::OF_META)?))))
}

fn signal_of(node: &Node) -> Option<&str> {
    node.wait()?.signal.and_then(Value::as_str).filter(|name| !has_placeholder(name))
}

/// Whether a wait takes this edge because it was answered.
fn is_for_an_answer(edge: &Edge) -> bool {
    edge.tags.is_empty() || edge.tags.iter().any(|tag| tag != TIMEOUT && tag != EXCEPTION)
}

/// A second wait for the signal that has just ended a first would take the first person's word for the second's.
/// Waits that follow each other by a deadline are one decision, which is asked for again.
fn shared_signals(flow: &Flow) -> Vec<(&Node, (&'static str, String))> {
    let mut by_signal: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in &flow.nodes {
        signal_of(node).into_iter().for_each(|name| by_signal.entry(name).or_default().push(node));
    }
    by_signal.retain(|_, waits| waits.len() > 1);
    if by_signal.is_empty() {
        return Vec::new();
    }
    let nodes = flow.nodes.iter().map(|node| (node.uuid.as_str(), (node, signal_of(node)))).collect();
    let ways = Ways { flow, nodes, steps_left: Cell::new(MOST_STEPS) };
    let of_signal = |(name, waits): (&str, Vec<_>)| {
        waits.into_iter().find_map(|first: &Node| {
            let is_asked_again =
                |next: &Node| ways.waits_after(next, false).iter().any(|again| again.uuid == first.uuid);
            let mut after_answer = ways.waits_after(first, true).into_iter();
            let second = after_answer.find(|next| next.uuid != first.uuid && !is_asked_again(next));
            if ways.steps_left.get() == 0 {
                let why = format!(
                    "so many waits share signals that it takes over {MOST_STEPS} steps to tell whether one person could \
                     answer for two; give each wait a `signal` of its own"
                );
                return Some((first, ("shared-signal", why)));
            }
            let why = format!(
                "it waits for the signal `{name}`, as `{}` does before it, so one person could answer for both; \
                 give each wait a `signal` of its own",
                first.uuid
            );
            Some((second?, ("shared-signal", why)))
        })
    };
    by_signal.into_iter().filter_map(of_signal).collect()
}

struct Ways<'a> {
    flow: &'a Flow,
    /// Each node by its id, with the signal that it waits for.
    nodes: HashMap<&'a str, (&'a Node, Option<&'a str>)>,
    steps_left: Cell<usize>,
}

impl<'a> Ways<'a> {
    /// The waits for the same signal that come next once this one is answered, or else all that follow by deadlines.
    fn waits_after(&self, wait: &Node, is_answered: bool) -> Vec<&'a Node> {
        let signal = signal_of(wait);
        let mut pending: Vec<_> = self.edges_of(wait).filter(|edge| is_for_an_answer(edge) == is_answered).collect();
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while let Some(edge) = pending.pop() {
            let is_here = edge.is_active() && (edge.flow_id.is_empty() || edge.flow_id == self.flow.uuid);
            let next = self.nodes.get(edge.node_id.as_str());
            let Some((node, own)) = next.filter(|(node, _)| is_here && seen.insert(&node.uuid)) else { continue };
            let is_same_signal = *own == signal;
            found.extend(is_same_signal.then_some(*node));
            pending
                .extend(self.edges_of(node).filter(|edge| !is_same_signal || !is_answered && !is_for_an_answer(edge)));
        }
        found
    }

    /// Gives a node's edges and counts them as steps. Once the steps are used up, it gives none.
    fn edges_of<'n>(&self, node: &'n Node) -> impl Iterator<Item = &'n Edge> + use<'n> {
        if self.steps_left.get() > 0 {
            let steps: usize = node.next.iter().map(|edge| 1 + edge.tags.len()).sum();
            self.steps_left.set(self.steps_left.get().saturating_sub(1 + steps));
        }
        node.next.iter().take(self.steps_left.get())
    }
}
