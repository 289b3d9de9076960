//! Runs flows, against NATS or against mocks, and helps to write the services and plugins that they call.
//!
//! ```
//! use pointsman_flow::{Extrinsic, Flow, Node, Plan};
//! use pointsman_nats::{LoadedFlow, Mocks};
//! use pointsman_sandbox::Sandbox;
//! use serde_json::json;
//!
//! let flow = Flow::new("orders")
//!     .node(Node::extrinsic("risk", Extrinsic::new("svc.risk")).key("risk").on("low", "ship"))
//!     .node(Node::void("ship"));
//! let flow = LoadedFlow::new(Plan::new([flow])?, &Sandbox::new()?, &mut |_, name| Err(format!("no `{name}`")))?;
//! let mocks = Mocks::parse(r#"{"services": {"svc.risk": {"tags": ["low"], "json": {"score": 3}}}}"#)?;
//!
//! let run = flow.start(json!({}), pointsman_nats::fresh_settings())?.with_mocks(&mocks, |_event| {});
//! assert_eq!(run.context(), &json!({"risk": {"score": 3}}));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bridge;
mod connections;
mod crash;
pub mod host;
mod inboxes;
mod live;
mod loaded;
mod mock;
mod peer;
#[doc(hidden)]
pub mod record;
mod server;
mod stepper;
pub mod testing;

pub use async_nats::Client;
pub use connections::{AllowLists, Connections};
pub use live::{LiveRun, Stopper};
pub use loaded::LoadedFlow;
pub use mock::Mocks;
pub use peer::{Action, Job, Listening, Plugin, Reply, Request, Service, declared_tags};
pub use server::Server;
pub use stepper::{ReadyRun, fresh_settings};

/// Why something could not be said or heard over NATS. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    /// An error with this message, for a job's handler to fail with.
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}
