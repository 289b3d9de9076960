//! The host's records. One that cannot be written is logged and counted, and its run goes on.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_runner::hosting::{self, OpenRecord};
use pointsman_runner::{ReadyRun, Record, Recorder};

use crate::library::Library;
use crate::metrics::Metrics;

pub(crate) struct Recording {
    recorder: Option<Recorder>,
    library: Arc<Library>,
    metrics: Arc<Metrics>,
}

impl Recording {
    pub(crate) fn new(recorder: Option<Recorder>, library: &Arc<Library>, metrics: &Arc<Metrics>) -> Self {
        Self { recorder, library: Arc::clone(library), metrics: Arc::clone(metrics) }
    }

    /// Blocks.
    pub(crate) fn begin(&self, mut ready: ReadyRun) -> ReadyRun {
        if let Some(recorder) = &self.recorder {
            let begun = recorder.begin(&mut ready, &mut |_, digest| self.library.package(digest));
            self.report(&ready.settings().pid, begun);
        }
        ready
    }

    /// Blocks. A run is recorded only if every host that had it was recording.
    pub(crate) fn go_on(&self, mut ready: ReadyRun, saved: Option<Box<OpenRecord>>) -> ReadyRun {
        if let (Some(recorder), Some(saved)) = (&self.recorder, saved) {
            let begun =
                hosting::resume_recording(recorder, &mut ready, saved, &mut |_, digest| self.library.package(digest));
            self.report(&ready.settings().pid, begun);
        }
        ready
    }

    pub(crate) async fn keep(self: &Arc<Self>, record: Option<Record>) {
        let (Some(record), this) = (record, Arc::clone(self)) else { return };
        let append =
            move || this.recorder.iter().for_each(|recorder| this.report(&record.pid, recorder.append(&record)));
        _ = tokio::task::spawn_blocking(append).await;
    }

    fn report(&self, pid: &str, outcome: Result<(), Error>) {
        if let Err(why) = outcome {
            self.metrics.count_error("record");
            tracing::error!(pid, %why, "a run is not recorded");
        }
    }
}
