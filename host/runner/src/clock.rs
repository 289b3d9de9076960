//! Where a run gets the time and its randomness. The scheduler has neither.

use std::time::{Duration, Instant, SystemTime};

use pointsman_base::unique_id;
use pointsman_flow::Run;
use pointsman_flow::run::Settings;

/// A seed of this many bits survives in any JSON reader.
const SEED_BITS: u32 = 53;

/// The default settings, with a new pid, the present instant and a random seed.
pub fn fresh_settings() -> Settings {
    let mut settings = Settings::default();
    settings.pid = unique_id();
    settings.instant = u64::try_from(since_1970().as_nanos()).unwrap_or_default();
    // From the system, as forked workers would all repeat a generator of our own.
    settings.seed = getrandom::u64().unwrap_or(settings.instant) % (1 << SEED_BITS);
    settings
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The present, in Unix milliseconds.
pub fn now() -> u64 {
    u64::try_from(since_1970().as_millis()).unwrap_or_default()
}

pub(crate) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

pub(crate) fn time_until(deadline: Option<Instant>) -> Option<Duration> {
    Some(deadline?.saturating_duration_since(Instant::now()))
}

/// When the run's time is up, unless that is too far off to say.
pub(crate) fn deadline_of(run: &Run) -> Option<Instant> {
    let spent = Duration::from_millis(run.time_spent(now()));
    Instant::now().checked_add(run.settings().timeout.saturating_sub(spent))
}
