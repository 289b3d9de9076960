//! The reply table: what a service's answer writes, and how it routes.

use serde_json::Value;

use super::ledger::{Code, Failure};
use super::state::Spot;
use super::{Conclusion, Input, Run, Ticket};
use crate::context::Author;
use crate::json::{self, excerpt};
use crate::routing::Ending;
use crate::{EXCEPTION, Extrinsic};

struct Reply {
    output: Option<Value>,
    ending: Ending,
    /// Why it looks like a crash rather than an answer.
    complaint: Option<String>,
}

fn read(text: &str) -> Reply {
    let plain = |output, complaint| Reply { output, ending: Ending::NoTags, complaint };
    let mut members = match json::parse(text) {
        _ if text.trim().is_empty() => return plain(None, None),
        Ok(Value::Object(members)) => members,
        Ok(other) => return plain(Some(other), None),
        // Upstream's Go helper does not escape its error text, so this is often a crash too.
        Err(why) => {
            return plain(Some(text.into()), Some(format!("something that is not JSON ({why}): {}", excerpt(text))));
        }
    };
    let error = members.get("error").filter(|error| !error.is_null()).map(|error| {
        let message = error.as_str().or(error["message"].as_str());
        format!("an error: {}", excerpt(message.unwrap_or(&error.to_string())))
    });
    let is_only_error = members.len() == 1;
    let (command, filter) = (members.shift_remove("_cmd"), members.shift_remove("_next_filter"));
    let ending = match command.as_ref().and_then(Value::as_str) {
        Some("stop") => Ending::Stop,
        Some("next_tags") => match serde_json::from_value::<Option<_>>(filter.unwrap_or_default()) {
            Ok(tags) => Ending::Tags(tags.unwrap_or_default()),
            Err(_) => Ending::NoTags,
        },
        _ => Ending::NoTags,
    };
    let is_exception = matches!(&ending, Ending::Tags(tags) if *tags == [EXCEPTION]);
    Reply { output: Some(members.into()), ending, complaint: error.filter(|_| is_only_error || is_exception) }
}

impl Run {
    pub(super) fn hear_service(&mut self, ticket: Ticket, call: &Extrinsic, input: &Input) {
        let heard = match input {
            Input::Reply(text) => Ok(read(text)),
            Input::Failed(cause, why) => Err(Failure::of_call(*cause, why)),
            Input::Command(..) => return,
        };
        let Some(visit) = self.state.active.remove(&ticket) else { return };
        self.ended_calls.push_back((ticket, Conclusion::Done));
        let reply = match heard {
            Ok(reply) => reply,
            Err(failure) => return self.fail(&visit, Vec::new(), &failure),
        };
        // A crashed risk check must not fire "approve": neither as one of all its edges, nor as its else.
        let would_misroute = match reply.ending {
            Ending::NoTags => self.is_peer_decider(visit.spot),
            _ => !self.has_exception_edge(visit.spot),
        };
        let written = self.write_output(&visit, reply.output, Author::Peer);
        match (reply.complaint.filter(|_| would_misroute), written) {
            (Some(complaint), _) => {
                self.fail(
                    &visit,
                    Vec::new(),
                    &Failure::node(Code::Failed, format!("`{}` answered with {complaint}", call.subject)),
                );
            }
            (None, Err(fault)) => self.fault(&visit, fault),
            (None, Ok(())) => self.end_pass(visit, &reply.ending),
        }
    }

    fn has_exception_edge(&self, spot: Spot) -> bool {
        let routed = self.plan.node(self.returning_through(spot).last().unwrap_or(spot).node);
        routed.next.iter().any(|edge| edge.is_active() && edge.tags.iter().any(|tag| tag == EXCEPTION))
    }
}
