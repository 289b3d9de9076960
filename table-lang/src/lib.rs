//! What a decision table means. The engine in the sandbox and the proofs on the host are both built with this crate.
//!
//! They share one idea. A table's own values cut all that a field can hold into *atoms*, within which no cell can tell
//! two values apart. A cell is then a set of atoms, and a row a box of such sets.
//!
//! After a change here, rebuild the engines with `make guests`. Only Pointsman's other crates use this one, so it may
//! change in any release.

pub mod account;
pub mod atoms;
pub mod book;
pub mod cells;
mod decide;
pub mod exact;
pub mod formula;
mod index;
pub mod instant;
mod json;
pub mod layout;
pub mod number;
pub mod path;
mod refusal;
pub mod set;
mod terms;
pub mod text;

pub use decide::{Decider, Decision};
