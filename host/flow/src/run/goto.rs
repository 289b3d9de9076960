//! GoTo: a private copy of the called flow, and the way back from its end node.

use serde_json::json;

use super::Run;
use super::state::{Frame, Spot};
use crate::planner::Jump;
use crate::{EventKind, Level};

impl Run {
    pub(super) fn jump(&mut self, goto: Spot, jump: Jump) {
        let mut detail = json!({"to": self.reference(jump.from)});
        let frame = self.open_call(goto, jump);
        if let Some(end) = jump.end {
            detail["ret"] = self.reference(end);
        }
        self.emit(EventKind::Jump, Level::Info, Some(goto.node), detail);
        let detail = json!({"taken": [self.edge_detail(jump.from, None, &[])], "pruned": []});
        self.emit(EventKind::Select, Level::Info, Some(goto.node), detail);
        self.arrive(&[Spot { frame, node: jump.from }], &[]);
    }

    /// Returns the copy that the call runs in.
    pub(super) fn open_call(&mut self, goto: Spot, jump: Jump) -> usize {
        let frame = self.frame_for(goto, jump);
        if let Some(end) = jump.end {
            // A call that re-enters with the same end nests no deeper: the first caller is answered.
            self.state.frames[frame].returns.entry(end).or_insert(goto);
        }
        frame
    }

    /// The node whose edges this one's outcome takes: itself, or a GoTo that ends with it.
    pub(super) fn routed_by(&self, spot: Spot) -> Spot {
        self.returning_through(spot).last().unwrap_or(spot)
    }

    fn frame_for(&mut self, goto: Spot, jump: Jump) -> usize {
        let frames = &mut self.state.frames;
        let is_called_flow = |frame: &usize| {
            let called = frames[*frame].caller.and_then(|caller| self.plan.nodes[caller.node].jump);
            called.is_some_and(|called| self.plan.flow_of(called.from).uuid == self.plan.flow_of(jump.from).uuid)
        };
        let mut outward = std::iter::successors(Some(goto.frame), |frame| Some(frames[*frame].caller?.frame));
        outward.find(is_called_flow).or_else(|| frames[goto.frame].callees.get(&goto.node).copied()).unwrap_or_else(
            || {
                let copy = frames.len();
                frames[goto.frame].callees.insert(goto.node, copy);
                frames.push(Frame { caller: Some(goto), ..Frame::default() });
                copy
            },
        )
    }

    /// A node, then each GoTo that finishes with it. The last one's edges are routed.
    pub(super) fn returning_through(&self, ended: Spot) -> impl Iterator<Item = Spot> {
        let mut seen = Vec::new();
        let chain =
            std::iter::successors(Some(ended), |spot| self.state.frames[spot.frame].returns.get(&spot.node).copied());
        // GoTos can be each other's ends.
        chain.take_while(move |spot| {
            let is_new = !seen.contains(spot);
            seen.push(*spot);
            is_new
        })
    }

    /// The same, for a node that has ended. A call that only borrowed its copy returns once.
    pub(super) fn take_returns(&mut self, ended: Spot) -> Vec<Spot> {
        let chain: Vec<_> = self.returning_through(ended).collect();
        for (end, goto) in chain.iter().zip(&chain[1..]) {
            let frame = &mut self.state.frames[end.frame];
            if frame.caller != Some(*goto) {
                frame.returns.remove(&end.node);
            }
        }
        chain
    }
}
