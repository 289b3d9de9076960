//! The registry: each name's versions and releases in a stream, beside an object store that has their bytes.
//!
//! The `pointsman` command uses this too. Of it, only [`Publisher`] is kept from one release to the next.

mod changes;
mod collecting;
mod entries;
mod handle;
mod hosts;
mod ledger;
mod listing;
mod parcel;
mod publisher;
mod tally;
mod upload;

pub use changes::{Changed, Pushed, Release};
pub use entries::Kind;
pub(crate) use entries::{Reference, TrialEntry, Version, check_version};
pub(crate) use handle::Registry;
pub(crate) use hosts::{ASK_HOSTS, Question, SAY_EVERY, Said, domain_of, tell_hosts};
pub(crate) use ledger::{ENTRY_BYTES, Held, Named, not_stored};
pub use listing::{Listed, ListedTrial, ListedVersion, Listing, Storage};
pub use publisher::{Operator, Publisher};
pub use tally::{Arm, Difference, Tally};
pub use upload::Upload;

pub use crate::artifacts::named_rules;
