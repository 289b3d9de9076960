//! The registry, by NATS as its operator, or through a host's HTTP API.

mod http;
mod names;
mod remote;

pub(crate) use names::Names;
pub(crate) use remote::{NameArgs, RegistryArgs, WayArgs, tell};
