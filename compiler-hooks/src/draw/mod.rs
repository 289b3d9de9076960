//! Pictures of a flow, or of one run of it.

mod svg;
mod text;

use std::collections::HashMap;

use pointsman_flow::spans::duration_text;
use pointsman_flow::{Body, Event, EventKind, Flow, Node, NodeType, Retry};
use serde_json::Value;

use crate::Error;
use crate::graph::Graph;

/// Boxes and arrows, ready to be written as Mermaid, DOT or SVG.
#[derive(Debug, Clone)]
pub struct Drawing {
    shapes: Vec<Shape>,
    arrows: Vec<Arrow>,
}

#[derive(Debug, Clone)]
struct Shape {
    title: String,
    caption: String,
    is_rounded: bool,
    look: Look,
}

#[derive(Debug, Clone)]
struct Arrow {
    from: usize,
    to: usize,
    label: String,
    /// A call, a wait without an edge, or an edge that is switched off.
    is_dashed: bool,
    look: Look,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Look {
    Plain,
    Lit,
    Grey,
    Failed,
}

impl Look {
    /// Line, fill and text.
    fn colours(self) -> [&'static str; 3] {
        match self {
            Self::Plain => ["#475569", "#f8fafc", "#0f172a"],
            Self::Lit => ["#15803d", "#dcfce7", "#14532d"],
            Self::Grey => ["#b6bcc6", "#ffffff", "#7b8390"],
            Self::Failed => ["#dc2626", "#fee2e2", "#991b1b"],
        }
    }

    fn line_width(self) -> u8 {
        if matches!(self, Self::Lit | Self::Failed) { 3 } else { 1 }
    }
}

/// What a run's events say, by node number.
#[derive(Default)]
struct Course {
    nodes: HashMap<usize, Look>,
    /// How often each edge was taken, by the node that routed, the target and the edge's tags.
    taken: HashMap<(usize, Option<usize>, String), usize>,
    /// Milliseconds, over all its waits that ended.
    waited: HashMap<usize, u64>,
    retries: HashMap<usize, u64>,
    /// How many of its waits have not ended.
    waiting: HashMap<usize, i64>,
}

impl Course {
    fn read(graph: &Graph, events: &[Event]) -> Result<Self, Error> {
        let mut course = Self::default();
        for event in events {
            if event.pid != events[0].pid {
                return Err(Error::input(format!(
                    "the events are of several runs, `{}` and `{}` among them",
                    events[0].pid, event.pid
                )));
            }
            let Some(node) = graph.find(0, &event.flow, &event.node) else { continue };
            let look = course.nodes.entry(node).or_insert(Look::Grey);
            match event.kind {
                EventKind::Exit if event.detail["status"] == "error" => *look = Look::Failed,
                EventKind::Enter | EventKind::Select if *look == Look::Grey => *look = Look::Lit,
                EventKind::Log => course.note_log(node, &event.detail),
                _ => {}
            }
            for edge in event.detail["taken"].as_array().into_iter().flatten() {
                let target = graph.find(
                    node,
                    edge["flow"].as_str().unwrap_or_default(),
                    edge["node"].as_str().unwrap_or_default(),
                );
                *course.taken.entry((node, target, edge["tags"].to_string())).or_default() += 1;
            }
        }
        if course.nodes.is_empty() { Err(Error::input("no event is about a node of this flow")) } else { Ok(course) }
    }

    fn note_log(&mut self, node: usize, detail: &Value) {
        match detail["category"].as_str() {
            Some("wait") => *self.waiting.entry(node).or_default() += 1,
            Some("wait.end") => {
                *self.waiting.entry(node).or_default() -= 1;
                let waited = self.waited.entry(node).or_default();
                *waited = waited.saturating_add(detail["waitedMs"].as_u64().unwrap_or_default());
            }
            Some("retry.attempt") => *self.retries.entry(node).or_default() += 1,
            _ => {}
        }
    }

    /// What became of a node's waits or attempts.
    fn remark(&self, node: usize) -> Option<String> {
        if self.nodes.get(&node) == Some(&Look::Lit) && self.waiting.get(&node).is_some_and(|open| *open > 0) {
            return Some("still waiting".to_owned());
        }
        let waited = self.waited.get(&node).map(|time| format!("waited {}", duration_text(*time)));
        waited.or_else(|| self.retries.get(&node).map(|retries| format!("{} attempts", retries + 1)))
    }
}

/// What a node is, with what it waits for or how often it is tried. `remark` is what a run made of that.
fn full_caption(node: &Node, remark: Option<String>) -> String {
    let (kind, terms) = match (node.wait(), Retry::of(node)) {
        (Some(wait), _) => (format!("waits {}", wait.describe().replace('`', "")), None),
        (_, retry) => (caption(node), retry.ok().flatten().map(|retry| format!("up to {} attempts", retry.attempts))),
    };
    remark.or(terms).map_or(kind.clone(), |more| format!("{kind}; {more}"))
}

fn caption(node: &Node) -> String {
    let palette = node.meta.get("palette").and_then(|palette| palette["type"].as_str());
    palette.map(str::to_owned).unwrap_or_else(|| match node.body() {
        Body::Rule(rule) => {
            let language = if rule.lang == "opa" { "rego" } else { &rule.lang };
            format!("{language} {}", if node.kind == NodeType::Code { "code" } else { "rule" })
        }
        Body::Extrinsic(call) => call.subject.clone(),
        Body::Wait(_) => "wait".to_owned(),
        Body::Plugin(job) => {
            format!("plugin {}.{}", job.subject_prefix.rsplit('.').next().unwrap_or_default(), job.request)
        }
        Body::Goto(call) => format!("goto {}", call.from.flow_id).trim_end().to_owned(),
        _ if node.depends.is_empty() => String::new(),
        _ => "join".to_owned(),
    })
}

impl Drawing {
    /// The flows as they are drawn. An edge that leads nowhere gets a box that says so.
    pub fn of_flows(flows: &[Flow]) -> Self {
        Self::new(&Graph::new(flows), None)
    }

    /// One run: taken edges are bold and counted, the others grey, and failed nodes red.
    pub fn of_run(flows: &[Flow], events: &[Event]) -> Result<Self, Error> {
        let graph = Graph::new(flows);
        Ok(Self::new(&graph, Some(&Course::read(&graph, events)?)))
    }

    fn new(graph: &Graph, course: Option<&Course>) -> Self {
        let shape = |(number, (_, node)): (usize, &(_, &Node))| Shape {
            title: node.label().to_owned(),
            caption: full_caption(node, course.and_then(|course| course.remark(number))),
            is_rounded: node.kind == NodeType::Void,
            look: course.map_or(Look::Plain, |course| course.nodes.get(&number).copied().unwrap_or(Look::Grey)),
        };
        let mut drawing = Self { shapes: graph.nodes.iter().enumerate().map(shape).collect(), arrows: Vec::new() };
        let times = |router, target, tags: &[String]| {
            course.map(|course| {
                course.taken.get(&(router, target, serde_json::json!(tags).to_string())).copied().unwrap_or(0)
            })
        };
        for (from, (_, node)) in graph.nodes.iter().enumerate() {
            let untagged = if node.has_tagged_edges() && !matches!(node.kind, NodeType::Void | NodeType::Code) {
                "else"
            } else {
                ""
            };
            for edge in &node.next {
                let target = graph.find(from, &edge.flow_id, &edge.node_id);
                let to = target.unwrap_or_else(|| drawing.add_absent(&edge.node_id, &edge.flow_id));
                let label = if edge.tags.is_empty() { untagged.to_owned() } else { edge.tags.join(", ") };
                // Two GoTos can share an end node, so one that never ran takes no credit for the other's edges.
                let counts = edge.is_active() && drawing.shapes[from].look != Look::Grey;
                let times = times(graph.decider(from), target, &edge.tags).map(|times| if counts { times } else { 0 });
                drawing.add_arrow([from, to], label, !edge.is_active(), times);
            }
            if let [Some(to), _] = graph.call(from) {
                drawing.add_arrow([from, to], "calls".to_owned(), true, times(from, Some(to), &[]));
            }
            for waited in graph.dependencies(from).filter(|waited| graph.edges(*waited).all(|(.., to)| to != from)) {
                drawing.add_arrow([waited, from], "awaited".to_owned(), true, course.map(|_| 0));
            }
        }
        drawing
    }

    fn add_absent(&mut self, node: &str, flow: &str) -> usize {
        let caption = if flow.is_empty() { "no such node".to_owned() } else { format!("in {flow}") };
        self.shapes.push(Shape { title: node.to_owned(), caption, is_rounded: true, look: Look::Grey });
        self.shapes.len() - 1
    }

    fn add_arrow(&mut self, [from, to]: [usize; 2], label: String, is_dashed: bool, times: Option<usize>) {
        let (label, look) = match times {
            None => (label, Look::Plain),
            Some(0) => (label, Look::Grey),
            Some(times) => (format!("{label} ×{times}").trim_start().to_owned(), Look::Lit),
        };
        self.arrows.push(Arrow { from, to, label, is_dashed, look });
    }
}

/// Puts a text on one line, and drops the characters that no drawing's format can hold.
fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|character| {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') { ' ' } else { character }
    })
}
