//! A run's signals. Each is added after the one before it, beside the journal, which only the run's host may write.
//!
//! Every entry of the journal says which signals the run had taken when it was saved. So a signal is used up together
//! with the step that it caused, or not at all.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::entry::{Identity, Mail, Stamp, Ticket};
use crate::lease::{Lease, READING};
use crate::life::Life;
use crate::store::Store;
use crate::streams::{Fault, Message, Place, Streams};
use crate::writing::Need;

const FORMAT: u32 = 1;
/// This many tries are plenty, as one of the writers that race wins each round.
const MOST_TRIES: u32 = 200;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// A signal to store.
#[derive(Debug, Clone, Copy)]
pub struct Sending<'a> {
    /// The pid of the run that the signal is for.
    pub pid: &'a str,
    /// Signals to one run with the same key are one, for as long as results are kept. One word.
    pub key: Option<&'a str>,
    /// Whether the answer to a repeat is `Sent::Repeated`, in place of the first one's.
    pub tells_repeats: bool,
    /// What the run's host is given.
    pub body: &'a [u8],
    /// How many signals the run may have that it has not taken.
    pub most_kept: u64,
}

/// What came of a [`Sending`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    /// The run has it, or will.
    Stored,
    /// The same, and a host has the run, which should look for signals.
    StoredForHost,
    /// The run had one with the same key before.
    Repeated,
    /// There is no such run.
    Unknown,
    /// The run has ended without it.
    TooLate,
    /// The run keeps too many already.
    TooMany,
}

/// The line before a signal's body.
#[derive(Serialize, Deserialize)]
struct Heading {
    format: u32,
    chain: String,
    /// The signal's number, counted from 1.
    number: u64,
    key: Option<String>,
    /// Names the one sending that stored it, among those that raced with the same key.
    #[serde(default)]
    writer: String,
}

/// Says which signal a key stands for.
#[derive(Default, Serialize, Deserialize)]
struct Receipt {
    #[serde(flatten)]
    stamp: Stamp,
    #[serde(default)]
    writer: String,
}

pub(crate) struct StoredSignal {
    heading: Heading,
    message: Message,
}

impl StoredSignal {
    fn decode(mut message: Message) -> Result<Self, Fault> {
        let end = message.bytes.iter().position(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let heading = serde_json::from_slice(&message.bytes[..end]).ok();
        let heading = heading.filter(|heading: &Heading| heading.format == FORMAT);
        let heading = heading.ok_or_else(|| Fault::Lasting("a stored signal needs a newer Pointsman".to_owned()))?;
        message.bytes.drain(..end);
        Ok(Self { heading, message })
    }

    pub(crate) fn stamp(&self) -> Stamp {
        Stamp { chain: self.heading.chain.clone(), revision: self.message.revision }
    }
}

pub(crate) async fn last_signal(streams: &impl Streams, run: &Identity) -> Result<Option<StoredSignal>, Fault> {
    streams.last(Place::Signals(&run.pid, &run.id)).await?.map(StoredSignal::decode).transpose()
}

impl<S: Streams> Store<S> {
    /// Stores a signal, and wakes its run. After `Fault::Away`, it may be stored too.
    pub async fn signal(&self, sending: Sending<'_>) -> Result<Sent, Fault> {
        let seen = self.look(sending.pid).await?;
        let Some(head) = seen.live_head() else {
            let Some(result) = seen.result.as_ref().filter(|_| !seen.is_erased()) else { return Ok(Sent::Unknown) };
            let receipt = self.receipt(&result.header.run, sending.key).await?;
            let was_taken = receipt.is_some_and(|receipt| result.header.mail.has_taken(&receipt.stamp));
            return Ok(if was_taken && !sending.tells_repeats { Sent::Stored } else { Sent::TooLate });
        };
        match self.add_signal(&head.header.run, &head.header.mail, sending).await? {
            // The first sender may have died before it woke the run, so a repeat is passed on too.
            Some((stamp, is_repeat)) => {
                let sent = self.pass_on(&head.header.run, &stamp).await?;
                Ok(if is_repeat && sending.tells_repeats { Sent::Repeated } else { sent })
            }
            None => Ok(Sent::TooMany),
        }
    }

    /// Whether a wait has taken the signal with this key, as far as the run has been saved.
    pub async fn has_taken(&self, pid: &str, key: &str) -> Result<bool, Fault> {
        let seen = self.look(pid).await?;
        let Some(last) = seen.live_head().or(seen.result.as_ref()) else { return Ok(false) };
        let receipt = self.receipt(&last.header.run, Some(key)).await?;
        Ok(receipt.is_some_and(|receipt| last.header.mail.has_taken(&receipt.stamp)))
    }

    /// Stores a signal, and says whether it was there before. It gives `None` if the run has too many.
    async fn add_signal(
        &self,
        run: &Identity,
        mail: &Mail,
        sending: Sending<'_>,
    ) -> Result<Option<(Stamp, bool)>, Fault> {
        let writer = self.0.unique_id();
        for tries in 1..=MOST_TRIES {
            let last = last_signal(&self.0, run).await?;
            // Every signal before the last has its receipt, so no key can come in twice.
            if let Some((last, key)) = last.as_ref().and_then(|last| Some((last, last.heading.key.as_deref()?))) {
                self.write_receipt(run, key, &Receipt { stamp: last.stamp(), writer: last.heading.writer.clone() })
                    .await?;
            }
            if let Some(receipt) = self.receipt(run, sending.key).await? {
                // After a conflict, it may be our own write that landed.
                return Ok(Some((receipt.stamp, receipt.writer != writer)));
            }
            let (chain, count, revision) = match last {
                Some(StoredSignal { heading, message }) => (heading.chain, heading.number, message.revision),
                None => (self.0.unique_id(), 0, 0),
            };
            let taken = if mail.chain == chain { mail.taken } else { 0 };
            if count.saturating_sub(taken) >= sending.most_kept {
                return Ok(None);
            }
            let key = sending.key.map(str::to_owned);
            let heading = Heading { format: FORMAT, chain, number: count + 1, key, writer: writer.clone() };
            let bytes = [&serde_json::to_vec(&heading).unwrap_or_default()[..], b"\n", sending.body].concat();
            match self.0.append(Place::Signals(&run.pid, &run.id), revision, &bytes).await {
                Err(Fault::Conflict) => self.0.pause(Duration::from_millis(tries.into()).min(LONGEST_PAUSE)).await,
                stored => {
                    let receipt = Receipt { stamp: Stamp { chain: heading.chain, revision: stored? }, writer };
                    if let Some(key) = sending.key {
                        // If this fails, the next signal does it.
                        _ = self.write_receipt(run, key, &receipt).await;
                    }
                    return Ok(Some((receipt.stamp, false)));
                }
            }
        }
        Err(Fault::Away("other signals to this run keep getting in the way".to_owned()))
    }

    /// The run may have left its host, or ended, while the signal was stored.
    async fn pass_on(&self, run: &Identity, stamp: &Stamp) -> Result<Sent, Fault> {
        let era = self.0.known_era();
        let seen = self.look(&run.pid).await?;
        let Some(head) = seen.live_head().filter(|head| head.header.run.id == run.id) else {
            let Some(result) = seen.result.filter(|result| result.header.run.id == run.id) else {
                return Err(Fault::Away("the run has gone while the signal was stored".to_owned()));
            };
            _ = self.0.purge(Place::Signals(&run.pid, &run.id), None).await;
            return Ok(if result.header.mail.has_taken(stamp) { Sent::Stored } else { Sent::TooLate });
        };
        if seen.life() == Life::Waiting && head.header.wakes_for(stamp) {
            self.wake(&Ticket::of(&head.header, era)).await?;
        }
        Ok(if seen.life() == Life::Held { Sent::StoredForHost } else { Sent::Stored })
    }

    async fn receipt(&self, run: &Identity, key: Option<&str>) -> Result<Option<Receipt>, Fault> {
        let Some(key) = key else { return Ok(None) };
        let stored = self.0.last(Place::Receipt(&run.id, key)).await?;
        Ok(stored.map(|stored| serde_json::from_slice(&stored.bytes).unwrap_or_default()))
    }

    async fn write_receipt(&self, run: &Identity, key: &str, receipt: &Receipt) -> Result<(), Fault> {
        let place = Place::Receipt(&run.id, key);
        self.write_once(place, &serde_json::to_vec(receipt).unwrap_or_default(), Need::NewWork).await
    }
}

impl<S: Streams> Lease<'_, S> {
    /// The signals that the run has not taken, and that this lease has not given before, oldest first.
    ///
    /// One that is missing was taken by a later owner, or by one whose journal was lost since.
    ///
    /// `has_room` is told the size of each. If it says no, this fails with `Fault::Full`, and the run must be released.
    pub async fn signals(&mut self, mut has_room: impl FnMut(usize) -> bool) -> Result<Vec<Message>, Fault> {
        let mut admit = |message: Message| has_room(message.bytes.len()).then_some(message).ok_or(Fault::Full);
        let streams = &self.store.0;
        let last = READING.insist(streams, || last_signal(streams, &self.pen.header.run)).await?;
        let Some(last) = last else { return Ok(Vec::new()) };
        if last.heading.chain != self.mail.chain {
            self.mail = Mail { chain: last.heading.chain.clone(), ..Mail::default() };
        }
        let mut found = Vec::new();
        if !std::mem::replace(&mut self.has_given_kept, true) {
            for revision in self.mail.kept.clone() {
                match self.signal_after(revision - 1).await?.filter(|kept| kept.message.revision == revision) {
                    Some(kept) => found.push(admit(kept.message)?),
                    None => {
                        self.check_still_held().await?;
                        self.note_taken(&[revision]);
                    }
                }
            }
        }
        while self.mail.count() < last.heading.number {
            let is_last = self.mail.count() + 1 == last.heading.number;
            let earlier = if is_last { None } else { self.signal_after(self.mail.read).await? };
            let next = earlier.as_ref().filter(|next| next.heading.chain == last.heading.chain).unwrap_or(&last);
            let missing = next.heading.number.saturating_sub(self.mail.count() + 1);
            if missing > 0 {
                self.check_still_held().await?;
                self.mail.taken += missing;
            }
            self.mail.read = next.message.revision;
            self.mail.kept.push(next.message.revision);
            found.push(admit(next.message.clone())?);
        }
        Ok(found)
    }

    async fn signal_after(&self, revision: u64) -> Result<Option<StoredSignal>, Fault> {
        let (streams, Identity { pid, id, .. }) = (&self.store.0, &self.pen.header.run);
        let next = READING.insist(streams, || streams.next(Place::Signals(pid, id), revision)).await?;
        next.map(StoredSignal::decode).transpose()
    }

    /// The next save, or the result, has what came of the signals with these revisions.
    pub fn note_taken(&mut self, revisions: &[u64]) {
        let before = self.mail.kept.len();
        self.mail.kept.retain(|kept| !revisions.contains(kept));
        self.mail.taken += (before - self.mail.kept.len()) as u64;
    }
}
