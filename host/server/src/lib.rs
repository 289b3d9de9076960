//! The serving host: rules and flows on NATS subjects, durable runs, and Inflowenger's backend API.
//!
//! Hosts keep no state that matters. Queue groups share the load, and JetStream holds the rest.
//!
//! A request comes in by one of the `doors`, which calls one of the `operations`. Those find rules and flows in the
//! `library`, drive `runs`, and keep durable ones in the `store`, from which the `worker` takes them.

mod backend;
mod blocking;
mod config;
mod doors;
mod host;
mod jetstream;
mod lanes;
mod library;
mod metrics;
mod operations;
mod recording;
mod running;
mod runs;
mod shared;
mod stops;
mod store;
mod worker;

pub use config::{Config, FlowReader};
pub use host::Host;
pub use library::Publisher;
