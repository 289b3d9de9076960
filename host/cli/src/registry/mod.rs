//! The registry and the runs, by NATS as their operator, or through a host's HTTP API.

mod http;
mod names;
mod remote;
mod runs;

pub(crate) use names::Names;
pub(crate) use remote::{NameArgs, RegistryArgs, WayArgs, tell};
