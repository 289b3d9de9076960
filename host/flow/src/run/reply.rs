//! The reply table: what a service's answer writes, and how it routes.

use std::collections::{BTreeMap, HashSet};

use pointsman_base::json::{self, excerpt};
use serde_json::{Value, json};

use super::ledger::{Code, Failure};
use super::state::{Spot, Visit};
use super::{Conclusion, Input, Run, Ticket};
use crate::context::Author;
use crate::routing::{self, Ending};
use crate::{Answers, EXCEPTION, EventKind, Extrinsic, Level, Node};

struct Reply {
    output: Option<Value>,
    ending: Ending,
    /// Why it looks like a crash rather than an answer.
    complaint: Option<String>,
    /// Whether it is sure to be a crash. Plain text, or `{"error": false}`, counts as an answer wherever it cannot
    /// misroute.
    is_error: bool,
}

fn read(text: &str) -> Reply {
    let plain = |output| Reply { output, ending: Ending::NoTags, complaint: None, is_error: false };
    let reply = match json::parse::<Value>(text) {
        _ if text.trim().is_empty() => return plain(None),
        Ok(reply) => reply,
        // Upstream's Go helper does not escape its error text, so this is often a crash too.
        Err(why) => {
            let complaint = Some(format!("something that is not JSON ({why}): {}", excerpt(text)));
            return Reply { complaint, is_error: text.trim_start().starts_with('{'), ..plain(Some(text.into())) };
        }
    };
    let is_only_error = reply.as_object().is_some_and(|members| members.len() == 1) && !reply["error"].is_null();
    let error = json::error_in(&reply);
    let is_error = error.is_some();
    let error = error.or_else(|| is_only_error.then(|| reply["error"].to_string()));
    let Value::Object(mut members) = reply else { return plain(Some(reply)) };
    let command = json::take_member(&mut members, "_cmd");
    let filter = json::take_member(&mut members, "_next_filter");
    let ending = match command.as_ref().and_then(Value::as_str) {
        Some("stop") => Ending::Stop,
        Some("next_tags") => match serde_json::from_value::<Option<_>>(filter.unwrap_or_default()) {
            Ok(tags) => Ending::Tags(tags.unwrap_or_default()),
            Err(_) => Ending::NoTags,
        },
        _ => Ending::NoTags,
    };
    Reply { output: Some(members.into()), ending, complaint: error.map(|error| format!("an error: {error}")), is_error }
}

/// Finds a tag that is an edge's but for its letter case or the spaces and full stops around it. Such a tag was not
/// meant for the else.
fn misspelt(tags: &[String], node: &Node) -> Option<String> {
    let plain = |tag: &str| tag.trim_matches(|sign: char| sign.is_whitespace() || sign == '.').to_lowercase();
    let drawn: HashSet<_> = node.next.iter().flat_map(|edge| &edge.tags).collect();
    let by_plain: BTreeMap<_, _> = node.next.iter().flat_map(|edge| &edge.tags).map(|tag| (plain(tag), tag)).collect();
    let mut strays = tags.iter().filter(|tag| !drawn.contains(tag));
    let (named, meant) = strays.find_map(|tag| Some((tag, by_plain.get(&plain(tag))?)))?;
    Some(format!("names `{}`, where the edge has `{meant}`", excerpt(named)))
}

impl Reply {
    /// A reply that would lose digits must not pass for text.
    fn of(sender: &str, text: &str) -> Result<Self, Failure> {
        match json::check_exact(text) {
            Err(why) if text.trim_start().starts_with(['{', '[']) => {
                Err(Failure::node(Code::Failed, format!("in the reply of {sender}, {why}")))
            }
            _ => Ok(read(text)),
        }
    }

    /// A list that cannot be read, as it is nested too deeply, must not pass for text either.
    fn of_http(sender: &str, body: &str) -> Result<Self, Failure> {
        let reply = Self::of(sender, body)?;
        let is_broken_list = reply.complaint.is_some() && body.trim_start().starts_with('[');
        reply.failure(sender).filter(|_| is_broken_list).map_or(Ok(reply), Err)
    }

    /// Over HTTP, a member `tags` names tags. Where the edges offer no choice it is the service's own data, and must not
    /// end a node that has more passes to make.
    fn with_its_tags(self, has_choices: bool) -> Self {
        let listed = self.output.as_ref().and_then(|output| output.get("tags")?.as_array());
        let tags: Option<Vec<_>> =
            listed.and_then(|tags| tags.iter().map(|tag| tag.as_str().map(str::to_owned)).collect());
        match tags.filter(|tags| has_choices || tags.iter().any(|tag| tag == EXCEPTION)) {
            Some(tags) if self.ending == Ending::NoTags => Self { ending: Ending::Tags(tags), ..self },
            _ => self,
        }
    }

    fn failure(&self, sender: &str) -> Option<Failure> {
        Some(Failure::node(Code::Failed, format!("{sender} answered with {}", self.complaint.as_ref()?)))
    }
}

impl Run {
    pub(super) fn hear_service(&mut self, ticket: Ticket, call: &Extrinsic, input: &Input) {
        let sender = format!("`{}`", call.subject);
        let heard = match input {
            Input::Reply(text) => Reply::of(&sender, text).map_err(|failure| (failure, false)),
            Input::Http(reply) => match reply.failure(&call.subject) {
                Some((cause, why)) => Err((Failure::of_call(cause, &why), cause.may_pass())),
                None => Reply::of_http(&sender, &reply.body).map_err(|failure| (failure, false)),
            },
            Input::Failed(cause, why) => Err((Failure::of_call(*cause, why), cause.may_pass())),
            Input::Command(..) | Input::Woke(_) => return,
        };
        let Some(visit) = self.state.active.remove(&ticket) else { return };
        self.ended_calls.push_back((ticket, Conclusion::Done));
        let http = if let Input::Http(http) = input { Some(http) } else { None };
        let asked_pause = http.and_then(|http| http.retry_after).unwrap_or_default();
        let reply = match heard {
            Ok(reply) if http.is_some() => reply.with_its_tags(self.is_peer_decider(visit.spot)),
            Ok(reply) => reply,
            Err((failure, true)) => return self.retry_or_fail(ticket, visit, failure, asked_pause),
            Err((failure, false)) => return self.fail(visit, Vec::new(), &failure),
        };
        let is_an_attempt = self.retries_errors(&visit, &reply.ending);
        let is_retried = is_an_attempt && reply.output.as_ref().is_some_and(Value::is_object);
        let has_failed = is_retried || self.fails_on_error(visit.spot, &reply.ending, reply.is_error);
        let Some(failure) = reply.failure(&sender).filter(|_| has_failed) else {
            if let Some(why) = http.and_then(|_| self.unclear_choice(&visit, &reply)) {
                _ = self.write_output(&visit, reply.output, Author::Peer);
                let why = format!("the node has branches, but the reply of {sender} {why}");
                return self.fail(visit, Vec::new(), &Failure::node(Code::Failed, why));
            }
            return self.obey_reply(visit, reply);
        };
        if !is_an_attempt || !self.has_attempts_left(&visit) {
            _ = self.write_output(&visit, reply.output, Author::Peer);
        }
        if is_an_attempt {
            self.retry_or_fail(ticket, visit, failure, 0)
        } else {
            self.fail(visit, Vec::new(), &failure)
        }
    }

    /// Why an endpoint's reply leaves a decider's way in doubt. An empty list chooses the else, if there is one. A pass
    /// may leave the choice to a later one, but not by mistake.
    fn unclear_choice(&self, visit: &Visit, Reply { ending, output, .. }: &Reply) -> Option<String> {
        let has_tags = output.as_ref().is_some_and(|output| !output["tags"].is_null());
        let routed = self.plan.node(self.routed_by(visit.spot).node);
        let names_none = match ending {
            _ if !self.is_peer_decider(visit.spot) => false,
            Ending::NoTags => has_tags || visit.later_locations.is_empty(),
            Ending::Tags(tags) if tags.is_empty() => !routing::select(routed, ending).contains(&true),
            Ending::Tags(tags) => return misspelt(tags, routed),
            Ending::Stop | Ending::Failed { .. } => false,
        };
        names_none.then(|| "names none in a list `tags`".to_owned())
    }

    pub(super) fn take_signal(&mut self, visit: Visit, name: &str, body: &str) {
        let sender = format!("the signal `{name}`");
        let reply = match Reply::of(&sender, body) {
            Ok(reply) => reply,
            Err(failure) => return self.fail(visit, Vec::new(), &failure),
        };
        let routed = self.plan.node(self.routed_by(visit.spot).node);
        // Drivers hand on only what a wait can use, so this is a replay, or a GoTo with other edges than its like.
        if let Ending::Tags(tags) = &reply.ending
            && !routing::select(routed, &reply.ending).contains(&true)
            && let Err(why) = Answers::of_edges(self.plan.node(visit.spot.node), &routed.next).check_tags(tags)
        {
            let failure = Failure::node(Code::Failed, format!("{sender} is of no use: {why}"));
            if !self.state.settings.tolerates_failures {
                return self.fail(visit, Vec::new(), &failure);
            }
            self.emit(EventKind::Log, Level::Warn, Some(visit.spot.node), json!({"msg": failure.message}));
        }
        let has_failed = self.fails_on_error(visit.spot, &reply.ending, reply.is_error);
        let Some(failure) = reply.failure(&sender).filter(|_| has_failed) else { return self.obey_reply(visit, reply) };
        _ = self.write_output(&visit, reply.output, Author::Peer);
        self.fail(visit, Vec::new(), &failure);
    }

    fn obey_reply(&mut self, visit: Visit, reply: Reply) {
        match self.write_output(&visit, reply.output, Author::Peer) {
            Ok(()) => self.end_pass(visit, &reply.ending),
            Err(fault) => self.fault(visit, fault),
        }
    }

    /// Whether an answer that complains fails its node. An error is an answer only if it names an edge to take.
    pub(super) fn fails_on_error(&self, spot: Spot, ending: &Ending, is_sure: bool) -> bool {
        if is_sure && !self.state.settings.tolerates_failures {
            let chooses = |tag: &String| tag != EXCEPTION && self.has_edge(spot, tag);
            return !matches!(ending, Ending::Tags(tags) if tags.iter().any(chooses) && !tags.iter().any(|tag| tag == EXCEPTION));
        }
        // A crashed risk check must not fire "approve": neither as one of all its edges, nor as its else.
        match ending {
            Ending::NoTags => self.is_peer_decider(spot),
            Ending::Tags(tags) if tags.is_empty() => self.is_peer_decider(spot),
            Ending::Tags(tags) => *tags == [EXCEPTION] && !self.has_edge(spot, EXCEPTION),
            Ending::Stop | Ending::Failed { .. } => false,
        }
    }

    pub(super) fn has_edge(&self, spot: Spot, wanted: &str) -> bool {
        let routed = self.plan.node(self.routed_by(spot).node);
        routed.next.iter().any(|edge| edge.is_active() && edge.tags.iter().any(|tag| tag == wanted))
    }
}
