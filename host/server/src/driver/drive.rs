//! Takes a run from its first step to its last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use pointsman_base::room::{self, Loan};
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::Event;
use pointsman_flow::run::{Status, Stop};
use pointsman_flow::spans::milliseconds;
use pointsman_runner::Record;
use pointsman_runner::hosting::Mailbox;
use pointsman_store::{Fault, Lease, Patience, Sleep, Streams};
use pointsman_wire::signals::{FORWARDED, listen};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::allowance::{Allowance, Write};
use super::saver::Save;
use super::waiting::{post, read_letter};
use super::working::Working;
use crate::account::{Kind, take_needed};
use crate::after_calls::{Account, Keeping, Party};
use crate::backend::{Backend, Updates};
use crate::driver::under_way::Listed;
use crate::history::{Heading, PastRun};
use crate::host::bus::Bus;
use crate::host::shared::Shared;
use crate::jetstream::{JetStream, error_of};
use crate::tenants::Tenant;
use crate::traces::{TRACE_PARENT, TRACE_STATE};

const REST_AFTER: Duration = Duration::from_millis(100);
/// A run whose peers are slow spends at most a few hundredths of its time on packing and unpacking.
const WAIT_PER_PACKING: u32 = 100;
const LOOK_WHILE_IN_DEBT_EVERY: Duration = Duration::from_millis(100);

pub(crate) type HostLease<'a> = Lease<'a, &'a JetStream>;

/// A run that is over.
#[derive(Serialize, ToSchema)]
pub(crate) struct RunResult {
    pub(crate) pid: String,
    /// `completed`, `failed` or `stopped`. A node whose failure nothing handles fails the run.
    #[schema(value_type = String)]
    pub(crate) status: Status,
    #[schema(value_type = Value)]
    pub(crate) context: Box<RawValue>,
    /// There is an error for each node that failed, and one for the run if it did.
    pub(crate) errors: Vec<Value>,
    /// Over all its rules.
    fuel: u64,
    /// The flow's, if it is from the registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    /// The names of the signals that it got, and that ended no wait.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unused_signals: Vec<String>,
}

/// How a run's stay on this host ends.
pub(crate) enum Driven {
    Ended(Box<Ended>),
    /// The run only waits, and can leave this host. Only a run with a lease does that.
    Waits(Sleep),
}

impl Driven {
    /// The end of a run that had no lease, and so cannot have left its host.
    pub(crate) fn ended(self) -> Result<Ended, Error> {
        let Self::Ended(ended) = self else {
            return Err(Error::unavailable("a run that is not durable left its host"));
        };
        Ok(*ended)
    }
}

/// A run that is over, of which nobody has been told.
pub(crate) struct Ended {
    pub(crate) result: RunResult,
    /// When the run's timeout would have ended it.
    pub(crate) deadline: Option<Instant>,
    events: Vec<Event>,
    /// Its record, if that goes to a file.
    record: Option<Record>,
    /// Its record, if that is kept with its result or in history.
    pub(crate) past: Option<PastRun>,
    /// Its flow, and when it began, in Unix milliseconds.
    began: (String, u64),
    /// The headers that lead to its trace.
    pub(crate) trace: Vec<(String, String)>,
    pub(crate) account: Arc<Account>,
    pub(crate) allowance: Allowance,
    _loan: Loan,
}

fn is_wanted(listed: &Listed, deadline: Option<Instant>) -> bool {
    listed.stop().is_none() && deadline.is_none_or(|deadline| Instant::now() < deadline)
}

/// A write waits out any outage. It waits for room until its run is stopped, or out of time.
pub(crate) fn patience(host: &Shared, listed: &Listed, deadline: Option<Instant>) -> impl Fn(&Fault) -> bool + Sync {
    move |fault| {
        if *fault != Fault::Full {
            return true;
        }
        host.jetstream.note_blocked();
        is_wanted(listed, deadline)
    }
}

/// A durable run goes back to the queue whether its tenant or its host is short of memory.
async fn as_its_work<T: Send + 'static>(
    host: &Shared,
    working: Box<Working>,
    work: impl FnOnce(Box<Working>) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (tenant, flow) = (Arc::clone(&working.account.party.tenant), working.flow.clone());
    let is_durable = working.saver.is_some();
    let done = host.cores.run(tenant.lane_for(&flow, working.stakes()), move || work(working)).await;
    done.map_err(
        |why| if is_durable && why.kind == ErrorKind::Busy { Error::of(ErrorKind::Quota, why.message) } else { why },
    )
}

async fn on_core<T: Send + 'static>(
    host: &Shared,
    working: Box<Working>,
    work: impl FnOnce(&mut Working) -> Result<T, Error> + Send + 'static,
) -> Result<(Box<Working>, T), Error> {
    as_its_work(host, working, move |mut working| work(&mut working).map(|done| (working, done))).await
}

/// A run that is under way is not failed for its tenant's quota. It waits, unless it is stopped or out of time.
async fn await_fuel(tenant: &Tenant, listed: &Listed, deadline: Option<Instant>) {
    while let Some(debt) = tenant.fuel_debt()
        && is_wanted(listed, deadline)
    {
        tokio::time::sleep(debt.min(LOOK_WHILE_IN_DEBT_EVERY)).await;
    }
}

async fn fetch_mail(lease: &mut HostLease<'_>, mailbox: &Mailbox, working: &mut Working) -> Result<(), Error> {
    let (purse, loan) = (&working.account.party.tenant.purse, &mut working.loan);
    let has_room = |bytes| purse.lend(bytes).map(|more| loan.add(more)).is_ok();
    let fetched = mailbox.fetch(async { lease.signals(has_room).await?.into_iter().map(read_letter).collect() }).await;
    fetched.map_err(|fault| match fault {
        Fault::Full => Error::of(ErrorKind::Quota, "there is no memory for its signals"),
        other => error_of(other),
    })
}

/// Stores the run's changes. It returns false if the journal is lost, and a checkpoint is needed instead.
async fn store(
    (host, listed): (&Shared, &Listed),
    lease: &mut HostLease<'_>,
    working: &mut Working,
    save: Save,
    patience: Patience<'_>,
) -> Result<bool, Error> {
    let tenant = &working.account.party.tenant;
    let write = match &save {
        Save::Whole(state) => Write { kind: Kind::Run, bytes: state.len(), beside: 0 },
        Save::Changes(changes) => Write { kind: Kind::Run, bytes: changes.len(), beside: lease.bytes() },
    };
    let _charge = working.allowance.make_room(host, tenant, listed, write).await?;
    let is_saved = match save {
        Save::Whole(state) => lease.checkpoint(&state, patience).await.map(|()| true),
        Save::Changes(changes) => lease.add_changes(&changes, patience).await,
    };
    let is_saved = is_saved.map_err(error_of)?;
    if let Some(bundle) = working.unsaved_bundle.take() {
        lease.insist(patience, || bundle.upload(&host.jetstream, tenant)).await.map_err(error_of)?;
    }
    Ok(is_saved)
}

/// Adds the changes that ended a run to its journal, which fails if another host has taken the run over. Nothing else
/// keeps this host from storing the result, though the other may have got a different reply and acted on it.
///
/// It does not wait for room, as only results make room in a full store.
async fn store_end(
    host: &Shared,
    tenant: &Arc<Tenant>,
    lease: &mut HostLease<'_>,
    changes: &[u8],
) -> Result<(), Error> {
    let _charge = host.stores.note(tenant, Kind::Run, changes.len() as u64);
    match lease.add_changes(changes, &|fault| *fault != Fault::Full).await {
        Ok(_) | Err(Fault::Full) => Ok(()),
        Err(fault) => Err(error_of(fault)),
    }
}

/// Drives a run until it ends or waits. With a lease, nothing leaves this host before the checkpoint that holds it.
pub(crate) async fn drive(
    host: &Shared,
    listed: &Listed,
    mut working: Box<Working>,
    backend: Option<&Backend>,
    mut lease: Option<&mut HostLease<'_>>,
) -> Result<Driven, Error> {
    listed.stop_through(working.run.stopper());
    let mailbox = working.run.mailbox();
    if let Some(mailbox) = &mailbox {
        listed.signal_through(mailbox, lease.is_some());
        host.running.nudge(listed.pid());
    }
    let deadline = working.run.time_left().and_then(|left| Instant::now().checked_add(left));
    let patience = patience(host, listed, deadline);
    let backend = backend.zip(host.bus.as_ref());
    let mut updates = backend.map(|(backend, bus)| Updates::new(backend, &bus.client, working.settings.clone()));
    let mut rest_after = REST_AFTER;
    let last_update = loop {
        if tokio::time::timeout(rest_after, working.run.wait()).await.is_err() {
            let packing;
            (working, packing) = on_core(host, working, |working| Ok(working.rest())).await?;
            rest_after = rest_after.max(WAIT_PER_PACKING * packing);
            working.run.wait().await;
        }
        await_fuel(&working.account.party.tenant, listed, deadline).await;
        if let Some((lease, mailbox)) = lease.as_mut().zip(mailbox.as_ref()).filter(|_| working.run.needs_mail()) {
            fetch_mail(lease, mailbox, &mut working).await?;
        }
        let wants_checkpoint = lease.as_ref().is_some_and(|lease| lease.wants_checkpoint());
        let update = updates.as_ref().map(Updates::due);
        let mut output;
        (working, output) = on_core(host, working, move |working| working.burst(wants_checkpoint, update)).await?;
        while let Some((lease, save)) = lease.as_mut().zip(output.save.take()) {
            lease.note_taken(&mailbox.as_ref().map(Mailbox::taken).unwrap_or_default());
            if output.has_progressed {
                lease.note_progress();
            }
            if !store((host, listed), lease, &mut working, save, &patience).await? {
                (working, output.save) = on_core(host, working, Working::save_whole).await?;
            }
        }
        publish(host, output.events).await;
        if working.run.is_over() {
            if let Some((lease, Save::Changes(changes))) = lease.as_mut().zip(output.last_changes) {
                lease.note_taken(&mailbox.as_ref().map(Mailbox::taken).unwrap_or_default());
                store_end(host, &working.account.party.tenant, lease, &changes).await?;
            }
            break output.update;
        } else if let Some((updates, document)) = updates.as_mut().zip(output.update) {
            updates.progress(document).await;
        }
        if let Some(sleep) = working.sleep(host.store().0.sizes().piece).filter(|_| listed.stop().is_none()) {
            working.run.wind_down().await;
            return Ok(Driven::Waits(sleep));
        }
    };
    if let Some((lease, mailbox)) = lease.zip(mailbox.as_ref()) {
        lease.note_taken(&mailbox.taken());
        fetch_mail(lease, mailbox, &mut working).await?;
    }
    working.run.wind_down().await;
    let largest = host.history.largest_record(&working.account.party.tenant);
    let mut ended = as_its_work(host, working, move |working| end(*working, deadline, largest)).await?;
    if let Some((updates, document)) = updates.zip(last_update)
        && let Some(error) = updates.last(document, &mut ended.events).await
    {
        ended.result.status = Status::Failed;
        ended.result.errors.push(error);
    }
    Ok(Driven::Ended(Box::new(ended)))
}

/// Makes the result of a run that is over. This blocks.
fn end(mut working: Working, deadline: Option<Instant>, largest_record: usize) -> Result<Ended, Error> {
    working.unpack()?;
    let goes_to_a_file = working.largest_record.is_none();
    if !goes_to_a_file {
        working.run.keep_record_if_spare();
    }
    // Its result is written out, and once more to be stored or sent.
    let (context, other) = working.run.bytes();
    let written = 2 * (context + other);
    room::need(|| written)?;
    let unused_signals = working.run.mailbox().map(|mailbox| mailbox.untaken()).unwrap_or_default();
    let (run, mut record) = working.run.finish();
    let past = record.as_mut().zip(working.setup).and_then(|(record, setup)| {
        let in_the_file = std::mem::replace(&mut record.rules, setup.digest().to_owned());
        let text = to_raw_value(record).ok().filter(|text| text.get().len() <= largest_record);
        record.rules = in_the_file;
        Some(PastRun { record: text?, setup })
    });
    let record = record.filter(|_| goes_to_a_file);
    let began = (working.flow, milliseconds(Duration::from_nanos(working.settings.instant)));
    let trace =
        [TRACE_PARENT, TRACE_STATE].iter().filter_map(|name| working.settings.meta.remove_entry(*name)).collect();
    let result = RunResult {
        pid: working.settings.pid,
        status: run.status().unwrap_or(Status::Failed),
        context: to_raw_value(run.context()).map_err(Error::input)?,
        errors: run.errors().to_vec(),
        fuel: run.fuel(),
        version: working.account.party.version.clone(),
        unused_signals,
    };
    let Working { events, account, allowance, mut loan, .. } = working;
    loan.add(take_needed());
    if record.is_none() {
        drop(run);
        loan.shrink_to(written);
    }
    Ok(Ended { result, deadline, events, record, past, began, trace, account, allowance, _loan: loan })
}

/// Records the run, and publishes its last events.
pub(crate) async fn announce(host: &Shared, listed: Listed, ended: Ended) -> RunResult {
    let Ended { result, events, record, past, began: (flow, at), account, .. } = ended;
    if let Party { tenant, keeping: Keeping::InHistory(wish), version, .. } = &account.party {
        let heading =
            Heading::new(Some(&result.pid), (&flow, version.as_deref()), Some(wish), result.status.into(), at);
        host.history.keep_run(tenant, wish, heading, past);
    }
    account.close(result.status == Status::Failed || !result.errors.is_empty());
    host.recording.keep(record).await;
    // Whoever hears of the end may use the pid again at once.
    drop(listed);
    publish(host, events).await;
    host.metrics.count_run(&result.status.to_string());
    tracing::debug!(pid = result.pid, status = %result.status, errors = result.errors.len(), "a run ended");
    result
}

/// A run that does not outlive this host.
pub(crate) async fn in_memory(
    host: &Arc<Shared>,
    listed: Listed,
    working: Box<Working>,
    backend: Option<&Backend>,
) -> Result<RunResult, Error> {
    let listener = host.bus.as_ref().zip(working.run.mailbox()).map(|(bus, mailbox)| {
        let (cores, tenant) = (Arc::clone(&host.cores), Arc::clone(&working.account.party.tenant));
        let post = move |signal| Box::pin(post(Arc::clone(&cores), Arc::clone(&tenant), mailbox.clone(), signal)) as _;
        listen(&bus.connections, &[FORWARDED], listed.pid(), Arc::new(post))
    });
    let _listening = OptionFuture::from(listener).await;
    let driven = {
        let mut driven = std::pin::pin!(drive(host, &listed, working, backend, None));
        match host.closing.run_until_cancelled(&mut driven).await {
            Some(ended) => ended?,
            None => {
                host.running.stop(listed.pid(), Stop::Internal("the host shut down".to_owned()));
                driven.await?
            }
        }
    };
    Ok(announce(host, listed, driven.ended()?).await)
}

async fn publish(host: &Shared, events: Vec<Event>) {
    let Some(Bus { client, .. }) = &host.bus else { return };
    let mut headers = async_nats::HeaderMap::new();
    headers.insert("rs", host.config.name.as_str());
    for mut event in events {
        let mut text = serde_json::to_string(&event).unwrap_or_default();
        // One that is too large must not leave a gap in `seq`.
        if text.len() + 1024 > client.max_payload() {
            event.detail = json!({"msg": "the detail is larger than the server's `max_payload`"});
            text = json!(event).to_string();
        }
        _ = client.publish_with_headers(host.config.event_subject.clone(), headers.clone(), text.into()).await;
    }
}
