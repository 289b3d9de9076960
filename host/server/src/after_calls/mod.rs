//! All that follows an evaluation: counting it, charging its tenant, and off the caller's path its shadow,
//! its record and its place in history.

pub(crate) mod batches;
pub(crate) mod kept;
mod meter;
pub(crate) mod recording;
mod shadows;

pub(crate) use meter::{Account, Keeping, Metering, Party};
