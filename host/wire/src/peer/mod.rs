//! The other side of the wire: services and plugins written in Rust.

mod asking;
mod job;
mod listening;
mod plugin;
mod service;

pub use asking::plugin_page;
pub use job::Job;
pub use listening::Listening;
pub use plugin::{Action, Plugin, declared_tags};
pub use service::Service;
