use std::time::{Duration, SystemTime};

use pointsman_flow::run::{Answer, Evaluate};
use pointsman_rules::{Call, Evaluation, Rule};

/// All that a call depends on, besides its rule and its limits.
#[derive(Debug, Clone, Copy)]
pub struct Given<'a> {
    /// The scope, as JSON.
    pub scope: &'a str,
    /// The data, as JSON.
    pub data: &'a str,
    /// Where the rule's clock stands.
    pub instant: SystemTime,
    /// What its random numbers come from.
    pub seed: u64,
    /// Whether the rule is asked for its tags. If not, it is asked for its value.
    pub wants_tags: bool,
    /// Whether it is asked for its value beside its tags.
    pub wants_outputs: bool,
}

impl<'a> Given<'a> {
    /// What a node's rule is given, in a run whose instant is so many nanoseconds after 1970.
    pub(crate) fn of(work: &'a Evaluate, instant: u64) -> Self {
        let Evaluate { scope, data, seed, wants_tags, .. } = work;
        let instant = SystemTime::UNIX_EPOCH + Duration::from_nanos(instant);
        Self { scope, data, instant, seed: *seed, wants_tags: *wants_tags, wants_outputs: false }
    }
    /// The call that this describes, with no limits or context of its own yet.
    pub fn call(&self) -> Call<'a> {
        Call::new(self.scope).data(self.data).instant(self.instant).seed(self.seed)
    }

    /// Makes the call, and asks the rule for what is wanted.
    pub fn ask(&self, rule: &Rule, call: &Call) -> Evaluation<Answer> {
        match self.wants_tags {
            true if self.wants_outputs => {
                rule.tags_and_value(call).and_then(|(tags, value)| Ok(Answer::Outputs(tags, value)))
            }
            true => rule.tags(call).and_then(|tags| Ok(Answer::Tags(tags))),
            false => rule.value(call).and_then(|value| Ok(Answer::Value(value))),
        }
    }
}

/// Is told of every evaluation.
pub trait Meter: Send + Sync {
    /// A rule has answered, or failed.
    fn evaluated(&self, _rule: &Rule, _given: Given, _evaluation: &Evaluation<Answer>, _time: Duration) {}

    /// A rule called `_get`.
    fn looked_up(&self, _path: &str, _json: &str) {}
}

impl std::fmt::Debug for dyn Meter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Meter")
    }
}
