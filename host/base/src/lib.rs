//! What all of Pointsman's crates share: errors, the names of settings, and reading files and JSON.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod error;
pub mod files;
pub mod json;
pub mod pace;
pub mod room;
mod scan;
mod setting;
mod suggest;

pub use error::{Error, ErrorKind};
pub use setting::Setting;
pub use suggest::{misspelt_member, nearest};

/// A random id. Knowing one tells nothing of another, as a pid, a job's id or an inbox is all that guards what it names.
pub fn unique_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
