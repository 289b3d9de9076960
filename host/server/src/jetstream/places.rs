//! Where in JetStream each of the store's places lies.

use std::time::Duration;

use pointsman_base::unique_id;
use pointsman_store::{Fault, Listing, Message, Place, Sizes, Streams};
use serde_json::Value;

use super::handle::JetStream;
use super::layout::{QUEUE, RESULTS, RUNS, STOPS, token};
use super::survey::era;

const LARGEST_PIECE: usize = 128 << 10;
/// The reserve then takes an eighth of a limit.
const PIECES_PER_LIMIT: u64 = 256;
const SLACK: usize = 32 << 10;
/// A pid is one token, so no run's subject is like these.
const RESERVE: &str = "reserve.";

fn address(place: Place<'_>) -> (&'static str, String) {
    match place {
        Place::Journal(pid) => (RUNS.name, format!("{}{}", RUNS.prefix, token(pid))),
        Place::Reserve(number) => (RUNS.name, format!("{}{RESERVE}{number}", RUNS.prefix)),
        Place::Ticket(pid, id) => (QUEUE.name, format!("{}{}.{}", QUEUE.prefix, token(pid), token(id))),
        Place::Result(pid) => (RESULTS.name, format!("{}{}", RESULTS.prefix, token(pid))),
        Place::Stop(id) => (RESULTS.name, format!("{STOPS}{}", token(id))),
    }
}

impl Streams for &JetStream {
    async fn last(&self, place: Place<'_>) -> Result<Option<Message>, Fault> {
        let (stream, subject) = address(place);
        self.watched(match place {
            Place::Journal(_) => self.api.last_of_many(stream, &subject).await,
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
            Place::Journal(_) => self.watched(self.api.append_to_many(stream, &subject, after, bytes).await),
            // The keeper itself writes these.
            Place::Reserve(_) => self.api.append(subject, Some(after), bytes).await,
            _ => self.watched(self.api.append(subject, Some(after), bytes).await),
        }
    }

    async fn purge(&self, place: Place<'_>, through: Option<u64>) -> Result<(), Fault> {
        let (stream, subject) = address(place);
        self.watched(self.api.remove(stream, &subject, through).await)
    }

    async fn list(&self, listing: Listing) -> Result<Vec<String>, Fault> {
        let (stream, prefix, rest) = match listing {
            Listing::Journals => (RUNS.name, RUNS.prefix.to_owned(), "*"),
            Listing::Reserve => (RUNS.name, format!("{}{RESERVE}", RUNS.prefix), "*"),
            Listing::Tickets => (QUEUE.name, QUEUE.prefix.to_owned(), "*.*"),
        };
        let name = |subject: &String| {
            let tokens = subject.strip_prefix(&prefix)?.replace('.', " ");
            Some(percent_encoding::percent_decode_str(&tokens).decode_utf8_lossy().into_owned())
        };
        Ok(self.api.subjects(stream, &format!("{prefix}{rest}")).await?.iter().filter_map(name).collect())
    }

    async fn era(&self) -> Result<String, Fault> {
        let info = self.api.call(&format!("STREAM.INFO.{}", RUNS.name), Value::Null).await?;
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

    fn sizes(&self) -> Sizes {
        let piece = self.api.largest_message().min(LARGEST_PIECE);
        let share = self.known_facts().and_then(|facts| usize::try_from(facts.journal_room? / PIECES_PER_LIMIT).ok());
        Sizes { piece, reserve_piece: share.map_or(piece, |share| share.min(piece)), slack: SLACK }
    }
}
