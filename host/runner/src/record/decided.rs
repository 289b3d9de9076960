//! From a direct call that a host has answered to its record.

use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, json, unique_id};
use pointsman_flow::run::{Answer, Settings};
use pointsman_flow::{Flow, JsonPath, Logic, Node};
use pointsman_rules::{Limits, Rule};
use serde_json::Value;

use super::format::{Course, DirectCall, FORMAT, Kept, Record, Terms};
use crate::meter::Given;

/// A direct call, and what came of it.
pub struct Decided<'a> {
    /// What its rule was called by.
    pub name: &'a str,
    /// The rule's version, if it has one.
    pub version: Option<&'a str>,
    /// The tenant that it was counted to.
    pub tenant: Option<&'a str>,
    /// The rule.
    pub rule: Rule,
    /// The limits that the call ran under.
    pub limits: &'a Arc<Limits>,
    /// What it was given.
    pub given: Given<'a>,
    /// What it gave.
    pub outcome: &'a Result<Answer, ErrorKind>,
    /// The fuel that the call used.
    pub fuel: u64,
}

impl Decided<'_> {
    /// The flow that stands for the call.
    pub fn flow(&self) -> Flow {
        let logic = Logic::package(self.rule.digest());
        let mut node =
            if self.given.wants_tags { Node::contract(self.name, logic) } else { Node::code(self.name, logic) };
        node.set_rule_origin(Some((self.name, self.version)));
        Flow::new(self.name).node(node)
    }

    /// Makes the call's record. `rules` is the digest of its setup.
    pub fn record(&self, rules: String, blanked: &[JsonPath]) -> Result<Record, Error> {
        let blank = |value: &mut Value| blanked.iter().fold(false, |found, path| path.blank(value) | found);
        let (mut context, mut data): (Value, Value) = (json::parse(self.given.scope)?, json::parse(self.given.data)?);
        let has_blanks = blank(&mut context) | blank(&mut data);
        let (scope_text, data_text) = (context.to_string(), data.to_string());
        let left = Given { scope: &scope_text, data: &data_text, ..self.given };
        let kept = match has_blanks {
            true if self.repeats_on(left) => Kept::Enough,
            true => Kept::TooLittle,
            false if (left.scope, left.data) == (self.given.scope, self.given.data) => Kept::Text,
            false => Kept::Values,
        };
        let failed = Answer::Failed(String::new());
        let mut course = Course::of_call(self.name, self.outcome.as_ref().unwrap_or(&failed), self.fuel);
        if kept == Kept::TooLittle {
            // A value that depends on a secret may hold it.
            course.changes.clear();
        }
        let call = DirectCall {
            data,
            wants_tags: self.given.wants_tags,
            version: self.version.map(str::to_owned),
            tenant: self.tenant.map(str::to_owned),
            error: self.outcome.as_ref().err().copied(),
            kept,
        };
        Ok(Record {
            format: FORMAT,
            pid: unique_id(),
            flow: self.name.to_owned(),
            instant: self.given.instant,
            seed: self.given.seed,
            rules,
            context,
            terms: Terms::of(&Settings::default()),
            calls: Vec::new(),
            answers: Vec::new(),
            timeouts: Vec::new(),
            course,
            call: Some(call),
        })
    }

    fn repeats_on(&self, given: Given) -> bool {
        given.ask(&self.rule, &given.call().limits(self.limits)).outcome.map_err(|why| why.kind) == *self.outcome
    }
}
