//! Runs that outlive their host. The crate `pointsman-store` has their life in the store; this is the host's part.

mod accepting;
pub(crate) mod bundles;
mod carrying;
pub(crate) mod counting;
pub(crate) mod glimpse;
pub(crate) mod keeper;
mod listing;
mod results;
mod resuming;
mod signalling;
mod status;
mod stopping;
mod strangers;
mod timers;
mod worker;

pub(crate) use accepting::{accept, conflict};
pub(crate) use glimpse::open_waits;
pub use listing::{ListedRun, RunPage, RunQuery, list_stored_runs};
pub(crate) use listing::{list_runs, status_of};
pub(crate) use results::{not_stored, objects_of, status};
pub(crate) use signalling::{listen_for_nudges, signal};
pub use status::RunStatus;
pub(crate) use stopping::{listen_for_stops, stop, tell_holder};
pub(crate) use strangers::Strangers;
pub(crate) use timers::keep_time;
pub(crate) use worker::take_runs;
