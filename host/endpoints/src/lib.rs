//! Services that are called over HTTP. Only the operator maps a subject to an address, so no flow or tenant can choose one.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod client;
mod endpoint;
mod endpoints;
mod places;
mod reply;
mod signing;

pub use client::cryptography;
pub use endpoints::Endpoints;
pub use signing::{WebhookSecret, new_webhook_secret};
