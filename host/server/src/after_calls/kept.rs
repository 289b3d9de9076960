use std::time::SystemTime;

use pointsman_base::ErrorKind;
use pointsman_flow::run::Answer;
use pointsman_rules::Evaluation;
use pointsman_runner::hosting::Given;

/// A copy of a call that has been answered.
pub(super) struct KeptCall {
    scope: String,
    data: String,
    instant: SystemTime,
    seed: u64,
    wants_tags: bool,
    wants_outputs: bool,
    pub(super) outcome: Result<Answer, ErrorKind>,
    pub(super) fuel: u64,
}

impl KeptCall {
    pub(super) fn bytes(given: Given, evaluation: &Evaluation<Answer>) -> usize {
        let answer = match &evaluation.outcome {
            Ok(Answer::Tags(tags)) => tags.iter().map(String::len).sum(),
            Ok(Answer::Value(Some(value)) | Answer::Outputs(_, Some(value))) => value.len(),
            _ => 0,
        };
        given.scope.len() + given.data.len() + answer
    }

    pub(super) fn new(
        Given { scope, data, instant, seed, wants_tags, wants_outputs }: Given,
        evaluation: &Evaluation<Answer>,
    ) -> Self {
        let outcome = evaluation.outcome.as_ref().cloned().map_err(|why| why.kind);
        Self {
            scope: scope.to_owned(),
            data: data.to_owned(),
            instant,
            seed,
            wants_tags,
            wants_outputs,
            outcome,
            fuel: evaluation.fuel,
        }
    }

    pub(super) fn given(&self) -> Given<'_> {
        Given {
            scope: &self.scope,
            data: &self.data,
            instant: self.instant,
            seed: self.seed,
            wants_tags: self.wants_tags,
            wants_outputs: self.wants_outputs,
        }
    }
}
