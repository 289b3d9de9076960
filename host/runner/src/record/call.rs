//! A direct call of a rule is recorded as the run of a flow with that one node, so that all that reads records reads it
//! too. Its scope is the record's context.

use pointsman_base::{Error, json};
use pointsman_flow::Change;
use pointsman_flow::run::{Answer, Status};
use serde_json::{Value, json};

use super::format::{Course, DirectCall, Kept, Record};
use super::route::Decision;
use crate::meter::Given;

pub(crate) const NEEDS_BLANKED: &str = "its answer depends on values that were blanked in the record";
/// The name under which a direct call's course keeps the value that was asked for.
const VALUE: &str = "the value";

impl Course {
    pub(crate) fn of_call(rule: &str, answer: &Answer, fuel: u64) -> Self {
        let mut decision = Decision { node: rule.to_owned(), tags: None, to: Vec::new(), failed: false };
        let mut changes = Vec::new();
        match answer {
            Answer::Tags(tags) => decision.tags = Some(tags.clone()),
            Answer::Value(value) => changes.extend(value.as_deref().map(|value| Change {
                path: VALUE.to_owned(),
                old: None,
                new: json::parse(value).ok(),
            })),
            _ => decision.failed = true,
        }
        Self { status: Some(Status::Completed), fuel, route: vec![decision], changes }
    }
}

impl Record {
    /// Whether it is of a direct call of the rule `flow`, whose scope is `context`.
    pub fn is_call(&self) -> bool {
        self.call.is_some()
    }

    /// Shows `look` what that call was given. It fails if the answer depended on values that were blanked.
    pub fn with_call<T>(&self, look: impl FnOnce(Given) -> T) -> Result<T, Error> {
        let call = self
            .call
            .as_ref()
            .filter(|call| call.kept != Kept::TooLittle)
            .ok_or_else(|| Error::input(NEEDS_BLANKED))?;
        let (scope, data) = (&self.context.to_string(), &call.data.to_string());
        Ok(look(Given {
            scope,
            data,
            instant: self.instant,
            seed: self.seed,
            wants_tags: call.wants_tags,
            wants_outputs: false,
        }))
    }

    /// Whether some of that call's values were blanked.
    pub fn is_blanked(&self) -> bool {
        self.call.as_ref().is_some_and(|call| matches!(call.kept, Kept::Enough | Kept::TooLittle))
    }

    /// Adds what a case of a rule's test file gives and expects.
    pub(super) fn complete_case(&self, call: &DirectCall, mut case: Value) -> Value {
        case["scope"] = self.context.clone();
        case["data"] = call.data.clone();
        let tags = self.course.route.first().and_then(|decision| decision.tags.as_ref());
        let (key, expected) = match (call.error, tags, self.course.changes.first()) {
            (Some(kind), ..) => ("error", json!(kind)),
            (_, Some(tags), _) => ("tags", json!(tags)),
            (.., Some(change)) => ("value", json!(change.new)),
            _ => ("undefined", json!(true)),
        };
        case[key] = expected;
        case
    }
}
