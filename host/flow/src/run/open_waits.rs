//! The waits of a run that a signal could end now, for those who are to send one.

use super::Run;
use super::work::Wait;
use crate::{Answers, Node};

/// One wait for a signal.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpenWait {
    /// No other wait of the run has this, not even a later one at the same node.
    pub id: String,
    /// Its node.
    pub node: Node,
    /// Its signal, its times and who may answer it.
    pub wait: Wait,
    /// The signals that it can use.
    pub answers: Answers,
    /// What its node's scope holds, as JSON.
    pub scope: String,
}

impl Run {
    /// The oldest is first. Only those that `is_wanted` are read, since a scope may be large.
    pub fn open_waits(&self, is_wanted: impl Fn(&str, &Wait) -> bool) -> Vec<OpenWait> {
        let open = self.state.active.iter().filter_map(|(ticket, visit)| {
            let wait = visit.wait.clone().filter(|wait| wait.signal.is_some())?;
            let id = Some(wait.id(*ticket)).filter(|id| is_wanted(id, &wait))?;
            let (node, answers) = (self.plan.node(visit.spot.node).clone(), self.answers_of(visit.spot, &wait));
            Some(OpenWait { id, node, wait, answers, scope: self.state.context.json_at(&visit.location) })
        });
        open.collect()
    }
}
