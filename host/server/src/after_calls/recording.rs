//! The host's records. One that cannot be written is logged and counted, and its run goes on.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_flow::JsonPath;
use pointsman_runner::hosting::{self, Decided, OpenRecord};
use pointsman_runner::{ReadyRun, Record, Recorder};

use crate::Config;
use crate::catalog::Catalog;
use crate::monitoring::metrics::Metrics;

pub(crate) struct Recording {
    recorder: Option<Recorder>,
    catalog: Arc<Catalog>,
    metrics: Arc<Metrics>,
    /// The percentage of direct calls that are recorded.
    recorded_calls: f64,
    blanked: Vec<JsonPath>,
}

impl Recording {
    pub(crate) fn new(
        recorder: Option<Recorder>,
        catalog: &Arc<Catalog>,
        metrics: &Arc<Metrics>,
        config: &Config,
    ) -> Self {
        let recorded_calls = if recorder.is_some() { config.recorded_calls } else { 0.0 };
        let blanked = config.blanked.clone();
        Self { recorder, catalog: Arc::clone(catalog), metrics: Arc::clone(metrics), recorded_calls, blanked }
    }

    /// Draws whether one direct call is recorded.
    pub(crate) fn wants_call(&self) -> bool {
        100.0 * fastrand::f64() < self.recorded_calls
    }

    /// Writes a record of each of these calls. This blocks.
    pub(crate) fn keep_calls(&self, calls: &[Decided]) {
        let Some(recorder) = &self.recorder else { return };
        if let Err(why) =
            hosting::record_calls(recorder, calls, &self.blanked, &|digest| self.catalog.shelf().bytes(digest))
        {
            self.metrics.errors_of("record").inc_by(calls.len() as u64);
            tracing::error!(calls = calls.len(), %why, "calls are not recorded");
        }
    }

    /// Has a new run recorded, if this host records. This blocks.
    pub(crate) fn begin(&self, mut ready: ReadyRun) -> ReadyRun {
        if let Some(recorder) = &self.recorder {
            let begun = recorder.begin(&mut ready, &mut |_, digest| self.catalog.shelf().bytes(digest));
            self.report(&ready.settings().pid, begun);
        }
        ready
    }

    /// Goes on with the record of a restored run. A run is recorded only if every host that had it was recording. This
    /// blocks.
    pub(crate) fn go_on(&self, mut ready: ReadyRun, saved: Option<Box<OpenRecord>>) -> ReadyRun {
        if let (Some(recorder), Some(saved)) = (&self.recorder, saved) {
            let begun = hosting::resume_recording(recorder, &mut ready, saved, &mut |_, digest| {
                self.catalog.shelf().bytes(digest)
            });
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
