//! Packages, sources and flows as bytes that are known by their digest, on this host and in the object store.

mod artifact;
mod content;
mod engines;
mod files;
mod spool;

pub(crate) use artifact::Artifact;
pub(crate) use files::FlowsFile;
