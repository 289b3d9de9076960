//! The serving host: rules and flows on NATS and HTTP, tenants, releases, durable runs, and Inflowenger's backend API.
//!
//! Hosts keep no state that matters. Queue groups share the load, and JetStream holds the rest.
//!
//! | Folder | Its job |
//! |---|---|
//! | `host` | starting and draining, the configuration, and the connections to NATS |
//! | `doors` | reading a request from NATS or HTTP, and writing the answer |
//! | `operations` | all that a client can ask for, whichever door it came by |
//! | `tenants` | whose a name is, and what the operator allows each tenant |
//! | `account` | the memory and the storage that each tenant uses |
//! | `cores` | sharing the machine's cores among tenants |
//! | `registry` | the versions and releases that are stored, with their authors' files |
//! | `artifacts` | the bytes of rules and flows, by their digests |
//! | `catalog` | what each name stands for right now, loaded and ready |
//! | `driver` | taking one run through its steps on this host |
//! | `durable` | queueing, resuming and finishing the runs that outlive a host |
//! | `after_calls` | what follows an evaluation: charging, shadows and records |
//! | `backend` | talking to Inflowenger's backend |
//! | `jetstream` | the streams, and the calls that reach them |
//! | `monitoring` | metrics and alarms |
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod account;
mod after_calls;
mod artifacts;
mod backend;
mod catalog;
mod cores;
mod doors;
mod driver;
mod durable;
mod host;
mod jetstream;
mod monitoring;
mod operations;
pub mod registry;
mod tenants;

pub use account::{data_addresses, fit_allocator_to_limits};
pub use doors::{issue_token, new_secret};
pub use durable::{ListedRun, RunPage, RunQuery, RunStatus, list_stored_runs};
pub use host::Host;
pub use host::config::{Config, room_to_compile};

pub use driver::Awaited;
