//! What we keep in JetStream, and the calls that reach it.

mod account;
mod api;
mod consumers;
mod handle;
mod layout;
mod objects;
mod old_servers;
mod places;
mod queue;
mod survey;

pub(crate) use account::no_jetstream;
pub(crate) use api::{Api, error_of};
pub(crate) use consumers::{CLOCKS, HOSTS, TIMER_COMES_BACK_AFTER};
pub(crate) use handle::JetStream;
pub(crate) use layout::{Layout, REGISTRY, RESULT_OBJECTS, STATE_OBJECTS, token};
pub(crate) use objects::Objects;
pub(crate) use queue::{Delivery, Verdict};
pub(crate) use survey::{Facts, Surveyor};
