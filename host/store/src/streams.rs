//! All that the store asks of the outside.

use std::time::Duration;

/// A sequence of messages with a name of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place<'a> {
    /// A run's journal, by its pid.
    Journal(&'a str),
    /// A run's result, by its pid. Only the last message is kept, and that expires.
    Result(&'a str),
    /// A ticket, by its run's pid and its own name. The queue removes it once a host has acknowledged it.
    Ticket(&'a str, &'a str),
    /// A timer, by its run's pid, its ticket's name and a group. It holds a ticket that is not due yet.
    Timer(&'a str, &'a str, &'a str),
    /// A run's signals, by its pid and its run id.
    Signals(&'a str, &'a str),
    /// A note that a signal is stored, by its run id and the signal's key. It expires as a result does.
    Receipt(&'a str, &'a str),
    /// A note that someone has asked for a run to stop, by its run id. It expires as a result does.
    Stop(&'a str),
    /// A piece of the room that is kept for finishing runs.
    Reserve(usize),
}

/// The kinds of place that can be listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// The pids of the runs that have a journal.
    Journals,
    /// The parts of each ticket's place, with spaces between.
    Tickets,
    /// The parts of each timer's place, with spaces between.
    Timers,
    /// The parts of the place of each run's signals, with spaces between.
    Signals,
    /// The pids of the runs that have a result.
    Results,
    /// Gives the pieces' numbers.
    Reserve,
}

/// A stored message.
#[derive(Debug, Clone)]
pub struct Message {
    /// Greater than that of every earlier message in its place.
    pub revision: u64,
    /// The message, as it was written.
    pub bytes: Vec<u8>,
}

/// The sizes that the store works with, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    /// The most that one entry of a journal holds.
    pub piece: usize,
    /// The size of one piece of the reserve.
    pub reserve_piece: usize,
    /// A journal is not worth shortening by less than this.
    pub slack: usize,
}

/// Why something was not done, or may not have been.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It may pass. A write may have landed, or may yet.
    #[error("{0}")]
    Away(String),
    /// There is no room.
    #[error("the store is full")]
    Full,
    /// Someone else wrote first.
    #[error("another run or host has its place")]
    Conflict,
    /// Trying again will not help.
    #[error("{0}")]
    Lasting(String),
}

/// Where runs are kept. Any call may be slow or fail, and a purge may come undone.
pub trait Streams: Sync {
    /// A place's last message.
    fn last(&self, place: Place<'_>) -> impl Future<Output = Result<Option<Message>, Fault>> + Send;

    /// A place's first message after this revision.
    fn next(&self, place: Place<'_>, after: u64) -> impl Future<Output = Result<Option<Message>, Fault>> + Send;

    /// Adds a message if `after` is the place's last revision, or 0 for none. Returns the new one.
    fn append(&self, place: Place<'_>, after: u64, bytes: &[u8]) -> impl Future<Output = Result<u64, Fault>> + Send;

    /// Removes a place's messages up to this revision, or all. One that fails may have removed the oldest.
    fn purge(&self, place: Place<'_>, through: Option<u64>) -> impl Future<Output = Result<(), Fault>> + Send;

    /// The places of one kind that hold anything.
    fn list(&self, listing: Listing) -> impl Future<Output = Result<Vec<String>, Fault>> + Send;

    /// Changes when all the journals are lost.
    fn era(&self) -> impl Future<Output = Result<String, Fault>> + Send;

    /// What `era` gave at some earlier time.
    fn known_era(&self) -> String;

    /// Waits about this long.
    fn pause(&self, time: Duration) -> impl Future<Output = ()> + Send;

    /// A text that nobody has had before.
    fn unique_id(&self) -> String;

    /// Whether a backup is being made, which needs all that a run under way has stored.
    fn is_being_copied(&self) -> bool {
        false
    }

    /// The sizes that the server's limits allow.
    fn sizes(&self) -> Sizes;
}
