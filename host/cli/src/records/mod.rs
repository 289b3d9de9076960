//! Files of records, as `explain`, `replay` and `to-test` read them.

mod changes;
mod lines;
mod select;

use std::path::PathBuf;

pub(crate) use changes::ChangeArgs;
pub(crate) use lines::{Place, RecordFiles};
pub(crate) use select::SelectArgs;

pub(crate) fn file_to_record_to(text: &str) -> Result<PathBuf, &'static str> {
    if text == "-" { Err("it must be a file, as the rules are kept beside it") } else { Ok(text.into()) }
}
