//! What people call a node and a table's rows, in an explanation and in the story of a run.

use pointsman_flow::{Body, Node, NodeType};
use pointsman_rules::RuleKind;

/// What kind of node this is, such as `table` or `service`. It is empty for a node that does nothing.
pub fn kind_of(node: &Node) -> &'static str {
    match node.body() {
        Body::Rule(_) if node.kind == NodeType::Code => "code",
        Body::Rule(rule) if rule.names_package() => match RuleKind::of(&rule.logic_rule) {
            Some(RuleKind::Table) => "table",
            Some(RuleKind::Package) | None => "packaged rule",
            Some(_) => "rule",
        },
        Body::Rule(rule) if rule.lang == "js" => "JavaScript contract",
        Body::Rule(_) => "Rego policy",
        Body::Extrinsic(_) => "service",
        Body::Wait(_) => "wait",
        Body::Plugin(_) => "plugin",
        Body::Goto(_) => "goto",
        _ => "",
    }
}

/// The rows of a table that decide, as `no row`, `row 4` or `rows 4, 7`.
pub fn rows(rows: &[u32]) -> String {
    match rows {
        [] => "no row".to_owned(),
        [only] => format!("row {only}"),
        _ => format!("rows {}", Vec::from_iter(rows.iter().map(u32::to_string)).join(", ")),
    }
}
