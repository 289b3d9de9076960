//! The life of a durable run in its store. Nothing here does I/O, reads a clock or draws a random number: it asks
//! [`Streams`], which is JetStream in a host and a hostile model of it in the tests.
//!
//! A run is a *journal*, a *ticket* and at last a *result*.
//!
//! - The journal is only appended to, and each entry names the one before it. So of two hosts that both think they
//!   have a run, only one gets past its next write, and a write that lands late or twice does nothing.
//! - The result is written once, and outranks whatever the journal says. Only an erasure replaces it, with an empty one.
//! - The ticket waits in a queue, and comes round again when its host falls silent. It holds nothing that the journal
//!   does not, so a lost one is made anew.
//!
//! A run that only waits has a *timer* in place of its ticket, and any run may have *signals*.
//!
//! `life` has the states, and the table of what to do in each. The other files carry those steps out.
//!
//! It serves Pointsman's other crates, and may change in any release.

mod entry;
mod erasing;
mod journal;
mod lease;
mod life;
mod mending;
mod reserve;
mod signals;
mod store;
mod streams;
mod waiting;
mod weighing;
mod writing;

pub use entry::Ticket;
pub use journal::Saved;
pub use lease::{Lease, Taken};
pub use mending::LooseEnd;
pub use reserve::RESERVE_PIECES;
pub use signals::{Sending, Sent};
pub use store::{Naming, Standing, Store, Submission};
pub use streams::{Fault, Listing, Message, Place, Sizes, Streams};
pub use waiting::{Sleep, Sleeper};
pub use writing::Patience;
