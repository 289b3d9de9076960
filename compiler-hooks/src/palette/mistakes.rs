//! Finds what is sure to throw in the form of a built-in node. The operators' own code judges it, in the sandbox.

use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::Node;
use pointsman_palette::MISTAKES;
use pointsman_rules::{Call, Rule, Sandbox, Source, operator_of};
use serde::Deserialize;
use serde_json::Value;

use crate::rules::source_of;

/// Judges forms. It compiles nothing until it is given one.
pub struct FormChecker<'a> {
    sandbox: &'a Sandbox,
    judge: Option<Result<Rule, Error>>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Judgement {
    pub(crate) mistakes: Vec<String>,
    /// The names in the path of each field that the form reads.
    pub(crate) fields: Vec<Vec<String>>,
}

impl<'a> FormChecker<'a> {
    /// A checker that runs in this sandbox.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, judge: None }
    }

    /// A message for each mistake; none for a node that is not of the built-in palette.
    pub fn mistakes(&mut self, node: &Node) -> Result<Vec<String>, Error> {
        Ok(self.judge(node)?.mistakes)
    }

    pub(crate) fn judge(&mut self, node: &Node) -> Result<Judgement, Error> {
        let Some(body) = &node.contract else { return Ok(Judgement::default()) };
        let Some(kind) = source_of(body).and_then(|source| operator_of(&source)) else {
            return Ok(Judgement::default());
        };
        let judge = self.judge.get_or_insert_with(|| self.sandbox.load(&Source::javascript(MISTAKES))).clone()?;
        let scope = Value::from(kind).to_string();
        let form = Value::from(body.data()).to_string();
        let listed = judge.value(&Call::new(&scope).data(&form)).outcome?.unwrap_or_default();
        json::parse(&listed).map_err(|why| Error::of(ErrorKind::Result, why.to_string()))
    }
}
