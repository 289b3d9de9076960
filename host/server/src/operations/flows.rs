//! Running flows, and answering for their runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use pointsman_base::{Error, ErrorKind, json};
use pointsman_store::{Listing, Naming, Streams, Submission};
use serde_json::{Value, json};

use super::request::{Payload, unknown};
use crate::backend::Backend;
use crate::durable;
use crate::jetstream::error_of;
use crate::library::Bundle;
use crate::runs::{self, Origin, Working};
use crate::shared::Shared;

async fn bundle_of(host: &Shared, id: &str) -> Result<Arc<Bundle>, Error> {
    match host.library.catalog().flows.get(id) {
        Some(bundle) => Ok(Arc::clone(bundle)),
        None => Err(unknown(host, id, "flow", |all| all.flows.keys().collect()).await),
    }
}

/// Blocks.
fn read_context(payload: &[u8]) -> Result<Value, Error> {
    let malformed = |why: &dyn std::fmt::Display| Error::input(format!("the context is not JSON: {why}"));
    match str::from_utf8(payload).map_err(|why| malformed(&why))? {
        "" => Ok(json!({})),
        text => json::parse(text).map_err(|why| malformed(&why)),
    }
}

/// Runs a flow in memory, and returns its result as JSON.
pub(crate) async fn run_flow(host: &Arc<Shared>, id: &str, context: impl Payload) -> Result<String, Error> {
    let bundle = bundle_of(host, id).await?;
    let _place = runs::admit(host, id)?;
    let settings = runs::settings(host);
    let listed = host.running.list(&settings.pid).ok_or_else(|| durable::conflict(&settings.pid))?;
    let own = Arc::clone(host);
    let start = move || {
        Ok(Working::new(&own, runs::begin(&own, &bundle.flows.digest, read_context(context.as_ref())?, settings)?))
    };
    let result = runs::in_memory(host, listed, host.cores.run(id, start).await?, None).await?;
    serde_json::to_string(&result).map_err(Error::input)
}

/// Stores a durable run, and returns its pid. A repeat with the same `pid` is the same run.
pub(crate) async fn submit(
    host: &Shared,
    id: &str,
    context: impl Payload,
    pid: Option<String>,
) -> Result<String, Error> {
    let facts = host.jetstream.facts().await?;
    let bundle = bundle_of(host, id).await?;
    let mut settings = runs::settings(host);
    let naming = if pid.is_some() { Naming::Repeatable } else { Naming::Random };
    settings.pid = pid.unwrap_or(settings.pid);
    let pid = settings.pid.clone();
    let (library, digest) = (Arc::clone(&host.library), bundle.flows.digest.clone());
    let write_out = move || {
        let context = read_context(context.as_ref())?;
        let body = Origin { bundle: Some(digest.clone()), backend: None }.submission(&context, &settings);
        // A run that could never start is refused, not accepted and then failed.
        library.flow(&digest)?.start(context, settings).map(|_| body).map_err(Error::input)
    };
    // Not in the lane of its runs, whose backlog is what the queue is for.
    let body = host.cores.run(&format!("submit {id}"), write_out).await?;
    bundle.upload(&host.jetstream).await.map_err(error_of)?;
    durable::accept(host, &facts, Submission { pid: &pid, flow: id, naming, body: &body }).await?;
    Ok(pid)
}

/// Accepts a backend's request for a run, and returns its pid. It is durable if there is JetStream.
///
/// The backend is asked nothing before it has its answer: it may be waiting for that with its only thread.
pub(crate) async fn submit_for_backend(host: &Arc<Shared>, body: &str) -> Result<String, Error> {
    let (backend, settings) = Backend::read(body, runs::settings(host))?;
    let pid = settings.pid.clone();
    let flow = backend.flow_id().to_owned();
    if host.draining.is_cancelled() {
        return Err(Error::unavailable("the host is draining"));
    }
    match host.jetstream.facts().await {
        Ok(facts) => {
            let body = Origin { bundle: None, backend: Some(backend) }.submission(&Value::Null, &settings);
            let submission = Submission { pid: &pid, flow: &flow, naming: Naming::Reusable, body: &body };
            return durable::accept(host, &facts, submission).await.map(|()| pid);
        }
        Err(why) if why.kind != ErrorKind::NoJetStream => return Err(why),
        Err(_) => {}
    }
    let listed = host.running.list(&pid).ok_or_else(|| durable::conflict(&pid))?;
    let place = runs::admit(host, &flow)?;
    let host = Arc::clone(host);
    host.work.clone().spawn(async move {
        let _place = place;
        match runs::until_set_up(&host, &listed, || runs::start_for_backend(&host, &backend, settings.clone())).await {
            Ok((_, working)) => runs::in_memory(&host, listed, working, Some(&backend)).await,
            Err(why) => runs::in_memory(&host, listed, runs::stand_in(&host, &flow, &settings, &why)?, None).await,
        }
    });
    Ok(pid)
}

/// The pids of the runs under way. A backend's liveness probe needs an answer, so JetStream gets only a moment to add
/// the other hosts'.
pub(crate) async fn list(host: &Shared) -> BTreeSet<String> {
    let jetstream = &*host.jetstream;
    let stored = async { jetstream.facts_now().ok().and(Some(jetstream))?.list(Listing::Journals).await.ok() };
    let stored = tokio::time::timeout(Duration::from_secs(1), stored).await;
    stored.ok().flatten().into_iter().flatten().chain(host.running.pids()).collect()
}
