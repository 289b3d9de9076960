//! A run on this host: setting it up, its bursts of steps, its events, its backend and its checkpoints.

mod allowance;
mod drive;
mod saver;
mod set_up;
mod stored;
pub(crate) mod under_way;
pub(crate) mod unpacked;
mod waiting;
mod working;

pub(crate) use allowance::{Allowance, Write};
pub(crate) use drive::{Driven, Ended, HostLease, RunResult, announce, drive, in_memory, patience};
pub(crate) use saver::Saver;
pub(crate) use set_up::{
    SETTING_UP, Setback, admit, begin, flow_for, settings, stand_in, start_for_backend, until_set_up,
};
pub(crate) use stored::{Origin, Stage, Stored, StoredChanges};
pub use waiting::Awaited;
pub(crate) use waiting::{group_of, post, write_letter};
pub(crate) use working::Working;
