//! Runs flows, against NATS or against mocks, and helps to write the services and plugins that they call.
//!
//! This crate only keeps these names where programs first found them. New programs use the crate `pointsman`, which
//! has the same types and builds only the parts that they ask for.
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

pub use pointsman_runner::{LiveRun, LoadedFlow, Mocks, ReadyRun, Stopper, fresh_settings};
pub use pointsman_wire::{
    Action, AllowLists, Client, Connections, Error, Job, Listening, Plugin, Reply, Request, Server, Service,
    declared_tags,
};

/// The serving host: rules and flows on NATS subjects, durable runs, and Inflowenger's backend API.
pub mod host {
    pub use pointsman_server::{Config, FlowReader, Host, Publisher};
}

/// Test files for flows.
pub mod testing {
    pub use pointsman_runner::FlowSuite;
}
