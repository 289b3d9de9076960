//! One flow for all tenants, in which `{tenant}.policy` stands for the rule of whichever tenant runs it.
//!
//! Such a flow is first resolved with those names left open, which checks all else. It is then resolved again for each
//! tenant that calls it.

use std::collections::BTreeSet;

use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::{Flow, Node, tenants_rules};
use pointsman_rules::{Manifest, RuleKind};

use super::resolver::Resolver;
use super::served::Gap;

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

/// Makes a flow that has such names loadable without their rules. It never runs so.
fn leave_out(flow: &mut Flow) {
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
}

impl Resolver<'_> {
    /// Has a flow name a tenant's own rules, and says if it cannot.
    ///
    /// A rule that the tenant lacks is a gap and no error, as an error would have an older version of the flow stand in.
    pub(super) fn fill_in_own_rules(&mut self, flow: &mut Flow, tenant: Option<&str>) -> Result<Option<Gap>, Error> {
        let gap = match tenant {
            Some(tenant) => self.first_lacking(flow, tenant)?.map(Gap::Lacking),
            None => open_names(flow).next().map(|(name, _)| Gap::Open(name.to_owned())),
        };
        match tenant.filter(|_| gap.is_none()) {
            Some(tenant) => tenants_rules::fill_in(flow, |rest| format!("{tenant}.{rest}")),
            None => leave_out(flow),
        }
        Ok(gap)
    }

    fn first_lacking(&mut self, flow: &Flow, tenant: &str) -> Result<Option<Error>, Error> {
        for name in BTreeSet::from_iter(open_names(flow).map(|(_, rest)| format!("{tenant}.{rest}"))) {
            // Nothing keeps a removed rule for such a flow, so it must not go on deciding.
            match self.rule(&name, false) {
                Err(why) if why.kind == ErrorKind::NotFound => {
                    self.lacking.push(name);
                    return Ok(Some(why));
                }
                found => found?,
            };
        }
        Ok(None)
    }
}
