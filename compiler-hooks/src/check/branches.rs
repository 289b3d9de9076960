//! Branches that run at once, or never both.
//!
//! Two places are judged by the node where the ways to them part, and by the two edges that they take
//! there. Where a place can be reached over more than one of that node's edges, nothing is said.

use std::collections::{BTreeMap, HashMap, HashSet};

use pointsman_flow::{EXCEPTION, Edge, JsonPath, NodeType};

use super::dominators::Dominators;
use super::tags::TagSets;
use super::{Report, Severity};
use crate::graph::Graph;

/// Each edge of a node is held against this many of its next siblings, so that wide forks stay cheap.
const SIBLINGS_COMPARED: usize = 32;
/// Whether a loop can lead back to a decider is a search of its own, so only this many are made.
const LOOP_SEARCHES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Together,
    Exclusive,
    Unknown,
}

/// The graph with each edge as a vertex too, numbered after the nodes, and one root before the starts.
struct Branches<'a> {
    graph: &'a Graph<'a>,
    tag_sets: &'a TagSets,
    /// Source, edge and target.
    edges: Vec<(usize, &'a Edge, usize)>,
    successors: Vec<Vec<usize>>,
    /// The vertex from which several start nodes are entered.
    fork_of_starts: usize,
    tree: Dominators,
}

/// Two places, and the node where their branches part, if they do not start apart.
struct Pair {
    places: [usize; 2],
    fork: Option<usize>,
}

fn is_only_exception(edge: &Edge) -> bool {
    !edge.tags.is_empty() && edge.tags.iter().all(|tag| tag == EXCEPTION)
}

pub(super) fn check(report: &mut Report, tag_sets: &TagSets, starts: &[usize]) {
    let branches = Branches::new(report.graph, tag_sets, starts);
    let mut inbound = vec![Vec::new(); report.graph.nodes.len()];
    branches.edges.iter().enumerate().for_each(|(index, (.., target))| inbound[*target].push(index));
    let mut loop_searches = LOOP_SEARCHES;
    for (node, inbound) in inbound.iter().enumerate() {
        if report.graph.node(node).depends.is_empty() {
            branches.check_meeting(report, node, inbound);
        } else {
            branches.check_join(report, node, inbound, &mut loop_searches);
        }
    }
    branches.check_writes(report);
}

impl<'a> Branches<'a> {
    fn new(graph: &'a Graph<'a>, tag_sets: &'a TagSets, starts: &[usize]) -> Self {
        let nodes = 0..graph.nodes.len();
        let edges: Vec<_> =
            nodes.clone().flat_map(|from| graph.edges(from).map(move |(_, edge, to)| (from, edge, to))).collect();
        let mut successors = vec![Vec::new(); nodes.len()];
        for (from, _, to) in &edges {
            let vertex = successors.len();
            successors[*from].push(vertex);
            successors.push(vec![*to]);
        }
        // A join comes after what it waits for, with an edge or without.
        let drawn: HashSet<_> = edges.iter().map(|(from, _, to)| (*from, *to)).collect();
        for join in nodes.clone() {
            graph
                .dependencies(join)
                .filter(|from| !drawn.contains(&(*from, join)))
                .for_each(|from| successors[from].push(join));
        }
        let fork_of_starts = successors.len();
        successors.push(starts.to_vec());
        successors.push([fork_of_starts].into_iter().chain(nodes.filter_map(|goto| graph.call(goto)[0])).collect());
        let tree = Dominators::new(&successors, fork_of_starts + 1);
        Self { graph, tag_sets, edges, successors, fork_of_starts, tree }
    }

    fn edge(&self, vertex: usize) -> Option<&(usize, &'a Edge, usize)> {
        self.edges.get(vertex.checked_sub(self.graph.nodes.len())?)
    }

    /// The id of a node, or of an edge's source.
    fn name(&self, vertex: usize) -> &str {
        &self.graph.node(self.edge(vertex).map_or(vertex, |(source, ..)| *source)).uuid
    }

    fn relation(&self, fork: usize, ways: [usize; 2]) -> Relation {
        if fork == self.fork_of_starts {
            return if ways.iter().all(|way| self.successors[fork].contains(way)) {
                Relation::Together
            } else {
                Relation::Unknown
            };
        }
        let [Some((_, left, _)), Some((_, right, _))] = ways.map(|way| self.edge(way)) else {
            return Relation::Unknown;
        };
        let decider = self.graph.decider(fork);
        if left.tags.is_empty() && right.tags.is_empty() || left.tags.iter().any(|tag| right.tags.contains(tag)) {
            return Relation::Together;
        }
        let kind = self.graph.node(decider).kind;
        if matches!(kind, NodeType::Void | NodeType::Code)
            || kind != NodeType::Contract && !self.graph.node(fork).has_tagged_edges()
        {
            return if is_only_exception(left) || is_only_exception(right) {
                Relation::Exclusive
            } else {
                Relation::Together
            };
        }
        let is_else = left.tags.is_empty() || right.tags.is_empty();
        let Some(tag_sets) = &self.tag_sets[decider] else {
            // A service that names no tags fires its else with all the rest; a contract always names some.
            return if is_else && kind == NodeType::Contract { Relation::Exclusive } else { Relation::Unknown };
        };
        let takes_both =
            |tags: &[String]| [left, right].iter().all(|edge| edge.tags.iter().any(|tag| tags.contains(tag)));
        match tag_sets.iter().filter(|outcome| takes_both(&outcome.tags)).map(|outcome| outcome.come_together).max() {
            Some(true) => Relation::Together,
            Some(false) => Relation::Unknown,
            None => Relation::Exclusive,
        }
    }

    /// Two of these places whose branches are related so. In the tree's order, neighbours show every parting.
    fn find(&self, wanted: Relation, mut places: Vec<usize>) -> Option<Pair> {
        places.retain(|place| self.tree.preorder(*place).is_some());
        places.sort_unstable_by_key(|place| self.tree.preorder(*place));
        let mut forks: BTreeMap<usize, BTreeMap<usize, usize>> = BTreeMap::new();
        for pair in places.windows(2) {
            if let (fork, Some(ways)) = self.tree.parting(pair[0], pair[1]) {
                forks.entry(fork).or_default().extend(ways.into_iter().zip(pair.iter().copied()));
            }
        }
        forks.into_iter().find_map(|(fork, ways)| {
            let ways: Vec<_> = ways.into_iter().collect();
            let siblings =
                |first: usize| ways[first + 1..].iter().take(SIBLINGS_COMPARED).map(move |second| (first, *second));
            let is_wanted =
                |(first, second): &(usize, (usize, usize))| self.relation(fork, [ways[*first].0, second.0]) == wanted;
            let (first, second) = (0..ways.len()).flat_map(siblings).find(is_wanted)?;
            Some(Pair { places: [ways[first].1, second.1], fork: (fork != self.fork_of_starts).then_some(fork) })
        })
    }

    fn parting_at(&self, pair: &Pair) -> String {
        pair.fork.map_or_else(|| "start apart".to_owned(), |fork| format!("part at `{}`", self.name(fork)))
    }

    fn check_meeting(&self, report: &mut Report, node: usize, inbound: &[usize]) {
        // Parallel branches may well share one handler for their failures, and a loop comes back in turn.
        let arrivals = inbound
            .iter()
            .filter(|index| !is_only_exception(self.edges[**index].1))
            .map(|index| self.graph.nodes.len() + index);
        let arrivals = arrivals.filter(|arrival| self.tree.parting(node, *arrival).0 != node);
        if let Some(pair) = self.find(Relation::Together, arrivals.collect()) {
            let [left, right] = pair.places.map(|place| self.name(place));
            let parting = self.parting_at(&pair);
            let message = format!(
                "parallel branches that {parting} meet here, from `{left}` and `{right}`, so it runs twice; `depends` would join them"
            );
            report.add(Severity::Warning, "runs-twice", node, message);
        }
    }

    fn check_join(&self, report: &mut Report, join: usize, inbound: &[usize], loop_searches: &mut usize) {
        // A dependency with one edge here counts only when it takes that edge.
        let mut places: HashMap<_, _> =
            self.graph.dependencies(join).map(|dependency| (dependency, Vec::new())).collect();
        for index in inbound {
            places.entry(self.edges[*index].0).and_modify(|edges| edges.push(self.graph.nodes.len() + index));
        }
        let places =
            places.into_iter().map(|(dependency, edges)| if let [only] = edges[..] { only } else { dependency });
        let Some(pair) = self.find(Relation::Exclusive, places.collect()).filter(|_| *loop_searches > 0) else {
            return;
        };
        *loop_searches -= 1;
        if pair.fork.is_some_and(|fork| !self.comes_round(fork, join)) {
            let [left, right] = pair.places.map(|place| self.name(place));
            let parting = self.parting_at(&pair);
            let message =
                format!("it waits for `{left}` and `{right}`, on branches that {parting} and exclude each other");
            report.add(Severity::Error, "join-cannot-complete", join, message);
        }
    }

    /// Whether a decider can run again before the join has, and so take its other branch too.
    fn comes_round(&self, fork: usize, join: usize) -> bool {
        let mut pending = self.successors[fork].clone();
        let mut seen = HashSet::from([join]);
        while let Some(vertex) = pending.pop().filter(|_| !seen.contains(&fork)) {
            pending.extend(self.successors[vertex].iter().filter(|_| !seen.contains(&vertex)));
            seen.insert(vertex);
        }
        seen.contains(&fork)
    }

    fn check_writes(&self, report: &mut Report) {
        let mut writers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (number, (_, node)) in self.graph.nodes.iter().enumerate() {
            if !node.key.is_empty()
                && !matches!(node.kind, NodeType::Void | NodeType::Goto)
                && let Ok(scope) = JsonPath::parse(&node.scope)
            {
                writers
                    .entry((scope.normalized().unwrap_or_else(|| scope.to_string()), &node.key))
                    .or_default()
                    .push(number);
            }
        }
        for ((scope, key), writers) in writers {
            if let Some(pair) = self.find(Relation::Together, writers) {
                let other = self.name(pair.places[0]);
                let parting = self.parting_at(&pair);
                let message = format!(
                    "it and `{other}`, on parallel branches that {parting}, both write `{key}` in `{scope}`; the later one wins"
                );
                report.add(Severity::Warning, "parallel-write", pair.places[1], message);
            }
        }
    }
}
