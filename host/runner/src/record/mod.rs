//! What is kept of a run, and the folder that holds its rules.

mod archive;
pub(crate) mod call;
mod case;
#[cfg(feature = "live")]
mod changes;
#[cfg(feature = "live")]
mod decided;
pub(crate) mod format;
mod lines;
mod open;
pub(crate) mod route;

#[cfg(feature = "live")]
pub(crate) use archive::SEVERAL_ENGINES;
pub use archive::{Archive, Packages, RULES_FOLDER, Setup};
#[cfg(feature = "live")]
pub use changes::{RecordChanges, RecordMark};
#[cfg(feature = "live")]
pub use decided::Decided;
pub use format::{Record, Unreadable};
pub use lines::{Line, Lines};
pub use open::OpenRecord;
pub use route::Decision;
