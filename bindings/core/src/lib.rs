//! What Pointsman's Python and Node packages share. Options, scopes and results cross into it as JSON, so the two
//! take the same options and give the same answers.

mod author;
mod failure;
mod flow;

mod options;
mod reading;
mod rule;
mod run;

pub use author::perform;
pub use failure::{Failure, Place};
pub use flow::Flow;
pub use pointsman::Spelling;
pub use rule::{Answered, Batch, Origin, Rule, Scope};
pub use run::Run;
