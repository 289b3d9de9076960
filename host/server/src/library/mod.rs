//! The rules and flows that a host serves, from its folders and from the registry.

mod artifact;
mod catalog;
mod folders;
mod names;
mod registry;
mod reloader;
mod spool;

pub(crate) use artifact::{Artifact, Bundle};
pub(crate) use catalog::{Catalog, Library};
pub use registry::Publisher;
pub(crate) use reloader::Reloader;
