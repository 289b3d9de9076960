//! Runs that outlive their host, and the servers that keep them.

mod full_store;
mod leaf_nodes;
mod outages;
mod server_setups;
mod signals;
mod submitted_runs;
mod usable_signals;
mod waiting_runs;
