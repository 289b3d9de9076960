//! From what a journal holds to a run that can take its next step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::room::Loan;
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::run::{Settings, Stop};
use pointsman_runner::hosting;
use pointsman_store::Saved;

use crate::account;
use crate::after_calls::{Keeping, Party};
use crate::driver::under_way::Listed;
use crate::driver::{self, HostLease, Origin, Saver, Setback, Stage, Stored, StoredChanges, Working};
use crate::host::shared::Shared;
use crate::jetstream::{Objects, STATE_OBJECTS, error_of};
use crate::tenants::Tenant;

const WAIT_FOR_TENANT: Duration = Duration::from_secs(5);

/// A journal, read as far as can be without its flow.
pub(super) struct Journal {
    pub(super) stored: Stored,
    changes: Vec<Vec<u8>>,
    _loan: Loan,
}

enum Resumed {
    Ready(Box<Working>),
    /// Its flows and context are yet to be fetched.
    ForBackend(Box<Settings>),
}

fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let parsed = str::from_utf8(bytes).map_err(Error::input).and_then(json::parse);
    parsed.map_err(|why| why.about("the stored run cannot be read"))
}

impl Journal {
    /// Parses a run as it was saved. This blocks.
    pub(super) fn read(Saved { whole, changes }: Saved, mut loan: Loan) -> Result<Arc<Self>, Error> {
        // The run's own state stays text here, so this needs no more room than the loan has.
        let stored =
            serde_json::from_slice(&whole).map_err(|why| Error::input(why).about("the stored run cannot be read"))?;
        drop(whole);
        loan.shrink_to(loan.bytes() / 2);
        Ok(Arc::new(Self { stored, changes, _loan: loan }))
    }

    /// The stage that the run was saved at, with all changes since. This blocks.
    pub(super) fn stage(&self) -> Result<Option<Stage>, Error> {
        self.stored.stage.as_ref().map(|stage| self.up_to_date(stage.get().as_bytes())).transpose()
    }

    fn up_to_date(&self, stage: &[u8]) -> Result<Stage, Error> {
        let mut stage: Stage = parse(stage)?;
        if let Stage::Running { state, events, recording } = &mut stage {
            for changes in &self.changes {
                let changes: StoredChanges = parse(changes)?;
                changes.state.apply_to(state);
                match changes.recording.zip(recording.as_mut()) {
                    Some((changes, open)) => changes.apply_to(open),
                    // Its record grew too large, and was given up.
                    None => *recording = None,
                }
                *events = changes.events;
            }
        }
        Ok(stage)
    }

    /// Sets the run up from the stage that it was saved at. This blocks.
    fn resume(&self, host: &Shared, party: Party, stage: Stage, asleep_since: Option<u64>) -> Result<Resumed, Error> {
        let bundle = self.stored.bundle.as_deref().unwrap_or_default();
        match stage {
            Stage::Queued { mut settings, .. } if self.stored.backend.is_some() => {
                settings.tolerates_failures = true;
                Ok(Resumed::ForBackend(settings))
            }
            Stage::Queued { context, settings } => {
                Ok(Resumed::Ready(driver::begin(host, party, bundle, context, *settings)?))
            }
            Stage::Running { mut state, events, recording } => {
                let (flow, flow_bytes) = driver::flow_for(host, &party.tenant, bundle)?;
                state.tolerate_failures(self.stored.backend.is_some());
                let ready = host.recording.go_on(
                    hosting::restore(&flow, *state, asleep_since)?,
                    (&party.tenant, bundle),
                    recording,
                );
                let mut working = Working::new(host, party, ready, flow_bytes);
                working.events = events;
                Ok(Resumed::Ready(working))
            }
            Stage::Done(_) => Err(Error::input("a result stands where a run should")),
        }
    }
}

/// A tenant's run never goes on without its tenant's terms. This host's file may lag behind another's, so it waits a while.
async fn tenant_of(host: &Shared, origin: &Origin) -> Result<Arc<Tenant>, Error> {
    let Some(name) = &origin.tenant else { return Ok(Arc::clone(&host.tenants.operator)) };
    let started = Instant::now();
    while host.tenants.named(name).is_err() && started.elapsed() < WAIT_FOR_TENANT {
        tokio::time::sleep(WAIT_FOR_TENANT / 20).await;
    }
    host.tenants.named(name)
}

pub(super) async fn resume(
    host: &Arc<Shared>,
    listed: &Listed,
    lease: &HostLease<'_>,
    flow: &str,
    journal: &Arc<Journal>,
) -> Result<Box<Working>, Setback> {
    let object = match &journal.stored.object {
        Some(name) => Objects::new(&host.jetstream.api, STATE_OBJECTS).get(name, usize::MAX).await.map_err(error_of)?,
        None => None,
    };
    let mut origin = journal.stored.origin();
    let tenant = tenant_of(host, &origin).await?;
    let known = host.catalog.known_flow(&tenant, flow).filter(|_| origin.backend.is_none());
    let trials = known.map(|known| known.trials.clone()).unwrap_or_default();
    let party = Party {
        tenant: Arc::clone(&tenant),
        version: origin.version.clone(),
        trials,
        keeping: Keeping::Durable(origin.history_key.clone()),
    };
    let (own_host, own_journal, asleep_since) = (Arc::clone(host), Arc::clone(journal), lease.asleep_since());
    let read = move || {
        let stage = own_journal.stored.stage.as_ref().map(|stage| stage.get().as_bytes()).or(object.as_deref());
        let stage = stage.ok_or_else(|| Error::of(ErrorKind::NotFound, "the run's stored state is gone"))?;
        own_journal.resume(&own_host, party, own_journal.up_to_date(stage)?, asleep_since)
    };
    let resumed = host.cores.run(tenant.lane_for(flow, driver::SETTING_UP), read).await.map_err(Setback::of_job)?;
    let mut working = match (resumed, &origin.backend) {
        (Resumed::Ready(working), _) => working,
        (Resumed::ForBackend(settings), Some(backend)) if listed.stop().is_none() => {
            let deadline = Instant::now().checked_add(settings.timeout);
            let (bundle, mut working) = driver::start_for_backend(
                host,
                (&tenant, Keeping::Durable(origin.history_key.clone())),
                backend,
                *settings,
            )
            .await?;
            let patience = driver::patience(host, listed, deadline);
            let stored = lease.insist(&patience, || bundle.upload(&host.jetstream, &tenant)).await.map_err(error_of)?;
            drop(host.stores.note(&tenant, account::Kind::Bundle, stored));
            origin.bundle = Some(bundle.artifact.digest.clone());
            working.unsaved_bundle = Some(bundle);
            working
        }
        (Resumed::ForBackend(_), _) => return Err(listed.stop().unwrap_or(Stop::User).into()),
    };
    working.saver = Some(Saver::new(origin));
    working.allowance = driver::Allowance::of(lease.bytes());
    Ok(working)
}
