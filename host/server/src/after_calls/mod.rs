//! All that follows an evaluation: counting it, charging its tenant, and off the caller's path its shadow and its record.

mod batches;
mod kept;
mod meter;
pub(crate) mod recording;
mod shadows;

pub(crate) use meter::{Account, Metering, Party};
