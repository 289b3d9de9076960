//! Shares the cores among rules and flows, by the time that each has used.

mod pool;
#[cfg(test)]
mod tests;
mod turns;

pub(crate) use pool::Cores;
