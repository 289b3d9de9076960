//! JSON as people and Go programs write it.

pub use pointsman_base::json::{JsonError, parse};
