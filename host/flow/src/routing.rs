//! The routing table. Every edge that fires, for every kind of decider, is chosen here.

use std::collections::HashSet;

use crate::{Edge, Node};

/// The tag of the edges that a failed node takes.
pub const EXCEPTION: &str = "_exception";

/// How a node ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Ending {
    Tags(Vec<String>),
    NoTags,
    Stop,
    /// Only under Inflowenger's terms does a plugin that reports its own error keep the tags that it named.
    Failed {
        tags: Vec<String>,
        /// Whether it is a step that the flow may go on without, if it has no tagged edge.
        goes_on: bool,
    },
}

/// Whether each of the node's edges is taken.
pub(crate) fn select(node: &Node, ending: &Ending) -> Vec<bool> {
    let those = |is_taken: &dyn Fn(&Edge) -> bool| -> Vec<bool> {
        node.next.iter().map(|edge| edge.is_active() && is_taken(edge)).collect()
    };
    let sharing = |tags: &[String]| {
        let tags: HashSet<&String> = tags.iter().collect();
        those(&|edge| edge.tags.iter().any(|tag| tags.contains(tag)))
    };
    let or_untagged =
        |taken: Vec<bool>| if taken.contains(&true) { taken } else { those(&|edge| edge.tags.is_empty()) };
    match ending {
        Ending::Tags(tags) => or_untagged(sharing(tags)),
        Ending::NoTags => those(&|edge| edge.tags.is_empty() || edge.tags.iter().any(|tag| tag != EXCEPTION)),
        Ending::Stop => those(&|_| false),
        Ending::Failed { tags, .. } if !tags.is_empty() => sharing(tags),
        // A decider that broke must never fire its else, which may be "approve".
        Ending::Failed { goes_on, .. } if !goes_on || node.has_tagged_edges() => sharing(&[EXCEPTION.to_owned()]),
        Ending::Failed { .. } => or_untagged(sharing(&[EXCEPTION.to_owned()])),
    }
}
