//! JetStream as a few maps. A call waits until the history picks it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use pointsman_store::{Fault, Listing, Message, Place, Sizes, Streams};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    Journal(String),
    Result(String),
    Ticket(String, String),
    Timer(String, String, String),
    Signals(String, String),
    Receipt(String, String),
    Stop(String),
    Reserve(usize),
}

#[derive(Debug, Clone)]
pub(crate) enum Call {
    Last(Name),
    Next(Name, u64),
    Append(Name, u64, Vec<u8>),
    Purge(Name, u64),
    List(Listing),
    Era,
    Pause,
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    message: Option<Message>,
    number: u64,
    names: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) places: BTreeMap<Name, BTreeMap<u64, Vec<u8>>>,
    pub(crate) purged: Vec<(Name, u64, Vec<u8>)>,
    pub(crate) room: usize,
    pub(crate) era: u64,
    pub(crate) known_era: u64,
    /// Every result that was ever stored, by pid.
    pub(crate) results: Vec<(String, Vec<u8>)>,
    /// By task.
    pub(crate) calls: BTreeMap<usize, Call>,
    pub(crate) replies: BTreeMap<usize, Result<Reply, Fault>>,
    counter: u64,
}

impl Model {
    pub(crate) fn used(&self) -> usize {
        self.places.values().flat_map(BTreeMap::values).map(Vec::len).sum()
    }

    pub(crate) fn remove(&mut self, name: &Name, through: u64) {
        let Some(messages) = self.places.get_mut(name) else { return };
        let removed = messages.extract_if(..=through, |_, _| true);
        self.purged.extend(removed.map(|(revision, bytes)| (name.clone(), revision, bytes)));
        if messages.is_empty() {
            self.places.remove(name);
        }
    }

    pub(crate) fn carry_out(&mut self, call: &Call) -> Result<Reply, Fault> {
        let message = |(revision, bytes): (&u64, &Vec<u8>)| Message { revision: *revision, bytes: bytes.clone() };
        let mut reply = Reply::default();
        match call {
            Call::Last(name) => reply.message = self.places.get(name).and_then(BTreeMap::last_key_value).map(message),
            Call::Next(name, after) => {
                reply.message = self.places.get(name).and_then(|place| place.range(after + 1..).next()).map(message)
            }
            Call::Append(name, after, bytes) => reply.number = self.append(name, *after, bytes)?,
            Call::Purge(name, through) => self.remove(name, *through),
            Call::List(listing) => {
                reply.names.extend(self.places.keys().filter_map(|name| match (listing, name) {
                    (Listing::Journals, Name::Journal(pid)) => Some(pid.clone()),
                    (Listing::Tickets, Name::Ticket(pid, id)) => Some(format!("{pid} {id}")),
                    (Listing::Timers, Name::Timer(pid, name, group)) => Some(format!("{pid} {name} {group}")),
                    (Listing::Signals, Name::Signals(pid, id)) => Some(format!("{pid} {id}")),
                    (Listing::Reserve, Name::Reserve(number)) => Some(number.to_string()),
                    _ => None,
                }));
            }
            Call::Era => reply.number = self.era,
            Call::Pause => {}
        }
        Ok(reply)
    }

    fn append(&mut self, name: &Name, after: u64, bytes: &[u8]) -> Result<u64, Fault> {
        if self.places.get(name).and_then(|place| place.keys().last().copied()).unwrap_or(0) != after {
            return Err(Fault::Conflict);
        } else if self.used() + bytes.len() > self.room {
            return Err(Fault::Full);
        }
        let place = self.places.entry(name.clone()).or_default();
        if let Name::Result(pid) = name {
            place.clear();
            self.results.push((pid.clone(), bytes.to_vec()));
        }
        self.counter += 1;
        place.insert(self.counter, bytes.to_vec());
        Ok(self.counter)
    }
}

/// One task's way to the model.
pub(crate) struct Line {
    pub(crate) model: Arc<Mutex<Model>>,
    pub(crate) task: usize,
}

fn name(place: Place) -> Name {
    match place {
        Place::Journal(pid) => Name::Journal(pid.into()),
        Place::Result(pid) => Name::Result(pid.into()),
        Place::Ticket(pid, id) => Name::Ticket(pid.into(), id.into()),
        Place::Timer(pid, name, group) => Name::Timer(pid.into(), name.into(), group.into()),
        Place::Signals(pid, id) => Name::Signals(pid.into(), id.into()),
        Place::Receipt(id, key) => Name::Receipt(id.into(), key.into()),
        Place::Stop(id) => Name::Stop(id.into()),
        Place::Reserve(number) => Name::Reserve(number),
    }
}

impl Line {
    pub(crate) fn model(&self) -> MutexGuard<'_, Model> {
        self.model.lock().unwrap()
    }

    pub(crate) async fn call(&self, call: Call) -> Result<Reply, Fault> {
        self.model().calls.insert(self.task, call);
        std::future::poll_fn(|_| self.model().replies.remove(&self.task).map_or(Poll::Pending, Poll::Ready)).await
    }
}

impl Streams for Line {
    async fn last(&self, place: Place<'_>) -> Result<Option<Message>, Fault> {
        Ok(self.call(Call::Last(name(place))).await?.message)
    }

    async fn next(&self, place: Place<'_>, after: u64) -> Result<Option<Message>, Fault> {
        Ok(self.call(Call::Next(name(place), after)).await?.message)
    }

    async fn append(&self, place: Place<'_>, after: u64, bytes: &[u8]) -> Result<u64, Fault> {
        Ok(self.call(Call::Append(name(place), after, bytes.to_vec())).await?.number)
    }

    async fn purge(&self, place: Place<'_>, through: Option<u64>) -> Result<(), Fault> {
        self.call(Call::Purge(name(place), through.unwrap_or(u64::MAX))).await.map(drop)
    }

    async fn list(&self, listing: Listing) -> Result<Vec<String>, Fault> {
        Ok(self.call(Call::List(listing)).await?.names)
    }

    async fn era(&self) -> Result<String, Fault> {
        Ok(self.call(Call::Era).await?.number.to_string())
    }

    fn known_era(&self) -> String {
        self.model().known_era.to_string()
    }

    async fn pause(&self, _: Duration) {
        _ = self.call(Call::Pause).await;
    }

    fn unique_id(&self) -> String {
        let mut model = self.model();
        model.counter += 1;
        model.counter.to_string()
    }

    fn sizes(&self) -> Sizes {
        Sizes { piece: 200, reserve_piece: 200, slack: 4 }
    }
}
