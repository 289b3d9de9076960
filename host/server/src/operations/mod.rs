//! All that a client can ask of a host, whichever door it came by.

mod drafts;
mod flows;
mod registry;
mod request;
mod rules;
mod usage;

pub(crate) use drafts::work_on_draft;
pub(crate) use flows::{list, list_runs, run_flow, signal, status, stop, submit, submit_for_backend};
pub(crate) use registry::{Managed, download, list_names, push, release, remove, rollback};
pub(crate) use request::{Addressed, Headers, TENANT};
pub(crate) use rules::{Decided, Question, decide};
pub(crate) use usage::statements;
