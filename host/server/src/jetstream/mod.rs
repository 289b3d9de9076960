//! What we keep in JetStream, and the calls that reach it.

mod account;
mod api;
mod backwards;
mod consumers;
mod handle;
mod layout;
mod naming;
mod objects;
mod old_servers;
mod places;
mod queue;
mod room;
mod searching;
mod snapshots;
mod subjects;
mod survey;

pub(crate) use account::no_jetstream;
pub(crate) use api::{Api, error_of};
pub(crate) use backwards::Backwards;
pub(crate) use consumers::{CLOCKS, HOSTS, TIMER_COMES_BACK_AFTER};
pub(crate) use handle::JetStream;
pub(crate) use layout::{
    BACKED_UP, HISTORY, INDEX, Layout, NOTICES, QUEUE, RECEIPTS, REGISTRY, RESULTS, STATE_OBJECTS, TIMERS, owner_token,
    prefix_for, token, untoken,
};
pub(crate) use objects::{Labelled, Objects};
pub(crate) use queue::{Delivery, Verdict};
pub(crate) use searching::Found;
pub(crate) use survey::{Facts, Surveyor};
