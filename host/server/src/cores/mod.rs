//! Shares the cores among tenants, and then among their rules and flows, by the time that each has used.

pub(crate) mod blocking;
mod lanes;
mod pool;
pub(crate) mod shares;
#[cfg(test)]
mod tests;
mod turns;

pub(crate) use pool::{Cores, Lane, elsewhere};
pub(crate) use turns::Whose;
