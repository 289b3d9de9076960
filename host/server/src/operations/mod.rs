//! All that a client can ask of a host, whichever door it came by.

mod flows;
mod request;
mod rules;

pub(crate) use flows::{list, run_flow, submit, submit_for_backend};
pub(crate) use rules::decide;

pub(crate) use crate::durable::{status, stop};
