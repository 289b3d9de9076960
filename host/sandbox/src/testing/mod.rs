//! Test files for rules: what `pointsman test` runs, for `cargo test` too.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/orders"))?;
//! // Runs every case; the error shows each difference, with the rule's logs.
//! pointsman_sandbox::testing::check("large-order.test.yaml")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod lines;
mod rego_suite;
mod rows;
mod rule_suite;
mod subject;
mod suite;

use std::fmt;
use std::path::Path;

pub use crate::test_file::{RULE_EXTENSIONS, check_outline, is_test_file, parse, read, whole_number};
pub use rego_suite::RegoSuite;
pub use rule_suite::RuleSuite;
pub use subject::subject_of;
pub use suite::{Mismatch, Suite, Verdict};

use crate::Sandbox;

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
    let suite = Sandbox::new().and_then(|sandbox| RuleSuite::load(path.as_ref(), &sandbox));
    let suite = suite.map_err(|error| Failures(error.to_string()))?;
    let verdicts = suite.cases().into_iter().enumerate().map(|(index, name)| (name, suite.run(index)));
    let failed = verdicts.filter(|(_, verdict)| !verdict.mismatches.is_empty());
    let report: String = failed.map(|(name, verdict)| format!("`{name}` failed:\n{verdict}")).collect();
    if report.is_empty() { Ok(()) } else { Err(Failures(report)) }
}
