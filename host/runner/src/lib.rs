//! A flow with its rules loaded: running it against mocks, functions or any transport, and testing, recording and
//! replaying it.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

#![cfg_attr(not(feature = "live"), allow(unreachable_pub, reason = "`hosting` exports some items"))]

mod clock;
mod files;
mod fingerprint;
mod flow;
#[cfg(feature = "live")]
pub mod hosting;
#[cfg(feature = "live")]
mod live;
mod loaded;
mod local;
#[cfg(feature = "live")]
mod mailbox;
mod meter;
mod mock;
mod mock_player;
mod mock_waits;
mod outside;
mod record;
mod recorder;
mod rehearsal;
mod replay;
mod run_limits;
mod stepper;
mod testing;
mod waits;

pub use clock::fresh_settings;
pub use files::FlowFiles;
pub use flow::Flow;
#[cfg(feature = "live")]
pub use live::{LiveRun, Stopper};
pub use loaded::LoadedFlow;
pub use local::{LocalRun, Question, QuestionId};
pub use meter::Given;
pub use mock::Mocks;
pub use record::{Archive, Decision, Line, Lines, Packages, RULES_FOLDER, Record, Setup, Unreadable};
pub use recorder::Recorder;
pub use rehearsal::{Asking, Rehearsal, Unmocked};
pub use replay::{
    Comparison, Detail, Edge, Pass, RecordedFlow, Replacement, Replayed, Replayer, Rerouted, Row, Rows, Unanswered,
    Unreplayable, Visit,
};
pub use run_limits::RunLimits;
pub use stepper::ReadyRun;
pub use testing::FlowSuite;
