//! Reading files of records, for an explanation, a replay or a new test.

mod lines;
mod listing;
mod selection;

use std::path::Path;

use pointsman_base::Error;
use pointsman_rules::RuleKind;
use pointsman_runner::{Replacement, Replayer};

pub(crate) use lines::{Position, RecordFiles};
pub use listing::{ListRecords, ListedRecord, ListedRecords};
pub use selection::{Chosen, Selection};

use crate::Workbench;

/// A replayer that puts each of these changes, written as `FILE` or `NAME=FILE`, in the place of what was recorded.
pub(crate) fn replayer(bench: &Workbench, changes: &[String]) -> Result<Replayer, Error> {
    let Workbench { files, sandbox, compiler, .. } = bench;
    // A changed flow may name rules of the registry, as the one that ran did.
    let of_file = |path: &Path| match RuleKind::of(path).is_none() && files.is_file(path) {
        true => Replacement::flow(bench.read_flows(&[path.to_owned()])?),
        false => Replacement::read(files, path, sandbox, compiler),
    };
    let read = |given: &String| match given.split_once('=').filter(|_| !files.exists(Path::new(given))) {
        Some((name, path)) => Ok(of_file(path.as_ref())?.named(name)),
        None => of_file(given.as_ref()),
    };
    Ok(Replayer::among(files, sandbox, &bench.run_limits, changes.iter().map(read).collect::<Result<_, _>>()?))
}
