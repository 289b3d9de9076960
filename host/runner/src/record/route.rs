//! A run's route, read off its events.

use pointsman_flow::{Event, EventKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How one visit ended.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// Its id, or `<flow>:<node>` in another flow than the one that ran.
    pub node: String,
    /// The tags that the node named, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    /// The nodes that the edges it took lead to, sorted.
    #[serde(default, deserialize_with = "pointsman_base::json::or_default")]
    pub to: Vec<String>,
    /// Whether the node failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) decisions: Vec<Decision>,
    /// Whether the last decision's exit is yet to come.
    is_open: bool,
}

pub(crate) fn name(main: &str, flow: &str, node: &str) -> String {
    if flow == main { node.to_owned() } else { format!("{flow}:{node}") }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn texts(list: &Value) -> Option<Vec<String>> {
    list.as_array().map(|items| items.iter().map(|item| text(item).to_owned()).collect())
}

impl Route {
    /// The part of it from this decision on.
    #[cfg(feature = "live")]
    pub(super) fn from(&self, first: usize) -> Self {
        Self { decisions: self.decisions[first..].to_vec(), is_open: self.is_open }
    }

    #[cfg(feature = "live")]
    pub(super) fn replace_from(&mut self, first: usize, part: Self) {
        self.decisions.truncate(first);
        self.decisions.extend(part.decisions);
        self.is_open = part.is_open;
    }
    pub(crate) fn follow(&mut self, main: &str, event: &Event) {
        let node = || name(main, &event.flow, &event.node);
        let detail = &event.detail;
        match event.kind {
            EventKind::Enter => self.is_open = false,
            EventKind::Select => {
                let edges = detail["taken"].as_array().into_iter().flatten();
                let mut to: Vec<_> = edges.map(|edge| name(main, text(&edge["flow"]), text(&edge["node"]))).collect();
                to.sort_unstable();
                self.decisions.push(Decision {
                    node: node(),
                    tags: texts(&detail["reason"]["tags"]),
                    to,
                    failed: false,
                });
                self.is_open = true;
            }
            EventKind::Exit => {
                let node = node();
                let failed = detail["status"] == "error";
                match self.decisions.last_mut().filter(|last| self.is_open && last.node == node) {
                    Some(decision) => decision.failed = failed,
                    None => self.decisions.push(Decision { node, tags: None, to: Vec::new(), failed }),
                }
                self.is_open = false;
            }
            _ => {}
        }
    }
}
