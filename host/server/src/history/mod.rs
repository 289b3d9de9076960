//! Past calls and runs, by the caller's own reference.
//!
//! - An `entry` is a record behind a short heading. Its subject holds the digest of its reference, so finding one
//!   reads no other.
//! - The `writer` stores entries after their callers have their answers. A durable run has a *note* from its submit on,
//!   which says that history is `owed` its entry.
//! - A record names a *setup*, which is its flows and limits. `setups` keeps those, and their rules, in the object store.
//! - Each tenant's `book` adds up its bytes, and has the oldest go. `tending` does what is due, on every host.

mod activity;
mod book;
mod entry;
mod explaining;
mod finding;
pub(crate) mod owed;
mod setups;
pub(crate) mod subjects;
mod tending;
mod wish;
mod writer;

pub(crate) use activity::{ActivityPage, ActivityQuery, activity};
pub use entry::HistoryEntry;
pub(crate) use entry::{Heading, Pointer};
pub(crate) use explaining::{Explained, Reach, explain, files_of, recorded_flow, without_foreign_records};
pub use finding::{HistoryPage, HistoryQuery};
pub(crate) use finding::{Past, Search, Walk, find, not_kept, page};
pub(crate) use setups::{KeptFor, KeptSetup, Setups};
pub(crate) use tending::{book_writes_now, tend};
pub(crate) use wish::Wish;
pub(crate) use writer::{History, PastRun};
