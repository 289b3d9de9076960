use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_flow::run::Answer;
use pointsman_rules::{Evaluation, Rule};
use pointsman_runner::hosting::{Given, Meter};
use tokio_util::task::TaskTracker;

use super::batches::Batches;
use super::kept::{KeptCall, PastCall};
use super::shadows::{self, Shadowed};
use crate::after_calls::recording::Recording;
use crate::catalog::{Catalog, Picked, Trial};
use crate::cores::Cores;
use crate::history::{History, Wish};
use crate::monitoring::by_tenant::{Of, Usage};
use crate::monitoring::metrics::Metrics;
use crate::registry::Kind;
use crate::tenants::Tenant;
use pointsman_base::lock;

pub(crate) struct Metering {
    metrics: Arc<Metrics>,
    recording: Arc<Recording>,
    history: Arc<History>,
    shadows: Arc<Batches<Shadowed>>,
    records: Arc<Batches<PastCall>>,
}

/// Where a run's record is kept, besides any file.
#[derive(Clone)]
pub(crate) enum Keeping {
    Nothing,
    /// The run is not durable.
    InHistory(Wish),
    /// It is kept with the run, and then with its result. With a key, history keeps it too.
    Durable(Option<String>),
}

impl Keeping {
    pub(crate) fn needs_record(&self) -> bool {
        !matches!(self, Self::Nothing)
    }

    /// The key in history of a durable run.
    pub(crate) fn history_key(&self) -> Option<&String> {
        if let Self::Durable(key) = self { key.as_ref() } else { None }
    }
}

/// Whose a run is, and which trials it takes part in.
#[derive(Clone)]
pub(crate) struct Party {
    pub(crate) tenant: Arc<Tenant>,
    /// The version of the run's flow.
    pub(crate) version: Option<String>,
    pub(crate) trials: Vec<Arc<Trial>>,
    pub(crate) keeping: Keeping,
}

/// What one run's evaluations are counted to.
pub(crate) struct Account {
    metering: Arc<Metering>,
    pub(crate) party: Party,
    usage: Arc<Usage>,
}

impl Party {
    pub(crate) fn new(tenant: &Arc<Tenant>, Picked { served, among }: &Picked, keeping: Keeping) -> Self {
        Self { tenant: Arc::clone(tenant), version: served.version.clone(), trials: among.trials.clone(), keeping }
    }
}

impl Metering {
    pub(crate) fn new(
        catalog: &Arc<Catalog>,
        (recording, history): (&Arc<Recording>, &Arc<History>),
        metrics: &Arc<Metrics>,
        cores: &Arc<Cores>,
        work: &TaskTracker,
    ) -> Arc<Self> {
        let (catalog, own_metrics, own_recording) = (Arc::clone(catalog), Arc::clone(metrics), Arc::clone(recording));
        let shadow = move |tenant: &Tenant, batch: &[_]| shadows::run_all(&catalog, &own_metrics.usages, tenant, batch);
        let record = move |tenant: &Tenant, batch: &[PastCall]| {
            own_recording.keep_calls(&batch.iter().map(|call| call.decided(tenant)).collect::<Vec<_>>());
        };
        Arc::new(Self {
            metrics: Arc::clone(metrics),
            recording: Arc::clone(recording),
            history: Arc::clone(history),
            shadows: Batches::new("running shadows", cores, work, shadow),
            records: Batches::new("recording calls", cores, work, record),
        })
    }

    /// Counts a direct call of the rule with this name.
    pub(crate) fn called(
        &self,
        (tenant, name, wish): (&Arc<Tenant>, &str, Option<&Wish>),
        (Picked { served, among }, rule): (&Picked, &Rule),
        given: Given,
        evaluation: &Evaluation<Answer>,
        time: Duration,
    ) {
        self.count(tenant, &self.metrics.usages.of(tenant, Of::Rule, name), evaluation, time);
        for trial in &among.trials {
            self.count_towards(trial, Arc::ptr_eq(served, &trial.new), (tenant, false), given, evaluation);
        }
        let to_record = || PastCall {
            name: name.to_owned(),
            served: Arc::clone(served),
            rule: rule.clone(),
            limits: Arc::clone(&tenant.terms().limits),
            call: KeptCall::new(given, evaluation),
        };
        if let Some(wish) = wish {
            self.history.keep_call(tenant, wish, KeptCall::bytes(given, evaluation), to_record);
        }
        if self.recording.wants_call() && !self.records.add(tenant, KeptCall::bytes(given, evaluation), to_record) {
            self.metrics.count_error("record");
        }
    }

    pub(crate) fn open_account(self: &Arc<Self>, party: Party, flow: &str) -> Arc<Account> {
        let usage = self.metrics.usages.of(&party.tenant, Of::Flow, flow);
        Arc::new(Account { metering: Arc::clone(self), party, usage })
    }

    fn count(&self, tenant: &Tenant, usage: &Usage, evaluation: &Evaluation<Answer>, time: Duration) {
        let error = evaluation.outcome.as_ref().err().map(|error| error.kind);
        self.metrics.evaluated(evaluation.fuel, error, time);
        usage.add(evaluation.fuel, error.is_some(), time);
        tenant.charge(evaluation.fuel);
    }

    fn count_towards(
        &self,
        trial: &Arc<Trial>,
        is_new: bool,
        (tenant, is_in_a_run): (&Arc<Tenant>, bool),
        given: Given,
        evaluation: &Evaluation<Answer>,
    ) {
        let shadowed = || {
            let call = KeptCall::new(given, evaluation);
            Shadowed { trial: Arc::clone(trial), call, is_in_a_run, since: Instant::now() }
        };
        trial.count(is_new, evaluation.outcome.is_err());
        if trial.is_shadow() && !self.shadows.add(tenant, KeptCall::bytes(given, evaluation), shadowed) {
            lock(&trial.counts).skipped += 1;
        }
    }
}

impl Account {
    /// Counts a run that is over towards its flow's own trial.
    pub(crate) fn close(&self, has_failed: bool) {
        for trial in self.party.trials.iter().filter(|trial| trial.kind == Kind::Flow) {
            let side = [&trial.live, &trial.new].iter().position(|side| side.version == self.party.version);
            side.inspect(|side| trial.count(*side == 1, has_failed));
        }
    }
}

impl Meter for Account {
    fn evaluated(&self, rule: &Rule, given: Given, evaluation: &Evaluation<Answer>, time: Duration) {
        self.metering.count(&self.party.tenant, &self.usage, evaluation, time);
        for trial in self.party.trials.iter().filter(|trial| trial.kind == Kind::Rule) {
            let is_live = trial.live.artifact.digest == rule.digest();
            if is_live || !trial.is_shadow() && trial.new.artifact.digest == rule.digest() {
                self.metering.count_towards(trial, !is_live, (&self.party.tenant, true), given, evaluation);
            }
        }
    }
}
