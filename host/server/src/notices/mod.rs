//! Telling the application of each durable run's end, at least once.
//!
//! A run's *notice* is stored just before its result, which names it, and is removed once it has been acknowledged. So no
//! result lacks its notice, and a notice outlasts its result if it must. Two hosts that both think they have a run each
//! store one, and only that which the result names is sent.
//!
//! Each tenant's notices go out in a `line` of their own. The host that ends a run sends its notice, and all hosts take
//! up those that are left lying.

mod address;
mod line;
mod lines;
mod notice;
mod recipient;
mod sending;
mod tending;
mod writing;

pub(crate) use address::{Address, Pattern, bytes_of};
pub(crate) use lines::Lines;
pub(crate) use tending::{send_soon, tend};
pub(crate) use writing::store;
