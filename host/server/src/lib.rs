//! The serving host: rules and flows on NATS subjects, durable runs, and Inflowenger's backend API.
//!
//! Hosts keep no state that matters. Queue groups share the load, and JetStream holds the rest.
//!
//! A request comes in by one of the `doors`, which calls one of the `operations`. Those find rules and flows in the
//! `library`, drive `runs` on the `cores`, and hand `durable` ones to the store, which the `keeper` looks after.

mod alarms;
mod backend;
mod blocking;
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
mod metrics;
mod operations;
mod recording;
mod running;
mod runs;
mod shared;
mod shares;
mod unpacked;

pub use config::{Config, FlowReader};
pub use host::Host;
pub use library::Publisher;
