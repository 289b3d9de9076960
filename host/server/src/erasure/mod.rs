//! Erasing a run, a reference or a tenant.
//!
//! The erasure's entry in the registry comes first. From then on no host stores more of that data, and any host
//! finishes the erasure if the one that began it does not. Every step is safe to repeat.

mod carrying_out;
mod returns;
mod runs;
mod sweep;
mod tenants;

pub(crate) use carrying_out::{erase, finish_abandoned};
pub(crate) use returns::remove_what_returns;
pub(crate) use runs::has_reference;
pub use sweep::Erased;
