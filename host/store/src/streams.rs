//! All that the store asks of the outside.

use std::time::Duration;

/// A sequence of messages with a name of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place<'a> {
    /// By pid.
    Journal(&'a str),
    /// By pid. It keeps only its last message, and that expires.
    Result(&'a str),
    /// By pid and the ticket's name. The queue removes it once a host has acknowledged it.
    Ticket(&'a str, &'a str),
    /// Likewise, and by a group. It holds a ticket that is not due yet.
    Timer(&'a str, &'a str, &'a str),
    /// By pid and run id.
    Signals(&'a str, &'a str),
    /// By run id and a signal's key: that signal is stored. It expires as a result does.
    Receipt(&'a str, &'a str),
    /// By run id: someone has asked for the run to stop. It expires as a result does.
    Stop(&'a str),
    /// A piece of the room that is kept for finishing runs.
    Reserve(usize),
}

/// The kinds of place that can be listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Gives pids.
    Journals,
    /// Gives the parts of each one's place, with spaces between.
    Tickets,
    /// Likewise.
    Timers,
    /// Likewise.
    Signals,
    /// Gives pids.
    Results,
    /// Gives the pieces' numbers.
    Reserve,
}

/// One that is stored.
#[derive(Debug, Clone)]
pub struct Message {
    /// Greater than that of every earlier message in its place.
    pub revision: u64,
    /// As they were written.
    pub bytes: Vec<u8>,
}

/// In bytes.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    /// The most that one entry of a journal holds.
    pub piece: usize,
    /// One piece of the reserve.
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

    /// As the server's limits allow.
    fn sizes(&self) -> Sizes;
}
