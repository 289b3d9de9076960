//! Copying the store into a folder while hosts work, and putting it back.
//!
//! Each stream is copied by a snapshot of JetStream's own, which keeps its revisions and times. Journals and the registry
//! refer to those.

mod copying;
mod holding;
mod manifest;
mod restoring;

pub use copying::back_up;
pub(crate) use holding::listen_for_backups;
pub use manifest::Backup;
pub use restoring::restore;
