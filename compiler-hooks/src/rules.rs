//! From a node's body to its rule, alike for a check and for a run.

use pointsman_base::Error;
use pointsman_flow::{NodeType, RuleBody};
use pointsman_rules::{Language, Rule, Sandbox, Source};

/// Nodes with equal keys have the same rule, so it is loaded once.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RuleKey<'a> {
    /// A package's path is from its flow's file.
    flow: &'a str,
    is_code: bool,
    body: [&'a str; 3],
}

impl<'a> RuleKey<'a> {
    /// The key of a node of this flow and kind.
    pub fn new(flow: &'a str, kind: NodeType, body: &'a RuleBody) -> Self {
        Self { flow, is_code: kind == NodeType::Code, body: [&body.lang, &body.logic_rule, &body.opa_result] }
    }
}

/// The source that a node holds, unless the node names a package.
pub fn source_of(body: &RuleBody) -> Option<Source> {
    Some(Source::new(Language::named(&body.lang)?, "logic_rule", &body.logic_rule).result(&body.opa_result))
}

/// Loads the source that a node holds, unless the node names a package.
pub fn load_inline_rule(sandbox: &Sandbox, kind: NodeType, body: &RuleBody) -> Option<Result<Rule, Error>> {
    let source = source_of(body)?;
    Some(if kind == NodeType::Code { sandbox.load_for_value(&source) } else { sandbox.load(&source) })
}
