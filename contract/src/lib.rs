//! What the host and the engines inside the sandbox must read in the same way. Both are built with this crate.
//!
//! After a change here, rebuild the engines with `make guests`. Programs use the crate `pointsman`, and this one may
//! change in any release.

pub mod fields;
pub mod shape;
pub mod source;
pub mod yaml;
