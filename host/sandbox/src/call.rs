use std::sync::Arc;
use std::time::SystemTime;

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::{Ceilings, Error, Limits};

/// Everything that an evaluation depends on, besides the rule.
#[derive(Clone)]
pub struct Call<'a> {
    pub(crate) scope: &'a str,
    pub(crate) data: &'a str,
    pub(crate) instant: SystemTime,
    pub(crate) seed: u64,
    pub(crate) ceilings: Ceilings,
    pub(crate) limits: Option<&'a Limits>,
    pub(crate) context: Option<Arc<dyn ContextReader>>,
    pub(crate) coverage: bool,
}

impl<'a> Call<'a> {
    /// A call on this JSON scope, with `{}` for data, the present instant and a fresh seed.
    pub fn new(scope: &'a str) -> Self {
        let instant = SystemTime::now();
        let ceilings = Ceilings::default();
        Self {
            scope,
            data: "{}",
            instant,
            seed: fresh_seed(instant),
            ceilings,
            limits: None,
            context: None,
            coverage: false,
        }
    }

    /// The rule's settings, as JSON.
    #[must_use]
    pub fn data(self, data: &'a str) -> Self {
        Self { data, ..self }
    }

    /// Sets where the rule's clock stands.
    #[must_use]
    pub fn instant(self, instant: SystemTime) -> Self {
        Self { instant, ..self }
    }

    /// What the rule's random numbers come from.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Lowers the limits for this call.
    #[must_use]
    pub fn ceilings(self, ceilings: Ceilings) -> Self {
        Self { ceilings, ..self }
    }

    /// Limits for this call, in place of those that the rule was loaded under. They may be higher, but a package's
    /// own ceilings still hold. Only `stack` cannot change, as it is compiled into the engine.
    #[must_use]
    pub fn limits(self, limits: &'a Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// Answers JavaScript's `_get`. A packaged rule never reaches it.
    #[must_use]
    pub fn context(self, context: Arc<dyn ContextReader>) -> Self {
        Self { context: Some(context), ..self }
    }

    /// Asks which lines of Rego the call reaches. That costs extra fuel.
    #[must_use]
    pub fn coverage(self) -> Self {
        Self { coverage: true, ..self }
    }

    /// The JSON that it gives as `data`.
    pub fn given_data(&self) -> &'a str {
        self.data
    }

    pub(crate) fn nanoseconds(&self) -> Result<u64, Error> {
        let since_1970 = self.instant.duration_since(SystemTime::UNIX_EPOCH).ok();
        let nanoseconds = since_1970.and_then(|since| i64::try_from(since.as_nanos()).ok());
        nanoseconds.map(i64::cast_unsigned).ok_or_else(|| Error::input("the instant must lie between 1970 and 2262"))
    }
}

/// Forked workers all repeat the generator, and asking the system would cost a tenth of a call, so the instant goes in too.
fn fresh_seed(instant: SystemTime) -> u64 {
    let nanoseconds = instant.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    // A number of 53 bits survives in any JSON reader.
    fastrand::Rng::with_seed(fastrand::u64(..) ^ nanoseconds).u64(..1 << 53)
}

/// Reads an RFC 3339 instant, such as `2030-01-02T03:04:05Z`.
pub fn parse_instant(text: &str) -> Result<SystemTime, Error> {
    let parsed = OffsetDateTime::parse(text, &Rfc3339);
    let instant =
        parsed.map_err(|error| Error::input(format!("`{text}` is not like `2030-01-02T03:04:05Z`: {error}")))?;
    Call::new("").instant(instant.into()).nanoseconds()?;
    Ok(instant.into())
}

/// The document behind `_get`.
pub trait ContextReader: Send + Sync {
    /// The value at a JSONPath.
    fn get(&self, path: &str) -> Lookup;
}

/// What a [`ContextReader`] answers.
#[derive(Debug)]
#[non_exhaustive]
pub enum Lookup {
    /// The rule pays fuel for each byte and each step.
    Found {
        /// The value.
        json: String,
        /// How many values the search looked at.
        steps: u64,
    },
    /// Becomes an exception with this message.
    BadPath(String),
    /// Ends the call with error `limit` and this message.
    TooCostly(String),
}

/// What one call gave, and what it cost. Two are equal whatever their seeds were.
#[derive(Debug, Clone, Eq)]
#[non_exhaustive]
pub struct Evaluation<T> {
    /// The answer, or why there is none.
    pub outcome: Result<T, Error>,
    /// About one unit for each WebAssembly instruction. Set-up is not counted.
    pub fuel: u64,
    /// Bytes of linear memory at the end, the engine's own included.
    pub memory: usize,
    /// What the rule logged, also before a failure.
    pub logs: Vec<String>,
    /// The lines that were reached, if [`Call::coverage`] asked for them.
    pub coverage: Vec<CoveredLine>,
    /// What its random numbers came from. Give it to [`Call::seed`] to repeat the call.
    pub seed: u64,
}

/// A line that holds an expression or a statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoveredLine {
    /// An index into [`Source::modules`](crate::Source::modules).
    pub module: usize,
    /// The line, counted from 1.
    pub line: usize,
    /// Whether all of it was evaluated.
    pub reached: bool,
}

impl<T: PartialEq> PartialEq for Evaluation<T> {
    fn eq(&self, other: &Self) -> bool {
        let Self { outcome, fuel, memory, logs, coverage, seed: _ } = self;
        (outcome, fuel, memory, logs, coverage)
            == (&other.outcome, &other.fuel, &other.memory, &other.logs, &other.coverage)
    }
}

impl<T> Evaluation<T> {
    /// An evaluation that never began.
    pub fn refused(error: Error) -> Self {
        Self { outcome: Err(error), fuel: 0, memory: 0, logs: Vec::new(), coverage: Vec::new(), seed: 0 }
    }

    /// Changes the answer, and keeps the costs.
    pub fn and_then<U>(self, next: impl FnOnce(T) -> Result<U, Error>) -> Evaluation<U> {
        let Self { outcome, fuel, memory, logs, coverage, seed } = self;
        Evaluation { outcome: outcome.and_then(next), fuel, memory, logs, coverage, seed }
    }
}
