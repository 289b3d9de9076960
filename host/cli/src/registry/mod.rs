//! The registry and the runs, by NATS as their operator or through a host's HTTP API, and history, which only a host reads.

mod history;
mod http;
mod lookup;
mod remote;
mod runs;

pub(crate) use history::{HostArgs, Target};
pub(crate) use lookup::with_registry;
pub(crate) use remote::{NameArgs, RegistryArgs, WayArgs, connect, tell};
