//! Test files for rules: what `pointsman test` runs, for `cargo test` too.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/orders"))?;
//! // Runs every case; the error shows each difference, with the rule's logs.
//! pointsman_rules::testing::check("large-order.test.yaml")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod file;
mod lines;
mod rego_suite;
mod rows;
mod rule_suite;

mod suite;

use std::fmt;
use std::path::Path;

pub use file::{check_outline, is_test_file, subjects_beside, tests_beside, whole_number};
pub use rego_suite::RegoSuite;
pub use rule_suite::RuleSuite;

pub use suite::{Mismatch, Suite, Verdict};

use crate::{Files, Sandbox};

/// Why a test file did not pass. `Debug` shows the same text, since that is what `cargo test` prints.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Failures(String);

impl fmt::Debug for Failures {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{}", self.0)
    }
}

/// Runs every case of a rule's test file, under the default limits.
pub fn check(path: impl AsRef<Path>) -> Result<(), Failures> {
    let suite =
        Sandbox::new().and_then(|sandbox| RuleSuite::load(&Files::on_disk(), path.as_ref(), &sandbox, |_| None));
    let suite = suite.map_err(|error| Failures(error.to_string()))?;
    let verdicts = suite.cases().into_iter().enumerate().map(|(index, name)| (name, suite.run(index)));
    let failed = verdicts.filter(|(_, verdict)| !verdict.mismatches.is_empty());
    let report: String = failed.map(|(name, verdict)| format!("`{name}` failed:\n{verdict}")).collect();
    if report.is_empty() { Ok(()) } else { Err(Failures(report)) }
}
