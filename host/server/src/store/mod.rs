//! Runs that outlive their host. JetStream holds each run's last checkpoint, and a message in a work queue,
//! redelivered when its host falls silent, says that someone must take it.

mod lease;
mod queue;
mod stored_run;

pub(crate) use lease::{Lease, lost, patiently};
pub(crate) use queue::{Submission, accept, conflict, is_stopped, not_stored, note_stop, pids, status};
pub(crate) use stored_run::{Stage, StoredRun};
