//! The registry: each name's versions and releases in a stream, beside an object store that has their bytes.
//!
//! The `pointsman` command uses this too, through [`Operator`].

mod acts;
mod audit;
mod authored;
mod changes;
mod collecting;
mod download;
mod entries;
mod erasures;
mod handle;
mod hosts;
mod ledger;
mod listing;
mod note;
mod operator;
mod parcel;
mod revocations;
mod tally;
mod upload;

pub use audit::{AuditEntry, AuditPage, AuditQuery};
pub use changes::{Changed, Pushed, Release};
pub use download::Form;
pub use entries::{Action, Kind, name_and_version};
pub(crate) use entries::{Erasing, ErasureEntry, Reference, TrialEntry, Version, check_version};
pub(crate) use handle::Registry;
pub(crate) use hosts::{ASK_HOSTS, Question, SAY_EVERY, Said, alert_hosts, domain_of, tell_hosts};
pub(crate) use ledger::{ENTRY_BYTES, Held, Ledger, Named, not_stored};
pub use listing::{Listed, ListedTrial, ListedVersion, Listing, Storage};
pub(crate) use note::{LONGEST_PERSON, Note};
pub use operator::Operator;
pub use revocations::Revocation;
pub use tally::{Arm, Difference, Tally};
pub use upload::Upload;
pub(crate) use upload::compile_stored;
