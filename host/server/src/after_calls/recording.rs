//! The records of a host's runs and calls, and its file of those. One that cannot be written is logged and counted, and its run goes on.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_flow::JsonPath;
use pointsman_runner::hosting::{self, Decided, OpenRecord};
use pointsman_runner::{ReadyRun, Record, Recorder};

use crate::Config;
use crate::catalog::Catalog;
use crate::history::{KeptSetup, Setups};
use crate::monitoring::metrics::Metrics;
use crate::tenants::Tenant;

/// A run that has not taken a step on this host, and the setup by which it can be explained.
type Recorded = (ReadyRun, Option<Arc<KeptSetup>>);

pub(crate) struct Recording {
    recorder: Option<Recorder>,
    catalog: Arc<Catalog>,
    metrics: Arc<Metrics>,
    setups: Arc<Setups>,
    /// The percentage of direct calls that are recorded.
    recorded_calls: f64,
    blanked: Vec<JsonPath>,
}

impl Recording {
    pub(crate) fn new(
        recorder: Option<Recorder>,
        (catalog, setups): (&Arc<Catalog>, &Arc<Setups>),
        metrics: &Arc<Metrics>,
        config: &Config,
    ) -> Self {
        let recorded_calls = if recorder.is_some() { config.recorded_calls } else { 0.0 };
        let blanked = config.blanked.clone();
        Self {
            recorder,
            catalog: Arc::clone(catalog),
            metrics: Arc::clone(metrics),
            setups: Arc::clone(setups),
            recorded_calls,
            blanked,
        }
    }

    pub(crate) fn has_file(&self) -> bool {
        self.recorder.is_some()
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

    fn setup_of(&self, ready: &ReadyRun, (tenant, bundle): (&Tenant, &str), engine: &str) -> Option<Arc<KeptSetup>> {
        let setup = self.setups.of(bundle, || ready.plan().flows().into(), &tenant.terms().limits, engine);
        setup.inspect_err(|why| self.report(&ready.settings().pid, Err(why.clone()))).ok()
    }

    /// Has a new run of a tenant's bundle recorded, if it is to be explained or this host has a file. This blocks.
    pub(crate) fn begin(&self, mut ready: ReadyRun, whose: (&Tenant, &str), is_to_be_explained: bool) -> Recorded {
        let setup = is_to_be_explained.then(|| self.setup_of(&ready, whose, &self.setups.engine)).flatten();
        let begun = self
            .recorder
            .as_ref()
            .map(|recorder| recorder.begin(&mut ready, &mut |_, digest| self.catalog.shelf().bytes(digest)));
        if let Some(setup) = setup.as_ref().filter(|_| begun != Some(Ok(()))) {
            hosting::begin_recording(&mut ready, setup.digest().to_owned());
        }
        begun.into_iter().for_each(|begun| self.report(&ready.settings().pid, begun));
        (ready, setup)
    }

    /// Goes on with the record of a restored run, if it has one. This blocks.
    pub(crate) fn go_on(
        &self,
        mut ready: ReadyRun,
        whose: (&Tenant, &str),
        saved: Option<Box<OpenRecord>>,
    ) -> Recorded {
        let resumed = saved.and_then(|saved| {
            let own = self.setup_of(&ready, whose, &self.setups.engine)?;
            let setup = self.setup_of(&ready, whose, hosting::engine_for(&saved, own.digest(), &self.setups.engine))?;
            Some((saved, setup))
        });
        let Some((saved, setup)) = resumed else { return (ready, None) };
        let in_the_file = self.recorder.as_ref().and_then(|recorder| {
            let kept = hosting::keep_rules_again(recorder, &ready, &saved, &mut |_, digest| {
                self.catalog.shelf().bytes(digest)
            });
            kept.inspect_err(|why| self.report(&ready.settings().pid, Err(why.clone()))).ok()
        });
        hosting::resume_recording(&mut ready, saved, in_the_file.unwrap_or_else(|| setup.digest().to_owned()));
        (ready, Some(setup))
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
