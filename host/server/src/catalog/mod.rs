//! The rules and flows that a host serves, from its folders and from the registry.
//!
//! `names` has a `slot` for each name. A `resolver` works out what the name stands for, from the files and the
//! registry as they are, by what its owner's `trust` allows, and loads it onto the `shelf`.

mod compiling;
mod files;
mod flows;
mod folders;
mod loaded;
mod names;
mod own_rules;
mod reloader;
mod resolver;
mod review;
mod rivals;
mod served;
mod sharing;
mod shelf;
mod slot;
mod sources;
mod trust;
mod vetting;

pub(crate) use names::{Catalog, Picked, Wanted};
pub(crate) use reloader::Reloader;
pub(crate) use served::{Served, Trial};
pub(crate) use sources::Sources;
pub(crate) use vetting::listen_for_questions;
