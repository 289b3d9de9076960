//! One host as a whole: how it is set up and started, its connections, and what all of its tasks can reach.

pub(crate) mod bus;
pub(crate) mod chores;
pub(crate) mod config;
mod connecting;
pub(crate) mod shared;
mod starting;

pub use starting::Host;
