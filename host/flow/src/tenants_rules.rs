//! A flow that serves all tenants names each one's own rule as `{tenant}.policy`.

use crate::{Flow, Node};

const PLACEHOLDER: &str = "{tenant}.";

/// What follows the tenant's name, if this is such a name.
pub fn rest_of(name: &str) -> Option<&str> {
    name.strip_prefix(PLACEHOLDER)
}

/// Has each such name in a flow stand for what `fill` makes of its rest.
pub fn fill_in(flow: &mut Flow, mut fill: impl FnMut(&str) -> String) {
    for body in flow.nodes.iter_mut().filter_map(Node::rule_mut).filter(|body| body.names_package()) {
        if let Some(name) = rest_of(&body.logic_rule).map(&mut fill) {
            body.logic_rule = name;
        }
    }
}
