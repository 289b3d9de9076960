//! The host's records. One that cannot be written is logged and counted, and its run goes on.

use std::sync::Arc;

use super::library::Library;
use super::metrics::Metrics;
use crate::record::{Record, Recorder, Tape};
use crate::{Error, ReadyRun};

pub(super) struct Recording {
    recorder: Option<Recorder>,
    library: Arc<Library>,
    metrics: Arc<Metrics>,
}

impl Recording {
    pub(super) fn new(recorder: Option<Recorder>, library: &Arc<Library>, metrics: &Arc<Metrics>) -> Self {
        Self { recorder, library: Arc::clone(library), metrics: Arc::clone(metrics) }
    }

    /// Blocks.
    pub(super) fn begin(&self, mut ready: ReadyRun) -> ReadyRun {
        if let Some(recorder) = &self.recorder {
            let begun = recorder.begin(&mut ready, &mut |_, digest| self.package(digest));
            self.report(&ready.run.settings().pid, begun);
        }
        ready
    }

    /// Blocks. A run is recorded only if every host that had it was recording.
    pub(super) fn go_on(&self, mut ready: ReadyRun, tape: Option<Box<Tape>>) -> ReadyRun {
        if let (Some(recorder), Some(tape)) = (&self.recorder, tape) {
            let begun = recorder.go_on(&mut ready, tape, &mut |_, digest| self.package(digest));
            self.report(&ready.run.settings().pid, begun);
        }
        ready
    }

    pub(super) async fn keep(self: &Arc<Self>, record: Option<Record>) {
        let (Some(record), this) = (record, Arc::clone(self)) else { return };
        let append =
            move || this.recorder.iter().for_each(|recorder| this.report(&record.pid, recorder.append(&record)));
        _ = tokio::task::spawn_blocking(append).await;
    }

    fn package(&self, digest: &str) -> Result<Vec<u8>, String> {
        self.library.package(digest).map_err(|why| why.message)
    }

    fn report(&self, pid: &str, outcome: Result<(), Error>) {
        if let Err(why) = outcome {
            self.metrics.count_error("record");
            tracing::error!(pid, %why, "a run is not recorded");
        }
    }
}
