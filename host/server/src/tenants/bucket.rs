//! Fuel that comes back at a steady rate. A call's cost is known only afterwards, so a tenant may fall into debt.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use pointsman_base::lock;

/// A tenant may use at once the fuel that it gets in this time.
const BURST: Duration = Duration::from_secs(1);

/// A tenant's fuel, kept as the time at which all that was used will have come back.
#[derive(Default)]
pub(super) struct Bucket(Mutex<Option<Instant>>);

impl Bucket {
    pub(super) fn charge(&self, fuel: u64, per_second: u64, now: Instant) {
        let time = Duration::try_from_secs_f64(fuel as f64 / per_second as f64).unwrap_or_default();
        let mut full_at = lock(&self.0);
        *full_at = full_at.map_or(now, |full_at| full_at.max(now)).checked_add(time).or(*full_at);
    }

    /// How long it is until more fuel may be used, unless some may be used now.
    pub(super) fn debt(&self, per_second: u64, now: Instant) -> Option<Duration> {
        if per_second == 0 {
            return Some(BURST);
        }
        lock(&self.0).and_then(|full_at| full_at.checked_duration_since(now + BURST))
    }

    pub(super) fn forgive(&self) {
        *lock(&self.0) = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_a_seconds_worth_at_once_and_then_its_rate_however_long_it_was_idle() {
        let bucket = Bucket::default();
        let start = Instant::now();
        let calls_in = |milliseconds: std::ops::Range<u64>| {
            let moments = milliseconds.map(|at| start + Duration::from_millis(at));
            let admitted = moments.filter(|now| bucket.debt(1_000, *now).is_none());
            admitted.map(|now| bucket.charge(100, 1_000, now)).count()
        };
        assert_eq!([calls_in(0..50), calls_in(50..10_050), calls_in(99_000..99_050)], [11, 100, 11]);
        assert!(Bucket::default().debt(0, start).is_some());
    }
}
