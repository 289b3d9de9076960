//! A rule's settings, held against what the rule takes.

use pointsman_base::Error;
use pointsman_flow::RuleBody;
use pointsman_rules::{Rule, Sandbox};
use serde_json::Value;

use super::{Report, Severity};
use crate::FormChecker;
use crate::palette::{Judgement, misspelling};

/// A node's form's mistakes and the fields that it reads, or why they are not known.
pub(super) type Judged = Result<Judgement, Error>;

/// Gives the judgement of each node.
pub(super) fn check_operators(report: &mut Report, sandbox: &Sandbox) -> Vec<Judged> {
    let mut forms = FormChecker::new(sandbox);
    let mut all = Vec::new();
    for (number, (_, node)) in report.graph.nodes.iter().enumerate() {
        let judged = forms.judge(node);
        match &judged {
            Ok(own) => {
                own.mistakes.iter().for_each(|why| report.add(Severity::Error, "bad-field", number, why.clone()))
            }
            Err(why) => report.add(Severity::Info, "form-unchecked", number, format!("its form is not checked: {why}")),
        }
        all.push(judged);
    }
    all
}

/// Checks that a node's data fits the fields that its package declares.
pub(super) fn check_fields(report: &mut Report, number: usize, rule: &Rule, body: &RuleBody) {
    let Some(manifest) = rule.manifest() else { return };
    let data = Value::from(body.data());
    if let Err(why) = rule.data_for(&data.to_string()) {
        report.add(Severity::Error, "bad-field", number, why.message);
    }
    for field in manifest.fields.iter().filter(|field| data.get(&field.name).is_none()) {
        if let Some(key) = misspelling(field, &manifest.fields, &data) {
            let message = format!("its package has no field `{key}`{}", pointsman_base::did_you_mean(&[&field.name]));
            report.add(Severity::Warning, "unknown-field", number, message);
        }
    }
}
