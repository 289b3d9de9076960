//! Inflowenger's backend: it asks for a run, and holds the flows and the context.

mod ask;
mod request;
mod sources;
mod updates;

pub(crate) use sources::Backend;
pub(crate) use updates::Updates;
