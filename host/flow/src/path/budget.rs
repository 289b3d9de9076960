//! What searches may cost. A step is about as long as it takes to look at one value.

use pointsman_base::pace;

/// A filter looks at values that it does not match, so looking has a wider bound than matching.
const STEPS_PER_MATCH: u64 = 16;
const STEPS_BETWEEN_PAUSES: u64 = 1 << 16;
/// So many bytes of text cost one step, if they are only hashed, compared or copied.
pub(super) const BYTES_PER_STEP: usize = 64;

/// Why a search broke off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Halt {
    TooManyMatches,
    TooManySteps,
    PatternTooLarge,
    /// Its run was stopped, or is out of time.
    Ended,
}

/// The steps that are left for one path, or for all the placeholders of one request together.
pub(crate) struct Budget {
    pub(super) most_matches: usize,
    pub(super) spelling: pointsman_base::Spelling,
    steps: u64,
}

impl Budget {
    pub(crate) fn under(caps: &crate::caps::Caps) -> Self {
        Self { most_matches: caps.matches, spelling: caps.spelling, steps: 0 }
    }

    pub(crate) fn steps(&self) -> u64 {
        self.steps
    }

    pub(super) fn most_steps(&self) -> u64 {
        (self.most_matches as u64).saturating_mul(STEPS_PER_MATCH)
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Halt> {
        let before = self.steps;
        self.steps = before.saturating_add(steps as u64);
        if self.steps > self.most_steps() {
            return Err(Halt::TooManySteps);
        } else if self.steps / STEPS_BETWEEN_PAUSES == before / STEPS_BETWEEN_PAUSES {
            return Ok(());
        }
        pace::give_way();
        if pace::is_ended() { Err(Halt::Ended) } else { Ok(()) }
    }
}
