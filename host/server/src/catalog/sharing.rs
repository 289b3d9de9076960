//! What a tenant gets of a name that is shared with it: the live version, and of a flow the whole, from its start.

use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::{Body, Flow};

use super::resolver::Resolver;
use super::sources::Sources;
use crate::registry::Kind;
use crate::tenants::Tenant;

fn forbidden(why: String) -> Error {
    Error::of(ErrorKind::Forbidden, why)
}

impl Sources {
    /// The refusal is the same whether or not there is such a version. A file has only the one that it holds.
    pub(super) fn check_is_live(&self, kind: Kind, name: &str, version: &str) -> Result<(), Error> {
        let live = self.registry.ledger().named(kind, name).map(|named| named.live().map(|live| live.version.clone()));
        match live {
            Some(live) if live.as_deref() != Some(version) => Err(forbidden(format!(
                "`{name}` is shared only in its live version, which is not `{}`",
                json::excerpt(version)
            ))),
            _ => Ok(()),
        }
    }
}

impl Resolver<'_> {
    /// Fails if a tenant's flow could pass by any node of a shared one, be it a gate before its work or a record after it.
    pub(super) fn check_ways_into_shared(&mut self, flow: &Flow, owner: &Tenant) -> Result<(), Error> {
        let is_lent = |id: &&str| !self.sources.tenants.owns(owner, id);
        for id in Vec::from_iter(flow.references().into_iter().filter(is_lent)) {
            let shared = self
                .flow(id)
                .inspect_err(|why| self.lacking.extend((why.kind == ErrorKind::NotFound).then(|| id.to_owned())))?;
            let shared = self.sources.shelf.flow(&shared.artifact.digest)?;
            let start = shared
                .plan()
                .default_start()
                .map_err(|_| forbidden(format!("the shared flow `{id}` has no one start")))?;
            let lasts = shared.plan().flows()[0].nodes.iter().filter(|node| node.next.is_empty());
            let lasts: std::collections::HashSet<_> = lasts.map(|node| node.uuid.as_str()).collect();
            for node in &flow.nodes {
                let goto = if let Body::Goto(goto) = node.body() { Some(goto) } else { None };
                let entries = node.next.iter().map(|edge| (&edge.flow_id, &edge.node_id));
                let mut entries = entries.chain(goto.map(|goto| (&goto.from.flow_id, &goto.from.node_id)));
                if entries.any(|(into, at)| into == id && at != start) {
                    return Err(forbidden(format!(
                        "node `{}`: the shared flow `{id}` can be entered only at its start, `{start}`",
                        node.uuid
                    )));
                }
                let ends_early = goto.is_some_and(|goto| {
                    let within = if goto.end.flow_id.is_empty() { &goto.from.flow_id } else { &goto.end.flow_id };
                    within == id && !goto.end.node_id.is_empty() && !lasts.contains(goto.end.node_id.as_str())
                });
                if ends_early {
                    return Err(forbidden(format!(
                        "node `{}`: a call of the shared flow `{id}` can end only at a node that has no edges",
                        node.uuid
                    )));
                }
            }
        }
        Ok(())
    }
}
