//! Where in JetStream each of the store's places lies.

use std::time::{Duration, Instant};

use pointsman_base::{lock, unique_id};
use pointsman_store::{Fault, Listing, Message, Place, Sizes, Streams};
use serde_json::Value;

use super::api::era;
use super::handle::JetStream;
use super::layout::{QUEUE, RECEIPTS, RESULTS, RUNS, SIGNALS, STOPS, TIMERS, token, untoken};
use crate::tenants::tenant_in;

const LARGEST_PIECE: usize = 128 << 10;
/// The reserve then takes an eighth of a limit.
const PIECES_PER_LIMIT: u64 = 256;
const SLACK: usize = 32 << 10;
/// A pid is one token, so no run's subject is like these.
const RESERVE: &str = "reserve.";

/// Stands for the tenant in the subject of one of the operator's timers. No token is like it.
const NO_TENANT: &str = "~";

/// A tenant's sheet lies among the receipts, and so lasts as long as its results do. No run's id is like this.
const SHEETS: &str = "~sheet.";

fn sheet_subject(tenant: &str) -> String {
    format!("{RECEIPTS}{SHEETS}{}", token(tenant))
}

/// The parts of a place, with spaces between.
fn parts_of(tokens: &str) -> String {
    untoken(&tokens.replace('.', " "))
}

fn address(place: Place<'_>) -> (&'static str, String) {
    match place {
        Place::Journal(pid) => (RUNS.name, format!("{}{}", RUNS.prefix, token(pid))),
        Place::Reserve(number) => (RUNS.name, format!("{}{RESERVE}{number}", RUNS.prefix)),
        Place::Ticket(pid, id) => (QUEUE.name, format!("{}{}.{}", QUEUE.prefix, token(pid), token(id))),
        Place::Timer(pid, name, group) => {
            let tenant = tenant_in(pid).filter(|name| !name.is_empty()).map_or(NO_TENANT.to_owned(), token);
            (TIMERS.name, format!("{}{tenant}.{}.{}.{}", TIMERS.prefix, token(pid), token(name), token(group)))
        }
        Place::Signals(pid, id) => (SIGNALS.name, format!("{}{}.{}", SIGNALS.prefix, token(pid), token(id))),
        Place::Receipt(id, key) => (RESULTS.name, format!("{RECEIPTS}{}.{}", token(id), token(key))),
        Place::Result(pid) => (RESULTS.name, format!("{}{}", RESULTS.prefix, token(pid))),
        Place::Stop(id) => (RESULTS.name, format!("{STOPS}{}", token(id))),
    }
}

impl JetStream {
    /// The server counts them, and sends no names.
    pub(crate) async fn waiting_runs_of(&self, tenant: &str) -> Result<u64, Fault> {
        self.api.count_subjects(TIMERS.name, &format!("{}{}.>", TIMERS.prefix, token(tenant))).await
    }

    /// A tenant's timers, as [`Listing::Timers`] gives them.
    pub(crate) async fn timers_of(&self, tenant: &str) -> Result<Vec<String>, Fault> {
        let prefix = format!("{}{}.", TIMERS.prefix, token(tenant));
        self.api
            .subjects(TIMERS.name, &format!("{prefix}>"), |subject| subject.strip_prefix(&prefix).map(parts_of))
            .await
    }

    pub(crate) async fn sheet_of(&self, tenant: &str) -> Result<Option<Message>, Fault> {
        self.api.last(RESULTS.name, &sheet_subject(tenant)).await
    }

    pub(crate) async fn write_sheet(&self, tenant: &str, after: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.api.append(sheet_subject(tenant), Some(after), bytes).await.map(drop)
    }

    pub(crate) async fn remove_sheet(&self, tenant: &str) -> Result<(), Fault> {
        self.api.delete_last(RESULTS.name, &sheet_subject(tenant)).await
    }

    /// Overwrites all that a place holds.
    pub(crate) async fn shred(&self, place: Place<'_>) -> Result<(), Fault> {
        let (stream, subject) = address(place);
        self.api.shred_all(stream, &subject).await
    }

    /// Overwrites the signals of every run that has had this pid.
    pub(crate) async fn shred_signals(&self, pid: &str) -> Result<(), Fault> {
        self.api.shred_all(SIGNALS.name, &format!("{}{}.*", SIGNALS.prefix, token(pid))).await
    }

    /// Gives `take` each name of a listing, for a caller that keeps only some.
    pub(crate) async fn for_each_in(&self, listing: Listing, mut take: impl FnMut(String)) -> Result<(), Fault> {
        let (stream, prefix, rest) = match listing {
            Listing::Journals => (RUNS.name, RUNS.prefix.to_owned(), "*"),
            Listing::Reserve => (RUNS.name, format!("{}{RESERVE}", RUNS.prefix), "*"),
            Listing::Tickets => (QUEUE.name, QUEUE.prefix.to_owned(), "*.*"),
            Listing::Timers => (TIMERS.name, TIMERS.prefix.to_owned(), ">"),
            Listing::Signals => (SIGNALS.name, SIGNALS.prefix.to_owned(), ">"),
            Listing::Results => (RESULTS.name, RESULTS.prefix.to_owned(), "*"),
        };
        let name = |subject: &str| {
            let rest = subject.strip_prefix(&prefix)?;
            Some(parts_of(if listing == Listing::Timers { rest.split_once('.')?.1 } else { rest }))
        };
        self.api
            .for_each_subject(stream, &format!("{prefix}{rest}"), |subject| {
                name(subject).into_iter().for_each(&mut take)
            })
            .await
    }
}

impl Streams for &JetStream {
    async fn last(&self, place: Place<'_>) -> Result<Option<Message>, Fault> {
        let (stream, subject) = address(place);
        self.watched(match place {
            Place::Journal(_) | Place::Signals(..) => self.api.last_of_many(stream, &subject).await,
            _ => self.api.last(stream, &subject).await,
        })
    }

    async fn next(&self, place: Place<'_>, after: u64) -> Result<Option<Message>, Fault> {
        let (stream, subject) = address(place);
        self.watched(self.api.next(stream, &subject, after).await)
    }

    async fn append(&self, place: Place<'_>, after: u64, bytes: &[u8]) -> Result<u64, Fault> {
        let (stream, subject) = address(place);
        match place {
            Place::Journal(_) | Place::Signals(..) => {
                self.watched(self.api.append_to_many(stream, &subject, after, bytes).await)
            }
            // The keeper itself writes these.
            Place::Reserve(_) => self.api.append(subject, Some(after), bytes).await,
            _ => self.watched(self.api.append(subject, Some(after), bytes).await),
        }
    }

    async fn purge(&self, place: Place<'_>, through: Option<u64>) -> Result<(), Fault> {
        let (stream, subject) = address(place);
        self.watched(match place {
            // A purge has the server go through all the consumer's pending timers.
            Place::Timer(..) => self.api.delete_last(stream, &subject).await,
            _ => self.api.remove(stream, &subject, through).await,
        })
    }

    async fn list(&self, listing: Listing) -> Result<Vec<String>, Fault> {
        let mut names = Vec::new();
        self.for_each_in(listing, |name| names.push(name)).await?;
        Ok(names)
    }

    async fn era(&self) -> Result<String, Fault> {
        let info = self.api.call_about(RUNS.name, "INFO", Value::Null).await?;
        Ok(era(&info))
    }

    fn known_era(&self) -> String {
        self.known_facts().map(|facts| facts.journals_era.clone()).unwrap_or_default()
    }

    async fn pause(&self, time: Duration) {
        // Spread out, so that all that waited do not come back at once.
        tokio::time::sleep(time.mul_f64(0.5 + fastrand::f64())).await;
    }

    fn unique_id(&self) -> String {
        unique_id()
    }

    fn is_being_copied(&self) -> bool {
        lock(&self.copied_until).is_some_and(|until| Instant::now() < until)
    }

    fn sizes(&self) -> Sizes {
        let piece = self.api.largest_message().min(LARGEST_PIECE);
        let share = self.known_facts().and_then(|facts| usize::try_from(facts.journal_room? / PIECES_PER_LIMIT).ok());
        Sizes { piece, reserve_piece: share.map_or(piece, |share| share.min(piece)), slack: SLACK }
    }
}
