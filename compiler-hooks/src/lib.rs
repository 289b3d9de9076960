//! What happens to a flow before it runs: palettes, canvas to flow, static checks, and pictures.
//!
//! A new kind of decision node is a [palette](Palette) entry, which is data. A Rust hook covers what
//! data cannot:
//!
//! ```
//! use pointsman_flow::{Extrinsic, Node};
//! use pointsman_hooks::{Canvas, Compiler, Palette};
//!
//! let compiler = Compiler::new(Palette::built_in()?).hook("notify", |node| {
//!     let channel = node.data["channel"].as_str().ok_or("`channel` is missing")?;
//!     Ok(Node::extrinsic(&node.id, Extrinsic::new("svc.notify").op("channel", channel.to_lowercase())))
//! });
//! let canvas = Canvas::parse(r#"{"nodes": [{"id": "n", "type": "notify", "data": {"channel": "Ops"}}], "edges": []}"#)?;
//! let flow = compiler.compile(&canvas)?;
//! assert_eq!(flow.nodes[0].extrinsic.as_ref().map(|call| &call.op["channel"]), Some(&"ops".into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod canvas;
mod check;
mod compile;
mod drafts;
mod draw;
mod graph;
mod palette;
mod primitives;

pub use canvas::{Canvas, CanvasNode};
pub use check::{Checker, Finding, Severity};
pub use compile::Compiler;
pub use draw::Drawing;
#[doc(hidden)]
pub use palette::FormChecker;
pub use palette::{Entry, Palette};

/// Why a palette, a canvas or a drawing cannot be had.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}
