//! One flow for all tenants, in which `{tenant}.policy` stands for the rule of whichever tenant runs it.
//!
//! Such a flow is first resolved with those names left open, which checks all else. It is then resolved again for each
//! tenant that calls it.

use std::collections::BTreeSet;

use pointsman_base::{Error, json};
use pointsman_flow::{Flow, Node, tenants_rules};
use pointsman_rules::{Manifest, RuleKind};

use super::resolver::Resolver;

fn open_names(flow: &Flow) -> impl Iterator<Item = (&str, &str)> {
    flow.named_rules().filter_map(|name| Some((name, tenants_rules::rest_of(name)?)))
}

/// A version could be one that its tenant has not released, and a path would be the operator's file.
pub(super) fn check_names(flow: &Flow) -> Result<(), Error> {
    let is_sound = |rest: &str| Manifest::new(rest, "1").check().is_ok() && !RuleKind::Package.names(rest);
    open_names(flow).find(|(_, rest)| !is_sound(rest)).map_or(Ok(()), |(name, _)| {
        let name = json::excerpt(name);
        Err(Error::input(format!(
            "`{name}` must be a name like `{{tenant}}.policy`, which stands for its live version"
        )))
    })
}

/// Makes a flow that has such names loadable with no tenant, and gives the first of them. It never runs so.
pub(super) fn leave_open(flow: &mut Flow) -> Option<String> {
    let (first, _) = open_names(flow).next()?;
    let first = first.to_owned();
    for node in &mut flow.nodes {
        if node
            .rule_mut()
            .is_some_and(|body| body.names_package() && tenants_rules::rest_of(&body.logic_rule).is_some())
        {
            let mut void = Node::void(&node.uuid);
            (void.next, void.depends) = (std::mem::take(&mut node.next), std::mem::take(&mut node.depends));
            *node = void;
        }
    }
    Some(first)
}

impl Resolver<'_> {
    /// Fails unless the tenant has a live version of each. Returns whether its own keys have vouched for any.
    pub(super) fn fill_in_own_rules(&mut self, flow: &mut Flow, tenant: &str) -> Result<bool, Error> {
        let names = BTreeSet::from_iter(open_names(flow).map(|(_, rest)| format!("{tenant}.{rest}")));
        for name in &names {
            // Nothing keeps a removed rule for such a flow, so it must not go on deciding.
            self.rule(name, false).inspect_err(|_| self.lacking.push(name.clone()))?;
        }
        tenants_rules::fill_in(flow, |rest| format!("{tenant}.{rest}"));
        Ok(!names.is_empty() && self.sources.tenants.named(tenant)?.terms().keys.is_some())
    }
}
