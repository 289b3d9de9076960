//! Compiling, checking and drawing, through the public API.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers")]

mod checks;
mod compiling;
mod drawing;
mod tables;
mod trusting;

use pointsman_flow::{Flow, Node};

fn flow(nodes: impl IntoIterator<Item = Node>) -> Flow {
    nodes.into_iter().fold(Flow::new("f"), Flow::node)
}
