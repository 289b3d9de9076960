//! Runs that outlive their host. The crate `pointsman-store` has their life in the store; this is the host's part.

mod accepting;
mod carrying;
mod results;
mod resuming;
mod stopping;
mod worker;

pub(crate) use accepting::{accept, conflict};
pub(crate) use results::{not_stored, status};
pub(crate) use stopping::{listen_for_stops, stop};
pub(crate) use worker::take_runs;
