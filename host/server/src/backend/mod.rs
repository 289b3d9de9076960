//! Inflowenger's backend: it asks for a run, and holds the flows and the context.

mod ask;
mod request;
mod sources;
mod updates;

pub(crate) use sources::{Backend, read_context};
pub(crate) use updates::{Due, Updates, document};
