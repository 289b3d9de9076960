//! The registry: each name's versions and releases in a stream, beside an object store that has their bytes.
//!
//! The `pointsman` command uses this too, through [`Operator`].

mod authored;
mod changes;
mod collecting;
mod download;
mod entries;
mod handle;
mod hosts;
mod ledger;
mod listing;
mod operator;
mod parcel;
mod tally;
mod upload;

pub use changes::{Changed, Pushed, Release};
pub use download::Form;
pub use entries::{Kind, name_and_version};
pub(crate) use entries::{Reference, TrialEntry, Version, check_version};
pub(crate) use handle::Registry;
pub(crate) use hosts::{ASK_HOSTS, Question, SAY_EVERY, Said, domain_of, tell_hosts};
pub(crate) use ledger::{ENTRY_BYTES, Held, Named, not_stored};
pub use listing::{Listed, ListedTrial, ListedVersion, Listing, Storage};
pub use operator::Operator;
pub use tally::{Arm, Difference, Tally};
pub use upload::Upload;
pub(crate) use upload::compile_stored;
