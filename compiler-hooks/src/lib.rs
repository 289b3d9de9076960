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

mod form;
mod graph;
mod palette;
mod primitives;
mod redraw;
mod rules;

use pointsman_base::Error;

pub use canvas::{Canvas, CanvasNode};
pub use check::Checker;
pub use compile::Compiler;
pub use draw::Drawing;

pub use palette::{Entry, FormChecker, Palette, form_schema};
pub use redraw::Redrawn;
pub use rules::{RuleKey, load_inline_rule, source_of};
