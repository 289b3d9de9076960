//! Storing entries. No caller waits for this, and an entry that cannot be stored is only counted.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use pointsman_base::{Error, ErrorKind, lock, unique_id};
use pointsman_flow::JsonPath;
use pointsman_flow::spans::milliseconds;
use pointsman_runner::hosting::now;
use pointsman_store::Fault;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::book::{Book, Stretch};
use super::entry::{Heading, Pointer};
use super::setups::{KeptFor, KeptSetup, Setups};
use super::subjects::Subjects;
use super::wish::Wish;
use crate::account::Stores;
use crate::after_calls::batches::Batches;
use crate::after_calls::kept::PastCall;
use crate::cores::Cores;
use crate::durable::RunStatus;
use crate::jetstream::{HISTORY, error_of};
use crate::monitoring::metrics::Metrics;
use crate::registry::Registry;
use crate::tenants::Tenant;

const WRITTEN_AT_ONCE: usize = 512;
const RETRY_AFTER: Duration = Duration::from_millis(250);
const WAIT_FOR_OWN_WRITES: Duration = Duration::from_secs(1);
/// What the server adds to a message: its subject, its header and its own record.
pub(crate) const BYTES_PER_MESSAGE: u64 = 160;
/// The oldest history goes in steps of this part of a tenant's share.
const STRETCHES_PER_SHARE: u64 = 64;
const LARGEST_RECORD: usize = 16 << 20;

/// The record of a run that is over, and the setup that it names.
pub(crate) struct PastRun {
    pub(crate) record: Box<RawValue>,
    pub(crate) setup: Arc<KeptSetup>,
}

/// An entry that is ready to be stored.
pub(super) struct Outgoing {
    pub(super) heading: Heading,
    pub(super) key: String,
    /// It is empty if there is none.
    pub(super) record: Vec<u8>,
    /// There is none if it has been stored already.
    pub(super) setup: Option<Arc<KeptSetup>>,
    /// The same for each try, so that the server drops a repeat.
    pub(super) write: String,
}

enum Waiting {
    Call(PastCall, Wish),
    Run(Outgoing),
}

/// Counts as done when it is dropped, whatever came of it.
struct Turn(watch::Sender<[u64; 2]>);

pub(crate) struct History {
    pub(crate) setups: Arc<Setups>,
    batches: Arc<Batches<(Waiting, Turn)>>,
    /// How many entries were handed in, and how many of those are done with.
    turns: watch::Sender<[u64; 2]>,
    /// What this host has written for each prefix, and not yet added to its book.
    unbooked: Mutex<HashMap<String, Vec<Stretch>>>,
    blanked: Vec<JsonPath>,
    registry: Arc<Registry>,
    stores: Arc<Stores>,
    cores: Arc<Cores>,
    metrics: Arc<Metrics>,
    closing: CancellationToken,
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.send_modify(|[_, done]| *done += 1);
    }
}

impl History {
    pub(crate) fn new(
        (setups, registry, stores): (&Arc<Setups>, &Arc<Registry>, &Arc<Stores>),
        (cores, metrics): (&Arc<Cores>, &Arc<Metrics>),
        (work, closing): (&TaskTracker, &CancellationToken),
        blanked: &[JsonPath],
    ) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let this = Weak::clone(this);
            let handle = move |tenant, batch| {
                let this = this.upgrade();
                async move {
                    if let Some(this) = this {
                        this.closing.run_until_cancelled(this.write_batch(&tenant, batch)).await;
                    }
                }
                .boxed()
            };
            Self {
                setups: Arc::clone(setups),
                batches: Batches::at_the_hosts_cost(work, Box::new(handle)),
                turns: watch::Sender::default(),
                unbooked: Mutex::default(),
                blanked: blanked.to_vec(),
                registry: Arc::clone(registry),
                stores: Arc::clone(stores),
                cores: Arc::clone(cores),
                metrics: Arc::clone(metrics),
                closing: closing.clone(),
            }
        })
    }

    /// A larger record is not kept, as it would take the room that its tenant's runs need.
    pub(crate) fn largest_record(&self, tenant: &Tenant) -> usize {
        let of_storage = usize::try_from(self.stores.limit(tenant) / 16).unwrap_or(usize::MAX);
        LARGEST_RECORD.min(of_storage.max(64 << 10)).min(tenant.purse.share() / 32)
    }

    /// Whether this host has anywhere to keep history, if only later.
    pub(crate) fn is_possible(&self) -> bool {
        !self.registry.jetstream.facts_now().is_err_and(|why| why.kind == ErrorKind::NoJetStream)
    }

    fn hand_in(&self, tenant: &Arc<Tenant>, bytes: usize, waiting: impl FnOnce() -> Waiting) {
        let piece = || {
            self.turns.send_if_modified(|[handed_in, _]| {
                *handed_in += 1;
                false
            });
            (waiting(), Turn(self.turns.clone()))
        };
        if !self.is_possible() || !self.batches.add(tenant, bytes, piece) {
            self.metrics.count_error("history");
        }
    }

    pub(crate) fn keep_call(&self, tenant: &Arc<Tenant>, wish: &Wish, bytes: usize, call: impl FnOnce() -> PastCall) {
        self.hand_in(tenant, bytes, || Waiting::Call(call(), wish.clone()));
    }

    /// Keeps a run that was not durable.
    pub(crate) fn keep_run(&self, tenant: &Arc<Tenant>, wish: &Wish, heading: Heading, past: Option<PastRun>) {
        let (record, setup) =
            past.map(|past| (Box::<str>::from(past.record).into_boxed_bytes().into_vec(), past.setup)).unzip();
        let (key, record) = (wish.key(heading.pid.as_deref()), record.unwrap_or_default());
        self.hand_in(tenant, record.len(), || {
            Waiting::Run(Outgoing { heading, key, record, setup, write: unique_id() })
        });
    }

    /// Returns once what this host has answered so far is stored, or after a moment.
    pub(crate) async fn flush(&self) {
        let ([handed_in, _], mut turns) = (*self.turns.borrow(), self.turns.subscribe());
        _ = tokio::time::timeout(WAIT_FOR_OWN_WRITES, turns.wait_for(|[_, done]| *done >= handed_in)).await;
    }

    /// Makes a call's entry. It has no record if that cannot be read back, or is too large. This blocks.
    fn entry_for(&self, tenant: &Tenant, call: &PastCall, wish: &Wish, largest: usize) -> Outgoing {
        let decided = call.decided(tenant);
        let recorded = || {
            let name = format!(
                "{} {:?} {} {}",
                decided.name,
                decided.version,
                decided.rule.digest(),
                decided.given.wants_tags
            );
            let setup =
                self.setups.of(&name, || vec![decided.flow()].into(), decided.limits, &self.setups.engine).ok()?;
            let record = serde_json::to_vec(&decided.record(setup.digest().to_owned(), &self.blanked).ok()?).ok()?;
            (record.len() <= largest).then_some((record, setup))
        };
        let (record, setup) = (decided.given.scope.len() <= largest).then(recorded).flatten().unzip();
        let status = if decided.outcome.is_ok() { RunStatus::Completed } else { RunStatus::Failed };
        let at = milliseconds(decided.given.instant.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
        let heading = Heading::new(None, (decided.name, decided.version), Some(wish), status, at);
        Outgoing { heading, key: wish.key(None), record: record.unwrap_or_default(), setup, write: unique_id() }
    }

    async fn write_batch(self: &Arc<Self>, tenant: &Arc<Tenant>, batch: Vec<(Waiting, Turn)>) {
        let mut batch = batch.into_iter();
        while batch.len() > 0 {
            let (waiting, turns): (Vec<_>, Vec<_>) = batch.by_ref().take(WRITTEN_AT_ONCE).unzip();
            let (this, owner) = (Arc::clone(self), Arc::clone(tenant));
            let prepare = move || {
                let largest = this.largest_record(&owner);
                let ready = |waiting| match waiting {
                    Waiting::Call(call, wish) => this.entry_for(&owner, &call, &wish, largest),
                    Waiting::Run(entry) => entry,
                };
                // Its size is bounded already, and a tenant that is short of memory must still get its history.
                Ok(pointsman_base::room::unpaid(|| Vec::from_iter(waiting.into_iter().map(ready))))
            };
            let mut entries = self.cores.run(tenant.lane("keeping history"), prepare).await.unwrap_or_default();
            let mut lost = turns.len() - entries.len();
            while let Err(why) = self.write_all(tenant, &mut entries).await {
                if why.kind != ErrorKind::Unavailable {
                    lost += entries.len();
                    tenant.may_complain().then(|| tracing::error!(lost, why = why.message, "history is not kept"));
                    break;
                }
                tokio::time::sleep(RETRY_AFTER).await;
            }
            (lost > 0).then(|| self.metrics.errors_of("history").inc_by(lost as u64));
        }
    }

    /// Stores entries, but none of what has been erased. Those that are not stored stay in the list.
    pub(super) async fn write_all(&self, tenant: &Arc<Tenant>, entries: &mut Vec<Outgoing>) -> Result<(), Error> {
        let is_erased = |entry: &Outgoing| {
            self.registry.ledger().erasures.cover(
                &tenant.prefix,
                (&entry.key, entry.heading.pid.as_deref()),
                entry.heading.at,
            )
        };
        self.registry.jetstream.facts_now()?;
        self.registry.catch_up().await?;
        entries.retain(|entry| !is_erased(entry));
        let erasures = self.registry.ledger().erasures.count;
        let mut setups = Vec::from_iter(entries.iter().filter_map(|entry| entry.setup.clone()));
        setups.dedup_by(|left, right| Arc::ptr_eq(left, right));
        for setup in setups {
            self.setups.store(&setup, tenant, KeptFor::History).await.map_err(error_of)?;
        }
        let subjects = Subjects::of(&tenant.prefix);
        let outcomes = join_all(entries.iter().map(|entry| self.write(&subjects, entry))).await;
        // An erasure that began meanwhile may have looked for these before they landed.
        let may_be_late = self.registry.catch_up().await.is_err() || self.registry.ledger().erasures.count != erasures;
        let (mut failure, mut written) = (None, Vec::new());
        for (entry, outcome) in std::mem::take(entries).into_iter().zip(outcomes) {
            match outcome {
                Ok(messages) if may_be_late && is_erased(&entry) => {
                    let api = &self.registry.jetstream.api;
                    stream::iter(messages)
                        .for_each(async |(revision, _)| _ = api.shred(HISTORY.name, revision).await)
                        .await;
                }
                Ok(messages) => written.extend(messages),
                Err(fault) => {
                    entries.push(entry);
                    failure = Some(fault);
                }
            }
        }
        if self.note_written(tenant, written) {
            _ = self.book(&tenant.prefix, Some(tenant), u64::MAX).await;
        }
        failure.map_or(Ok(()), |fault| Err(error_of(fault)))
    }

    /// Gives the revision and the size of each message that it stored. All that holds data has the key in its subject,
    /// so an erasure finds it wherever this was broken off.
    async fn write(
        &self,
        subjects: &Subjects,
        Outgoing { heading, key, record, write, .. }: &Outgoing,
    ) -> Result<Vec<(u64, u64)>, Fault> {
        let api = &self.registry.jetstream.api;
        let mut messages = Vec::new();
        let mut append = async |subject: String, bytes: Vec<u8>| {
            let revision = api.append_once(&subject, &format!("{write}-{}", messages.len()), &bytes).await?;
            messages.push((revision, bytes.len() as u64 + BYTES_PER_MESSAGE));
            Ok::<_, Fault>(revision)
        };
        let room = api.largest_message().max(1);
        let entry = if record.len() <= room {
            heading.encode(record)
        } else {
            let mut whole = heading.clone();
            for piece in record.chunks(room) {
                whole.pieces.push(append(subjects.pieces(key), heading.encode(piece)).await?);
            }
            whole.encode(&[])
        };
        let revision = append(subjects.entries(key), entry).await?;
        if let Some(pid) = &heading.pid {
            append(subjects.pointer(pid), Pointer::encode(key, revision, heading)).await?;
        }
        Ok(messages)
    }

    /// Returns whether so much is not in the tenant's book that it must be added now.
    fn note_written(&self, tenant: &Tenant, mut messages: Vec<(u64, u64)>) -> bool {
        let (most, at) = (self.stores.limit(tenant) / STRETCHES_PER_SHARE, now());
        let mut unbooked = lock(&self.unbooked);
        let stretches = unbooked.entry(tenant.prefix.clone()).or_default();
        messages.sort_unstable();
        for (through, bytes) in messages {
            match stretches.last_mut().filter(|last| last.bytes < most) {
                Some(last) => *last = Stretch { through: through.max(last.through), bytes: last.bytes + bytes, at },
                None => stretches.push(Stretch { through, bytes, at }),
            }
        }
        stretches.len() > 4
    }

    /// The prefixes for which this host has written what their books lack.
    pub(super) fn unbooked(&self) -> Vec<String> {
        lock(&self.unbooked).keys().cloned().collect()
    }

    /// Brings a book up to date, and has the oldest history go that is beyond its tenant's share, or beyond `most`.
    pub(super) async fn book(&self, prefix: &str, tenant: Option<&Tenant>, most: u64) -> Result<Book, Fault> {
        let mut new = lock(&self.unbooked).remove(prefix).unwrap_or_default();
        new.retain(|stretch| !self.registry.ledger().erasures.has_erased_tenant_since(prefix, stretch.at));
        let room = tenant.map_or(most, |tenant| self.stores.room_for_history(tenant).min(most));
        let book = Book::update(&self.registry.jetstream, prefix, room, |book| book.add(&new)).await;
        match (&book, tenant) {
            (Ok(book), Some(tenant)) => tenant.stock.note_history(book.bytes()),
            (Err(_), _) => _ = lock(&self.unbooked).entry(prefix.to_owned()).or_default().splice(..0, new),
            _ => {}
        }
        book
    }

    /// Has a tenant's stock show what all hosts have written of its history.
    pub(crate) async fn freshen(&self, tenant: &Tenant) {
        if self.registry.jetstream.facts_now().is_ok_and(|facts| facts.has_index) {
            _ = self.book(&tenant.prefix, Some(tenant), u64::MAX).await;
        }
    }

    /// Takes erased messages off a book. Each is a revision, and the size of its body.
    pub(crate) async fn note_erased(&self, prefix: &str, messages: &[(u64, usize)]) {
        _ = self.book(prefix, None, u64::MAX).await;
        let subtract = |book: &mut Book| {
            messages.iter().for_each(|(revision, bytes)| book.subtract(*revision, *bytes as u64 + BYTES_PER_MESSAGE));
        };
        _ = Book::update(&self.registry.jetstream, prefix, u64::MAX, subtract).await;
    }
}
