//! Getting a run ready for its first step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind, Setting};
use pointsman_flow::run::{Settings, Stop};
use pointsman_runner::{LoadedFlow, fresh_settings, hosting};
use serde_json::Value;

use super::working::Working;
use crate::account::Stakes;
use crate::after_calls::{Keeping, Party};
use crate::backend::{Backend, read_context};
use crate::catalog::Served;
use crate::cores::shares::Share;
use crate::driver::under_way::Listed;
use crate::host::shared::Shared;
use crate::tenants::{RunPlace, Tenant};

const FIRST_RETRY_AFTER: Duration = Duration::from_millis(250);
const RETRY_AT_LEAST_EVERY: Duration = Duration::from_secs(2);
/// A rule that takes too long to compile may only have met a busy machine, but not every time.
const MOST_TIMEOUTS: u32 = 3;

/// Why a run is not set up.
pub(crate) enum Setback {
    Ends(Stop),
    MayPass(Error),
    /// Its tenant or its host is short of memory.
    NoRoom(Error),
}

impl Setback {
    /// The setback that a job's failure on a core amounts to.
    pub(crate) fn of_job(why: Error) -> Self {
        if matches!(why.kind, ErrorKind::Quota | ErrorKind::Busy) { Self::NoRoom(why) } else { why.into() }
    }

    /// The stop for a run that cannot wait for room any longer.
    pub(crate) fn into_stop(self) -> Stop {
        match self {
            Self::Ends(why) => why,
            Self::MayPass(why) | Self::NoRoom(why) => Stop::Internal(why.to_string()),
        }
    }
}

/// What is at stake in setting up a run that has been acknowledged. It is never too large for good, as its tenant's
/// share can be raised.
pub(crate) const SETTING_UP: Stakes = Stakes::Run { holds: 0, too_large: ErrorKind::Quota };

impl From<Stop> for Setback {
    fn from(why: Stop) -> Self {
        Self::Ends(why)
    }
}

impl From<Error> for Setback {
    fn from(why: Error) -> Self {
        match why.kind {
            kind if kind.is_transient() => Self::MayPass(why),
            ErrorKind::Trap => Self::Ends(Stop::Internal(why.to_string())),
            _ => Self::Ends(Stop::BadRequest(why.to_string())),
        }
    }
}

/// A place for a run that is not durable.
pub(crate) fn admit(host: &Shared, tenant: &Arc<Tenant>, flow: &str) -> Result<(RunPlace, Share), Error> {
    let own = tenant.take_run_place()?;
    let shared = host.run_places.take(tenant.sharer(flow), 1).ok_or_else(|| {
        let why = format!(
            "the host has too many runs under way, or too many of this flow ({})",
            Setting::ConcurrentRuns.flag()
        );
        Error::of(ErrorKind::Busy, why)
    });
    Ok((own, shared?))
}

/// The operator's limits, for a new run.
pub(crate) fn settings(host: &Shared) -> Settings {
    let fresh = fresh_settings();
    let mut settings = host.config.limits.clone();
    settings.pid = fresh.pid;
    settings.instant = fresh.instant;
    settings.seed = fresh.seed;
    settings
}

/// Loads a run's flow, and says how much memory that takes. This blocks.
pub(crate) fn flow_for(host: &Shared, tenant: &Tenant, bundle: &str) -> Result<(LoadedFlow, usize), Error> {
    let (flow, bytes) = host.catalog.shelf().measured_flow(bundle)?;
    Ok((hosting::under(flow, &tenant.terms().limits), bytes))
}

/// Sets up a new run. This blocks.
pub(crate) fn begin(
    host: &Shared,
    party: Party,
    bundle: &str,
    context: Value,
    mut settings: Settings,
) -> Result<Box<Working>, Error> {
    // A queued run's settings come from the store, which does not keep how messages spell them.
    settings.caps.spelling = host.config.limits.caps.spelling;
    let (flow, flow_bytes) = flow_for(host, &party.tenant, bundle)?;
    let mut ready = flow.start(context, settings).map_err(Error::input)?;
    if matches!(party.keeping, Keeping::Durable(_)) {
        hosting::date_from_submit(&mut ready);
    }
    let ready = host.recording.begin(ready, (&party.tenant, bundle), party.keeping.needs_record());
    Ok(Working::new(host, party, ready, flow_bytes))
}

/// Fetches a backend's flows and context, and sets the run up.
pub(crate) async fn start_for_backend(
    host: &Arc<Shared>,
    (tenant, keeping): (&Arc<Tenant>, Keeping),
    backend: &Backend,
    mut settings: Settings,
) -> Result<(Arc<Served>, Box<Working>), Setback> {
    let client = &host.bus()?.client;
    let flows = backend.fetch_flows(client, &settings).await?;
    let answer = backend.fetch_context(client, &settings).await?;
    let (own, owner) = (Arc::clone(host), Arc::clone(tenant));
    let start = move || {
        let context;
        (context, settings.header) = read_context(&answer)?;
        let bundle = own.catalog.bundle(flows, settings.meta.get("Pointsman-Key").map(String::as_bytes))?;
        let working =
            begin(&own, Party::new(&owner, &bundle, keeping), &bundle.served.artifact.digest, context, settings)?;
        Ok((bundle.served, working))
    };
    host.cores.run(tenant.lane_for(backend.flow_id(), SETTING_UP), start).await.map_err(Setback::of_job)
}

/// An acknowledged run waits out what may pass, until it is stopped or a run's time is up. For want of memory it does
/// not wait here, where it holds some.
pub(crate) async fn until_set_up<T, F: Future<Output = Result<T, Setback>>>(
    host: &Shared,
    listed: &Listed,
    mut attempt: impl FnMut() -> F,
) -> Result<T, Setback> {
    let started = Instant::now();
    let mut pause = FIRST_RETRY_AFTER;
    let mut timeouts = 0;
    loop {
        let why = match attempt().await {
            Ok(ready) => return Ok(ready),
            Err(Setback::MayPass(why)) => why,
            Err(other) => return Err(other),
        };
        timeouts += u32::from(why.kind == ErrorKind::Timeout);
        if timeouts == MOST_TIMEOUTS || started.elapsed() > host.config.limits.timeout {
            return Err(Stop::Internal(why.to_string()).into());
        } else if pause == FIRST_RETRY_AFTER {
            tracing::warn!(pid = listed.pid(), why = why.message, "a run cannot start for now");
        }
        tokio::time::sleep(pause).await;
        pause = RETRY_AT_LEAST_EVERY.min(2 * pause);
        listed.stop().map_or(Ok(()), Err)?;
    }
}

/// Stands in for a run that cannot be set up, so that it ends with events and a result like any other.
pub(crate) fn stand_in(host: &Shared, flow: &str, settings: &Settings, why: &Stop) -> Result<Box<Working>, Error> {
    let party = Party {
        tenant: host.tenants.owner_or_operator(&settings.pid),
        version: None,
        trials: Vec::new(),
        keeping: Keeping::Nothing,
    };
    Ok(Working::new(host, party, (hosting::failed_before_start(flow, settings, why)?, None), 0))
}
