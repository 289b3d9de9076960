//! One account of what the host holds, stores and does for each tenant.
//!
//! - `memory` has the host's budget, and each tenant's *purse*, from which all that is held for it is borrowed.
//! - A `job` is one stretch of a tenant's work on a core. It borrows for whatever it calls, and pays for compiling.
//! - `storage` charges each tenant's `stock` in JetStream. Hosts add what they write to a shared `sheet`, and `stocktaking`
//!   finds out what has gone since.
//! - A *bundle* is a flow together with all the flows that it leads to. A durable run keeps the one that it began with.
//! - `statement` is what a tenant and the operator are shown.
//!
//! A new kind of stored thing is a [`Kind`] of charge. Anything that expires with results needs no more than that.

mod job;
mod machine;
mod memory;
mod sheet;
mod statement;
mod stock;
mod stocktaking;
mod storage;

pub(crate) use job::{
    Job, PushWork, Stakes, begin_load, check_may_load, current_purse, lasting_refusal, refuse_job, take_needed,
};
pub use machine::{data_addresses, fit_allocator_to_limits};
pub(crate) use machine::{default_budget, most_connections, trim, watch_memory};
pub(crate) use memory::{Evict, Memory, Purse};
pub(crate) use statement::{Share, Statement, Statements, Totals};
pub(crate) use stock::{BUNDLE_LABEL, Kind, Stock, bundle_label, record_label};
pub(crate) use stocktaking::{keep_stock, share_writes_now, size_up_for_history};
pub(crate) use storage::{Charge, MESSAGE_BYTES, Stores};
