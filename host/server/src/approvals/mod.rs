//! The waits that a person may answer.
//!
//! The store cannot find a wait by who may answer it. So each host reads every timer once, in `following`, and keeps an
//! `index` of them in memory. That only says where to look: what `listing` shows is read from the run itself.

mod following;
mod index;
mod listing;

pub(crate) use following::follow_timers;
pub(crate) use index::Index;
pub(crate) use listing::{ApprovalPage, ApprovalQuery, page};
