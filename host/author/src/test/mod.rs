pub(crate) mod policies;
pub(crate) mod suites;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use pointsman_base::{Error, json, room};
use pointsman_rules::testing::{Mismatch, Suite, Verdict};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Operation, Workbench};

/// On a host, a case costs this much besides its rules, so that cases without any are paid for too.
const FUEL_PER_CASE: u64 = 100_000;

/// Run the test files of rules and flows, and Rego's own tests
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Test {
    /// Test files, the rules or flows that they lie beside, folders to search, or Rego bundles. The default is `.`.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// Only the cases whose name or file holds this text are run.
    pub filter: Option<String>,
    /// Whether `*_test.rego` and its policy are read in Rego's older syntax.
    #[serde(alias = "v0Compatible")]
    pub v0_compatible: bool,
}

/// How the tests went.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Tested {
    /// Whether at least one case ran, and nothing failed.
    pub ok: bool,
    /// How many cases passed.
    pub passed: usize,
    /// How many cases failed. A file that could not be used counts as one.
    pub failed: usize,
    /// The test files, in the order of their names.
    pub files: Vec<TestedFile>,
}

/// How one test file went.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct TestedFile {
    /// The file's name.
    pub file: String,
    /// Why it could not be used, with the error's `kind`, its `message` and any `place`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Object, required = false))]
    pub error: Option<Error>,
    /// The cases that ran.
    pub cases: Vec<TestedCase>,
    /// Sentences on the lines, rows, tags and edges that the cases reached or missed.
    pub coverage: Vec<String>,
}

/// How one case went.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct TestedCase {
    /// The case's name.
    pub name: String,
    /// What was not as the case expected. It passed if there is nothing.
    pub mismatches: Vec<Mismatch>,
    /// What its rules logged.
    pub logs: Vec<String>,
    /// The fuel that it used.
    pub fuel: u64,
    /// How long it took.
    pub seconds: f64,
}

/// One run of the tests.
struct Running<'a> {
    bench: &'a Workbench,
    filter: &'a str,
    /// About the memory that the results take so far.
    held: AtomicUsize,
}

impl Operation for Test {
    const NAME: &str = "test";
    type Output = Tested;

    fn run(&self, bench: &Workbench) -> Result<Tested, Error> {
        let here = [PathBuf::from(".")];
        let paths = if self.paths.is_empty() { &here } else { &self.paths[..] };
        // They are all loaded on this thread, since one that waits for a compile must not take on other work meanwhile.
        let mut suites = Vec::from_iter(
            suites::find(&bench.files, paths)?.into_iter().map(|path| (path.clone(), suites::load(bench, &path))),
        );
        suites.extend(policies::load(bench, paths, self.v0_compatible));
        let running = Running { bench, filter: self.filter.as_deref().unwrap_or_default(), held: AtomicUsize::new(0) };
        let files = match bench.threads {
            1 => running.each(suites, Running::file),
            threads => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::unavailable)?;
                pool.install(|| running.each(suites, Running::file))
            }
        }?;
        let cases = || files.iter().flat_map(|file| &file.cases);
        let passed = cases().filter(|case| case.mismatches.is_empty()).count();
        let failed = cases().count() - passed + files.iter().filter(|file| file.error.is_some()).count();
        Ok(Tested { ok: passed > 0 && failed == 0, passed, failed, files })
    }
}

impl Running<'_> {
    /// With one thread the work stays on the caller's, where a host keeps its account of it.
    fn each<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(&Self, T) -> Result<U, Error> + Sync,
    ) -> Result<Vec<U>, Error> {
        match self.bench.threads {
            1 => items.into_iter().map(|item| work(self, item)).collect(),
            _ => items.into_par_iter().map(|item| work(self, item)).collect(),
        }
    }

    fn file(&self, (path, suite): (PathBuf, Result<Box<dyn Suite>, Error>)) -> Result<TestedFile, Error> {
        let file = path.display().to_string();
        let suite = match suite {
            Ok(suite) => suite,
            Err(why) => return Ok(TestedFile { file, error: Some(why), ..TestedFile::default() }),
        };
        let filter = if file.contains(self.filter) { "" } else { self.filter };
        let chosen = suite.cases().into_iter().enumerate().filter(|(_, name)| name.contains(filter));
        let cases = self.each(chosen.collect(), |running, (index, name)| running.case(&*suite, index, name))?;
        // With cases left out, gaps in coverage mean nothing.
        let coverage = if filter.is_empty() { suite.coverage() } else { Vec::new() };
        Ok(TestedFile { file, error: None, cases, coverage })
    }

    fn case(&self, suite: &dyn Suite, index: usize, name: &str) -> Result<TestedCase, Error> {
        self.bench.make_room_to_run(self.held.load(Ordering::Relaxed))?;
        let started = Instant::now();
        let Verdict { mismatches, logs, fuel, .. } = suite.run(index);
        room::spend(fuel + FUEL_PER_CASE)?;
        let texts = logs.iter().chain(mismatches.iter().flat_map(|one| [&one.expected, &one.actual]));
        // Each text is held here, and again in the JSON of the result.
        self.held.fetch_add(3 * texts.map(|text| text.len() + size_of::<String>()).sum::<usize>(), Ordering::Relaxed);
        Ok(TestedCase { name: name.to_owned(), mismatches, logs, fuel, seconds: started.elapsed().as_secs_f64() })
    }
}
