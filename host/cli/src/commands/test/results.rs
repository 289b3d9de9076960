use std::path::PathBuf;
use std::time::Duration;

use pointsman::testing::Verdict;

pub(super) struct FileResult {
    pub(super) path: PathBuf,
    /// The error is why the file could not be used.
    pub(super) cases: Result<Vec<CaseResult>, String>,
    pub(super) coverage: Vec<String>,
}

pub(super) struct CaseResult {
    pub(super) name: String,
    pub(super) verdict: Verdict,
    pub(super) time: Duration,
}
