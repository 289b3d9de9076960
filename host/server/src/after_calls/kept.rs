use std::sync::Arc;
use std::time::SystemTime;

use pointsman_base::ErrorKind;
use pointsman_flow::run::Answer;
use pointsman_rules::{Evaluation, Limits, Rule};
use pointsman_runner::hosting::{Decided, Given};

use crate::catalog::Served;
use crate::tenants::Tenant;

/// A direct call, with all that its record needs.
pub(crate) struct PastCall {
    pub(super) name: String,
    /// Held so that its bytes can be had.
    pub(super) served: Arc<Served>,
    pub(super) rule: Rule,
    pub(super) limits: Arc<Limits>,
    pub(super) call: KeptCall,
}

impl PastCall {
    pub(crate) fn decided<'a>(&'a self, tenant: &'a Tenant) -> Decided<'a> {
        Decided {
            name: &self.name,
            version: self.served.version.as_deref(),
            tenant: tenant.name(),
            rule: self.rule.clone(),
            limits: &self.limits,
            given: self.call.given(),
            outcome: &self.call.outcome,
            fuel: self.call.fuel,
        }
    }
}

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
