use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Submission};

use crate::jetstream::{Facts, error_of};
use crate::shared::Shared;

pub(crate) fn conflict(pid: &str) -> Error {
    Error::of(ErrorKind::Conflict, format!("a run `{pid}` is already under way"))
}

/// When this returns, JetStream has the run.
pub(crate) async fn accept(host: &Shared, facts: &Facts, submission: Submission<'_>) -> Result<(), Error> {
    let has_room = !facts.is_queue_full && facts.crowded.is_none();
    host.store().submit(submission, has_room).await.map_err(|fault| match fault {
        Fault::Conflict => conflict(submission.pid),
        Fault::Full if facts.is_queue_full => Error::of(ErrorKind::Busy, "the queue of submitted runs is full"),
        fault => error_of(fault),
    })
}
