//! A run's events as a story for people: which edge fired, and why.

use std::collections::HashMap;

use pointsman::document::Plan;
use pointsman::front_end::words::kind_of;
use pointsman::{Event, EventKind, Level};
use serde_json::Value;

use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, say};

pub(crate) struct Narrator {
    /// Each node's label and kind, by flow and id.
    nodes: HashMap<(String, String), (String, &'static str)>,
    /// The node whose heading was printed last.
    current: Option<(String, String)>,
    failed_nodes: usize,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(tags: &Value) -> String {
    format!("[{}]", tags.as_array().into_iter().flatten().map(text).collect::<Vec<_>>().join(", "))
}

impl Narrator {
    pub(crate) fn new(plan: &Plan) -> Self {
        let nodes = plan
            .nodes()
            .map(|(flow, node)| ((flow.to_owned(), node.uuid.clone()), (node.label().to_owned(), kind_of(node))));
        Self { nodes: nodes.collect(), current: None, failed_nodes: 0 }
    }

    pub(crate) fn tell(&mut self, event: &Event) {
        let detail = &event.detail;
        match event.kind {
            EventKind::Enter => {
                self.current = None;
                self.heading(event);
            }
            EventKind::Select => self.edges(event),
            EventKind::Log if event.level > Level::Debug => self.log(event),
            EventKind::Exit => self.failed_nodes += usize::from(detail["status"] == "error"),
            EventKind::Finish => {
                let is_clean = detail["status"] == "completed" && self.failed_nodes == 0;
                let failures = if self.failed_nodes > 0 {
                    format!(", with {} failed node(s)", self.failed_nodes)
                } else {
                    String::new()
                };
                say(paint(
                    if is_clean { GOOD } else { BAD },
                    format!("{} in {} ms{failures}", text(&detail["status"]), detail["durationMs"]),
                ));
            }
            _ => {}
        }
    }

    fn heading(&mut self, event: &Event) {
        let key = (event.flow.clone(), event.node.clone());
        if let Some((label, kind)) = self.nodes.get(&key).filter(|_| self.current.as_ref() != Some(&key)) {
            say(format!(
                "{}{}",
                paint(BOLD, label),
                paint(DIM, if kind.is_empty() { String::new() } else { format!("  ({kind})") })
            ));
        }
        self.current = Some(key);
    }

    fn log(&mut self, event: &Event) {
        self.heading(event);
        let message = text(&event.detail["msg"]);
        say(match event.level {
            Level::Error => format!("  {} {}", paint(BAD, "error:"), paint(PLAIN, message)),
            Level::Warn => format!("  {} {}", paint(WARNING, "warning:"), paint(PLAIN, message)),
            _ if event.detail["category"] == "progress" => {
                paint(DIM, format!("  {}% {message}", event.detail["percent"]))
            }
            _ => paint(DIM, format!("  {message}")),
        });
    }

    fn edges(&mut self, event: &Event) {
        self.heading(event);
        let given = event.detail.get("reason").map(|reason| &reason["tags"]);
        if let Some(tags) = given {
            say(paint(PLAIN, format!("  decided {}", list(tags))));
        }
        for (side, style, arrow) in [("taken", GOOD, "→"), ("pruned", DIM, "✗")] {
            for edge in event.detail[side].as_array().into_iter().flatten() {
                let target = self.nodes.get(&(text(&edge["flow"]).to_owned(), text(&edge["node"]).to_owned()));
                let why = match (edge["tags"].get(0), given) {
                    (Some(_), _) => format!("  on {}", list(&edge["tags"])),
                    (None, Some(_)) => "  else".to_owned(),
                    (None, None) => String::new(),
                };
                say(paint(style, format!("  {arrow} {}{why}", target.map_or("", |(label, _)| label))));
            }
        }
    }
}
