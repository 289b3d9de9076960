//! A pass: the work for one location of a node's scope, and what comes of it.

use std::sync::Arc;
use std::time::Duration;

use pointsman_base::{Setting, json};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::ledger::{Code, Failure};
use super::state::{Spot, State, Visit};
use super::{Answer, Conclusion, Evaluate, Origin, PeerCall, Reader, Run, Status, Step, Ticket};
use crate::context::{Author, Fault};
use crate::peers::IDEMPOTENCY_KEY;
use crate::routing::{self, Ending};
use crate::wait::TIMEOUT;
use crate::{Account, Body, EXCEPTION, EventKind, Level, NodeType};

impl Run {
    pub(super) fn begin_pass(&mut self, visit: Visit) {
        let limit = self.state.settings.caps.passes;
        if self.state.counts.passes >= limit {
            let why = format!(
                "the run passed its limit of {limit} passes ({})",
                self.state.settings.caps.name_of(Setting::Passes)
            );
            return self.fault(visit, Fault::Cap(why));
        }
        self.state.counts.passes += 1;
        let ticket = Ticket(self.state.counts.passes);
        self.state.active.insert(ticket, visit);
        self.state.ready.push_back(ticket);
    }

    /// Builds a pass's work from the context as it is now. With none, the node has failed.
    pub(super) fn work(&mut self, ticket: Ticket) -> Option<Step> {
        let plan = Arc::clone(&self.plan);
        let visit = self.state.active.get(&ticket)?;
        let number = visit.spot.node;
        let (call, proto) = match plan.node(number).body() {
            // The pause before a retry is waited out in the same way.
            body if visit.wait.is_some() || matches!(body, Body::Wait(_)) => return self.wait(ticket),
            Body::Extrinsic(body) => (self.request(ticket, body)?, "extrinsic"),
            Body::Plugin(body) => (Ok(self.handshake(ticket, visit, body)), "inflow-v1"),
            _ => {
                let evaluate = self.evaluation(ticket, visit);
                // The limit is checked with the rule's own fuel.
                _ = self.charge_for_copy(&evaluate.scope);
                self.evaluating = Some(ticket);
                return Some(Step::Evaluate(evaluate));
            }
        };
        match call {
            Ok(call) => {
                let msg = format!("asking `{}`", call.subject);
                self.log_as(
                    number,
                    Level::Debug,
                    json!({"msg": msg, "category": "protocol", "proto": proto, "subject": call.subject}),
                );
                self.state.active.get_mut(&ticket)?.request = call.job.is_none().then(|| call.payload.clone());
                Some(Step::Call(call))
            }
            Err(fault) => {
                let visit = self.state.active.remove(&ticket)?;
                self.fault(visit, fault);
                None
            }
        }
    }

    fn wait(&mut self, ticket: Ticket) -> Option<Step> {
        let mut visit = self.state.active.remove(&ticket)?;
        match self.wait_call(ticket, &mut visit) {
            Ok(call) => {
                self.state.active.insert(ticket, visit);
                Some(Step::Call(call))
            }
            Err(fault) => {
                self.fault(visit, fault);
                None
            }
        }
    }

    pub(super) fn origin(&self, visit: &Visit) -> Origin {
        let flow = self.plan.flow_of(visit.spot.node).uuid.clone();
        let node = self.plan.node(visit.spot.node).uuid.clone();
        let retries = visit.tries.map_or(0, |tries| tries.failed);
        let is_pause = retries > 0 && visit.wait.is_some();
        Origin { flow, node, attempt: visit.attempt, pass: visit.pass, retries, is_pause }
    }

    /// A pass's seed. It comes from the pass's name and not its number, so that a change elsewhere in the flow leaves
    /// it alone.
    pub(super) fn seed_of(&self, origin: &Origin, purpose: &str) -> u64 {
        let Origin { flow, node, attempt, pass, .. } = origin;
        let name = format!("{}\0{flow}\0{node}\0{attempt}\0{pass}{purpose}", self.state.settings.seed);
        Sha256::digest(name).iter().take(8).fold(0, |seed, byte| seed << 8 | u64::from(*byte))
    }

    fn evaluation(&self, ticket: Ticket, visit: &Visit) -> Evaluate {
        let node = visit.spot.node;
        let origin = self.origin(visit);
        let settings = &self.state.settings;
        Evaluate {
            ticket,
            node,
            wants_tags: self.plan.node(node).kind == NodeType::Contract,
            scope: self.state.context.json_at(&visit.location),
            data: Arc::clone(&self.plan.nodes[node].data),
            seed: self.seed_of(&origin, ""),
            limits: self.plan.nodes[node].limits,
            reader: Reader {
                root: Arc::clone(&self.state.context.root),
                this: visit.location.clone(),
                caps: settings.caps,
            },
            origin,
        }
    }

    /// `part` tells apart the requests that one job makes.
    pub(super) fn call(
        &self,
        (ticket, part): (Ticket, u32),
        visit: &Visit,
        subject: &str,
        payload: String,
        account: &Account,
    ) -> PeerCall {
        let settings = &self.state.settings;
        let mut headers = settings.headers(self.plan.id());
        let first = visit.tries.map_or(ticket, |tries| tries.first);
        // A resumed run may have the pid of the parked one, but never its start time.
        headers.push((
            IDEMPOTENCY_KEY.to_owned(),
            format!("{}-{}-{}-{part}", settings.pid, self.state.started_at, first.0),
        ));
        let subject = subject.to_owned();
        let timeout = settings.request_timeout;
        let account = account.clone();
        PeerCall {
            ticket,
            origin: self.origin(visit),
            subject,
            payload,
            headers,
            timeout,
            account,
            job: None,
            wait: None,
            answers: None,
        }
    }

    /// `{data, op, node}`, with `data` and `op` already JSON.
    pub(super) fn envelope(&self, visit: &Visit, data: &str, op: &str) -> String {
        let mut node = self.plan.node(visit.spot.node).without_credentials();
        // A backend resumes a parked run at this `next`, and a GoTo's end takes the GoTo's edges.
        let routed = self.routed_by(visit.spot).node;
        if routed != visit.spot.node {
            node.next.clone_from(&self.plan.node(routed).next);
            for (edge, target) in node.next.iter_mut().zip(&self.plan.nodes[routed].targets) {
                edge.flow_id.clone_from(&self.plan.flow_of(*target).uuid);
            }
        }
        let node = serde_json::to_string(&node).unwrap_or_default();
        format!(r#"{{"data":{data},"op":{op},"node":{node}}}"#)
    }

    fn request(&mut self, ticket: Ticket, body: &crate::Extrinsic) -> Option<Result<PeerCall, Fault>> {
        let mut visit = self.state.active.remove(&ticket)?;
        let payload = visit.request.take().map_or_else(|| self.render(&visit), Ok);
        let call = payload.map(|payload| self.call((ticket, 0), &visit, &body.subject, payload, &body.infra_isolated));
        self.state.active.insert(ticket, visit);
        Some(call.map(|call| match body.request_timeout_sec {
            seconds if seconds > 0.0 => PeerCall { timeout: Duration::from_secs_f64(seconds), ..call },
            _ => call,
        }))
    }

    /// The node's `op` as JSON, with its placeholders filled in.
    pub(super) fn render_op(&mut self, visit: &Visit) -> Result<String, Fault> {
        self.searching(|run, budget| {
            let State { context, settings, .. } = &run.state;
            run.plan.nodes[visit.spot.node].op.render(&context.root, &visit.location, &settings.caps, budget)
        })
    }

    fn render(&mut self, visit: &Visit) -> Result<String, Fault> {
        let op = self.render_op(visit)?;
        let payload = self.envelope(visit, &self.state.context.json_at(&visit.location), &op);
        self.charge_for_request(&payload).map(|()| payload)
    }

    /// Takes what a rule gave, with what it used and logged.
    pub fn evaluated(&mut self, ticket: Ticket, answer: Answer, fuel: u64, logs: &[String], now: u64) {
        self.now = now;
        let Some(visit) = self.evaluating.take_if(|due| *due == ticket).and_then(|_| self.state.active.remove(&ticket))
        else {
            return;
        };
        logs.iter().for_each(|line| self.log_as(visit.spot.node, Level::Info, json!({"msg": line})));
        self.state.counts.fuel = self.state.counts.fuel.saturating_add(fuel);
        if let Err(fault) = self.check_fuel() {
            return self.fault(visit, fault);
        }
        let node = self.plan.node(visit.spot.node);
        let parse = |value: Option<String>| {
            value.map(|value| json::parse(&value)).transpose().map_err(|why| format!("the value is refused: {why}"))
        };
        let (output, ending) = match answer {
            Answer::Failed(why) => (Err(why), Ending::NoTags),
            Answer::Tags(tags) => (Ok((!node.key.is_empty()).then(|| tags.clone().into())), Ending::Tags(tags)),
            Answer::Outputs(tags, value) => (parse(value), Ending::Tags(tags)),
            Answer::Value(value) => (parse(value), Ending::NoTags),
        };
        let author = self.plan.nodes[visit.spot.node].author;
        match output.map_err(Fault::Node).and_then(|output| self.write_output(&visit, output, author)) {
            Ok(()) => self.end_pass(visit, &ending),
            Err(fault) => self.fault(visit, fault),
        }
    }

    pub(super) fn write_output(&mut self, visit: &Visit, output: Option<Value>, author: Author) -> Result<(), Fault> {
        let key = &self.plan.node(visit.spot.node).key;
        let caps = &self.state.settings.caps;
        output.map_or(Ok(()), |output| self.state.context.write_output(&visit.location, key, output, author, caps))?;
        self.log_changes(visit);
        Ok(())
    }

    pub(super) fn log_changes(&mut self, visit: &Visit) {
        if let Some(changes) = self.state.context.journal.as_mut().map(std::mem::take) {
            self.log_as(visit.spot.node, Level::Debug, json!({"category": "context", "changes": changes}));
        }
    }

    /// Goes on to the next location, unless this pass routed or stopped, or was the last.
    pub(super) fn end_pass(&mut self, visit: Visit, ending: &Ending) {
        if *ending == Ending::NoTags && !visit.later_locations.is_empty() {
            return self.next_pass(visit);
        } else if let Some(why) = self.unroutable(&visit, ending) {
            return self.fail(visit, Vec::new(), &Failure::node(Code::Failed, why.to_owned()));
        }
        let node = Some(visit.spot.node);
        let skipped = visit.later_locations.len();
        if skipped > 0 {
            let msg = format!(
                "the pass at `{}` ended the node, so {skipped} more location(s) were skipped",
                visit.location.excerpt()
            );
            self.emit(EventKind::Log, Level::Warn, node, json!({"msg": msg, "skipped": skipped}));
        }
        match (visit.earlier_failure.clone().map(|why| Failure::node(Code::Failed, why)), ending) {
            (Some(failure), Ending::NoTags) => self.leave_failed(&visit, Vec::new(), &failure),
            // Not by its `_timeout` edges.
            (None, Ending::NoTags) if self.awaits_signal(visit.spot) => {
                self.leave(&visit, &Ending::Tags(Vec::new()), None);
            }
            (None, Ending::NoTags) if self.is_peer_decider(visit.spot) => {
                let msg = "the node has tagged edges, but its answer names no tags, so every branch fires; `must_route` makes this an error";
                self.emit(EventKind::Log, Level::Warn, node, json!({"msg": msg}));
                self.leave(&visit, ending, None);
            }
            (failure, _) => self.leave(&visit, ending, failure.as_ref()),
        }
    }

    pub(super) fn next_pass(&mut self, mut visit: Visit) {
        if visit.later_locations.advance(&mut visit.location) {
            self.begin_pass(Visit { pass: visit.pass + 1, request: None, tries: None, job: None, ..visit });
        }
    }

    /// Why an answer would take edges that its decider did not choose.
    fn unroutable(&self, visit: &Visit, ending: &Ending) -> Option<&'static str> {
        let must_route = || self.returning_through(visit.spot).any(|spot| self.plan.nodes[spot.node].must_route);
        let is_signalled = self.awaits_signal(visit.spot);
        match ending {
            Ending::NoTags if self.is_peer_decider(visit.spot) && must_route() => {
                Some("the node must route (`must_route`), but its answer names no tags")
            }
            Ending::NoTags if is_signalled => {
                let edges = &self.plan.node(self.routed_by(visit.spot).node).next;
                let has_choices =
                    edges.iter().flat_map(|edge| &edge.tags).any(|tag| tag != EXCEPTION && tag != TIMEOUT);
                has_choices.then_some("the node has tagged edges, but its signal names no tags")
            }
            Ending::Tags(tags)
                if is_signalled
                    && tags.iter().any(|tag| tag == TIMEOUT)
                    && self.would_take_else(visit.spot, ending) =>
            {
                Some("its signal names `_timeout`, and it has no such edge")
            }
            Ending::Tags(tags)
                if tags.iter().any(|tag| tag == EXCEPTION)
                    && (self.would_take_else(visit.spot, ending)
                        || !self.state.settings.tolerates_failures && !self.has_edge(visit.spot, EXCEPTION)) =>
            {
                Some("its answer names `_exception`, and it has no such edge")
            }
            _ => None,
        }
    }

    pub(super) fn awaits_signal(&self, spot: Spot) -> bool {
        self.plan.node(spot.node).wait().is_some_and(|wait| wait.signal.is_some())
    }

    fn would_take_else(&self, spot: Spot, ending: &Ending) -> bool {
        let node = self.plan.node(self.routed_by(spot).node);
        node.next.iter().zip(routing::select(node, ending)).any(|(edge, is_taken)| is_taken && edge.tags.is_empty())
    }

    /// Applies a fault to a visit that has been taken off the list of active ones.
    pub(super) fn fault(&mut self, visit: Visit, fault: Fault) {
        match fault {
            Fault::Node(why) => self.fail(visit, Vec::new(), &Failure::node(Code::BadNode, why)),
            Fault::Ended => {
                // The stop that follows gives it its exit.
                self.state.active.insert(Ticket(u64::MAX), visit);
                self.is_interrupted = true;
            }
            Fault::Cap(why) => {
                let failure = Failure::node(Code::Failed, why);
                self.exit(visit.spot.node, visit.entered_at, Some(&failure));
                self.abort(Status::Failed, Conclusion::Failure, Some(visit.spot.node), &failure);
            }
        }
    }
}
