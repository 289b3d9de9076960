//! Pointsman's side of NATS: connections, the calls that a run makes on them, and writing services and plugins.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod allow_lists;
mod bridge;
mod commands;
mod connections;
mod crash;
mod fence;
mod inboxes;
mod link;
mod peer;
mod reach;
mod server;
pub mod signals;

pub use allow_lists::AllowLists;
pub use async_nats::Client;
pub use connections::Connections;
pub use crash::crash_reported_by;
pub use fence::Fence;
pub use inboxes::Inboxes;
pub use peer::{Action, Job, Listening, Plugin, Service, declared_tags, plugin_page};
pub use pointsman_base::Error;
pub use pointsman_flow::peers::{Reply, Request};
pub use reach::Reach;
pub use server::{Server, connected, round_trip};
