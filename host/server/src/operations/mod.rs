//! All that a client can ask of a host, whichever door it came by.

mod batch;
mod drafts;
mod effect;
mod erasing;
mod flows;
mod folder;
mod following;
mod history;
mod peers;
mod registry;
mod request;
mod rules;
mod trail;
mod usage;

pub(crate) use batch::{Batch, decide_all};
pub(crate) use drafts::work_on_draft;
pub(crate) use effect::{Comparison, Progress, Proposal};
pub(crate) use erasing::Eraser;
pub(crate) use flows::{check_flow_of, list, list_runs, run_flow, signal, status, stop, submit, submit_for_backend};
pub(crate) use folder::{list_folder, read_from_folder, save_to_folder};
pub(crate) use following::{RunEvent, list_activity, list_approvals, run_event};
pub(crate) use history::{explain, files_of_record, list_history};
pub(crate) use peers::{Peers, Published, ask_plugin, list_peers};
pub(crate) use registry::{Managed, download, list_names, push, release, remove, rollback};
pub(crate) use request::{Addressed, Headers};
pub(crate) use rules::{Decided, Question, decide};
pub(crate) use trail::{audit, revoke};
pub(crate) use usage::statements;
