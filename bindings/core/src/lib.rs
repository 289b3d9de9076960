//! What Pointsman's Python and Node packages share. Options, scopes and results cross into it as JSON, so the two
//! take the same options and give the same answers.

mod failure;
mod flow;
mod names;
mod options;
mod rule;
mod run;

pub use failure::{Failure, Place};
pub use flow::Flow;
pub use names::{use_camel_case_names, use_snake_case_names};
pub use rule::{Answered, Origin, Rule};
pub use run::Run;
