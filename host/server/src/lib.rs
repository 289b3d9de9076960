//! The serving host: rules and flows on NATS and HTTP, tenants, releases, durable runs, and Inflowenger's backend API.
//!
//! Hosts keep no state that matters. Queue groups share the load, and JetStream holds the rest.
//!
//! A request comes in by one of the `doors`, which calls one of the `operations`. Those see what the `tenants` allow,
//! find rules and flows in the `library`, drive `runs` on the `cores`, and hand `durable` ones to the store, which the
//! `keeper` looks after. All that this holds and stores is on its tenant's `account`.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod account;
mod alarms;
mod artifacts;
mod backend;
mod blocking;
mod bundles;
mod bus;
mod census;
mod chores;
mod config;
mod connecting;
mod cores;
mod doors;
mod durable;
mod host;
mod jetstream;
mod keeper;
mod library;
mod lock;
mod metering;
mod metrics;
mod operations;
mod recording;
pub mod registry;
mod running;
mod runs;
mod shared;
mod shares;
mod tenants;
mod unpacked;
mod usage;

pub use account::{data_addresses, fit_allocator_to_limits};
pub use config::{Config, FlowReader, room_to_compile};
pub use doors::{issue_token, new_secret};
pub use durable::{ListedRun, RunPage, RunQuery, RunStatus, list_stored_runs};
pub use host::Host;
pub use registry::Publisher;
pub use runs::Awaited;
