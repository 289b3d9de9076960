//! What all of Pointsman's crates share: errors and findings, the names of settings, and reading files and JSON.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod error;
pub mod files;
mod finding;
mod hit;
pub mod json;
pub mod pace;
mod place;
pub mod room;
mod scan;
mod setting;
mod suggest;

pub use error::{Error, ErrorKind};
pub use finding::{Finding, Severity};
pub use hit::Hit;
pub use place::Place;
pub use setting::{Setting, Spelling};
pub use suggest::{did_you_mean, misspelt_member, nearest};

/// A random id. Knowing one tells nothing of another, as a pid, a job's id or an inbox is all that guards what it names.
pub fn unique_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Locks a mutex even if a thread panicked while it held it, since one crashed job must not stop all others.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
