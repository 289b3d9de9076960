//! The proofs of a flow's decision tables, be they files or the palette's.

use std::collections::HashMap;
use std::rc::Rc;

use pointsman_flow::{Body, Node, NodeType};
use pointsman_rules::{Rule, operator_of, table};
use pointsman_tables::{Code, DEFAULT_TAG, Table, Verdict, check_form};
use serde_json::Value;

use super::forms::Judged;
use super::scopes::Scopes;
use super::{Report, Severity};

#[derive(Default)]
pub(super) struct Tables<'a> {
    /// The table in each rule, by the rule's digest. It is kept because a large one takes long to read.
    known: HashMap<String, Option<Rc<Table>>>,
    /// What was proved of each table, by its digest and by the flow and scope that give it a schema.
    verdicts: HashMap<(String, &'a str, &'a str), Rc<Verdict>>,
}

impl<'a> Tables<'a> {
    /// The table that a rule is, if it is one.
    pub(super) fn of(&mut self, rule: &Rule) -> Option<Rc<Table>> {
        let recognise = || table::in_source(rule.source()?).map(Rc::new);
        self.known.entry(rule.digest().to_owned()).or_insert_with(recognise).clone()
    }

    /// Returns whether the node's rule is a table that is proved never to give its default.
    pub(super) fn check(
        &mut self,
        report: &mut Report<'a>,
        number: usize,
        rule: &Rule,
        form: &Judged,
        scopes: &Scopes,
    ) -> bool {
        let (flow, node) = report.graph.nodes[number];
        let (Some(source), Body::Rule(body)) = (rule.source(), node.body()) else { return false };
        let is_form = operator_of(source) == Some("decision_table");
        let verdict = if is_form {
            let Some(fields) = form.as_ref().ok().filter(|form| form.mistakes.is_empty()) else { return false };
            Rc::new(check_form(&Value::from(body.data()), scopes.shape_for(flow, node, &fields.fields).as_ref()))
        } else {
            let Some(table) = self.of(rule) else { return false };
            let check = || match source.shape().is_none().then(|| scopes.fit(flow, node, &table)).flatten() {
                Some((fitted, shape)) => Rc::new(fitted.check(Some(&shape))),
                None => Rc::new(table.check(source.shape())),
            };
            self.verdicts.entry((rule.digest().to_owned(), &flow.uuid, &node.scope)).or_insert_with(check).clone()
        };
        for found in &verdict.findings {
            let mut finding = found.at(report.place_of(number));
            // The palette has operators that no proof covers, and they are no mistake.
            if found.code == Code::Gap && takes_default(node) || found.code == Code::Unchecked && is_form {
                finding.level = Severity::Info;
            }
            report.findings.push(finding);
        }
        !verdict.may_give_default
    }
}

/// Whether an edge takes the tag `default`. If so, the flow's author has said where a gap in the table leads.
fn takes_default(node: &Node) -> bool {
    let mut edges = node.next.iter().filter(|edge| edge.is_active());
    node.kind == NodeType::Contract
        && node.has_tagged_edges()
        && edges.any(|edge| edge.tags.is_empty() || edge.tags.iter().any(|tag| tag == DEFAULT_TAG))
}
