//! Reading files of records, for an explanation, a replay or a new test.

mod lines;
mod selection;

use std::path::Path;

use pointsman_base::Error;
use pointsman_runner::{Replacement, Replayer};

pub(crate) use lines::{Position, RecordFiles};
pub use selection::{Chosen, Selection};

use crate::Workbench;

/// A replayer that puts each of these changes, written as `FILE` or `NAME=FILE`, in the place of what was recorded.
pub(crate) fn replayer(bench: &Workbench, changes: &[String]) -> Result<Replayer, Error> {
    let Workbench { files, sandbox, compiler, .. } = bench;
    let read = |given: &String| match given.split_once('=').filter(|_| !files.exists(Path::new(given))) {
        Some((name, path)) => Ok(Replacement::read(files, path.as_ref(), sandbox, compiler)?.named(name)),
        None => Replacement::read(files, given.as_ref(), sandbox, compiler),
    };
    Ok(Replayer::among(files, sandbox, &bench.run_limits, changes.iter().map(read).collect::<Result<_, _>>()?))
}
