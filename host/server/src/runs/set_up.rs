//! Getting a run ready for its first step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind, Setting};
use pointsman_flow::run::{Settings, Stop};
use pointsman_runner::{ReadyRun, fresh_settings, hosting};
use serde_json::Value;

use super::working::Working;
use crate::backend::{Backend, read_context};
use crate::library::Bundle;
use crate::running::Listed;
use crate::shared::Shared;
use crate::shares::Share;

const FIRST_RETRY_AFTER: Duration = Duration::from_millis(250);
const RETRY_AT_LEAST_EVERY: Duration = Duration::from_secs(2);
/// A rule that takes too long to compile may only have met a busy machine, but not every time.
const MOST_TIMEOUTS: u32 = 3;

/// Why a run is not set up.
pub(crate) enum Setback {
    Ends(Stop),
    MayPass(Error),
}

impl From<Stop> for Setback {
    fn from(why: Stop) -> Self {
        Self::Ends(why)
    }
}

impl From<Error> for Setback {
    fn from(why: Error) -> Self {
        match why.kind {
            kind if kind.is_transient() => Self::MayPass(why),
            ErrorKind::Trap => Self::Ends(Stop::Internal(why.message)),
            _ => Self::Ends(Stop::BadRequest(why.message)),
        }
    }
}

/// A place for a run that is not durable.
pub(crate) fn admit(host: &Shared, flow: &str) -> Result<Share, Error> {
    host.run_places.take(flow, 1).ok_or_else(|| {
        let why =
            format!("the host has too many runs under way, or too many of this flow ({})", Setting::ConcurrentRuns);
        Error::of(ErrorKind::Busy, why)
    })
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

/// Blocks.
pub(crate) fn begin(host: &Shared, bundle: &str, context: Value, settings: Settings) -> Result<ReadyRun, Error> {
    Ok(host.recording.begin(host.library.flow(bundle)?.start(context, settings).map_err(Error::input)?))
}

/// Fetches a backend's flows and context, and sets the run up.
pub(crate) async fn start_for_backend(
    host: &Arc<Shared>,
    backend: &Backend,
    mut settings: Settings,
) -> Result<(Arc<Bundle>, Box<Working>), Setback> {
    let flows = backend.fetch_flows(&host.client, &settings).await?;
    let answer = backend.fetch_context(&host.client, &settings).await?;
    let own = Arc::clone(host);
    let start = move || {
        let context;
        (context, settings.header) = read_context(&answer)?;
        let bundle = own.library.bundle(flows, |_, _| None)?;
        let ready = begin(&own, &bundle.flows.digest, context, settings)?;
        Ok((bundle, Working::new(&own, ready)))
    };
    Ok(host.cores.run(backend.flow_id(), start).await?)
}

/// An acknowledged run waits out what may pass, until it is stopped or a run's time is up.
pub(crate) async fn until_set_up<T, F: Future<Output = Result<T, Setback>>>(
    host: &Shared,
    listed: &Listed,
    mut attempt: impl FnMut() -> F,
) -> Result<T, Stop> {
    let started = Instant::now();
    let mut pause = FIRST_RETRY_AFTER;
    let mut timeouts = 0;
    loop {
        let why = match attempt().await {
            Ok(ready) => return Ok(ready),
            Err(Setback::Ends(why)) => return Err(why),
            Err(Setback::MayPass(why)) => why,
        };
        timeouts += u32::from(why.kind == ErrorKind::Timeout);
        if timeouts == MOST_TIMEOUTS || started.elapsed() > host.config.limits.timeout {
            return Err(Stop::Internal(why.message));
        } else if pause == FIRST_RETRY_AFTER {
            tracing::warn!(pid = listed.pid(), why = why.message, "a run cannot start for now");
        }
        tokio::time::sleep(pause).await;
        pause = RETRY_AT_LEAST_EVERY.min(2 * pause);
        listed.stop().map_or(Ok(()), Err)?;
    }
}

/// For a run that cannot be had, so that it ends with events and a result like any other.
pub(crate) fn stand_in(host: &Shared, flow: &str, settings: &Settings, why: &Stop) -> Result<Box<Working>, Error> {
    Ok(Working::new(host, hosting::failed_before_start(flow, settings, why)?))
}
