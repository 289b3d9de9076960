//! Flows: their format, tag routing, and a scheduler that does no I/O.
//!
//! A [`Flow`] is a document. A [`Plan`] is flows that were checked and indexed. A [`Run`] is a
//! serialisable state machine over a plan: it hands out work and events, and is fed outcomes.
//!
//! ```
//! use pointsman_flow::{Flow, Logic, Node, Plan};
//!
//! let gate = Logic::javascript("input.total > 500 ? 'review' : 'ship'");
//! let flow = Flow::new("orders")
//!     .node(Node::contract("gate", gate).scope("$.order").on("review", "review").on("ship", "ship"))
//!     .node(Node::void("review"))
//!     .node(Node::void("ship"));
//! assert_eq!(Plan::new([flow])?.default_start()?, "gate");
//! # Ok::<(), pointsman_flow::Problems>(())
//! ```

mod answers;
mod broken;
mod builders;
mod caps;
mod changes;
mod context;
mod document;
pub mod drafts;
mod event;

mod mistakes;
mod path;
pub mod peers;
mod plan;
mod planner;
mod problem;
mod retry;
mod routing;
pub mod run;
pub mod spans;
pub mod spelling;
pub mod subject;
mod template;
pub mod tenants_rules;
mod validate;
pub mod wait;
mod written;

pub use answers::{Answers, Said};
pub use builders::Logic;
pub use changes::Change;
pub use document::{Account, Body, Edge, Extrinsic, Flow, Goto, Node, NodeType, Plugin, RuleBody, RuleLimits, Target};
pub use event::{Event, EventKind, Level};
pub use mistakes::mistakes;
pub use path::JsonPath;
pub use plan::Plan;
pub use problem::{Problem, Problems};
pub use retry::Retry;
pub use routing::EXCEPTION;
pub use run::Run;
pub use template::has_placeholder;
