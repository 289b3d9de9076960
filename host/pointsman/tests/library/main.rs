//! The library as an application uses it. These run twice: with serde_json's defaults, and with `exact-json`.
#![cfg(feature = "flows")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "test helpers")]

mod author;
mod flows;
mod numbers;
mod records;
mod rules;

use std::path::PathBuf;

use pointsman::document::{Document, Extrinsic, Logic, Node};
use pointsman::{Flow, json};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    fn write_flow(&self, name: &str, nodes: impl IntoIterator<Item = Node>) -> PathBuf {
        self.write(name, json!(nodes.into_iter().fold(Document::new("main"), Document::node)).to_string())
    }

    fn flow(&self, nodes: impl IntoIterator<Item = Node>) -> Flow {
        Flow::load(self.write_flow("flow.json", nodes)).unwrap()
    }
}

/// A service that decides, and a node for each way that it can end. Each writes its name to `went`.
fn risk_check() -> Vec<Node> {
    let risk = Node::extrinsic("risk", Extrinsic::new("svc.risk.eu").op("who", "{{$.name}}")).key("risk");
    let end = |name: &str| Node::code(name, Logic::javascript(&format!("'{name}'"))).key("went");
    vec![risk.on("low", "ship").on("high", "hold").on("_exception", "review"), end("ship"), end("hold"), end("review")]
}
