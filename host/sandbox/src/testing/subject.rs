use std::path::{Path, PathBuf};

use pointsman_tables::is_named_like_a_table;

use crate::table::is_meant_as_a_table;
use crate::test_file::stem;

/// The files beside `gate.test.yaml` that are named `gate` with one of these extensions. A spreadsheet that is only
/// data is not among them.
pub fn subject_of(test: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let sibling =
        |extension: &str| Some(test.with_file_name(format!("{}.{extension}", stem(test)?))).filter(|own| own.is_file());
    let siblings =
        extensions.iter().filter_map(|extension| sibling(extension).or_else(|| sibling(&extension.to_uppercase())));
    siblings.filter(|sibling| !is_named_like_a_table(sibling) || is_meant_as_a_table(sibling)).collect()
}
