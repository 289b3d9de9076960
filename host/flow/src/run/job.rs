//! A plugin's job (inflow-v1): the handshake, and each command.

use std::time::Duration;

use pointsman_base::json::{self, excerpt, number_or_text, or_default};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::ledger::{Code, Failure};
use super::state::{Job, State, Visit};
use super::{Cause, Conclusion, Input, JobTerms, PeerCall, Response, Run, Status, Ticket};
use crate::context::{Author, Fault, Resolved};
use crate::path::Location;
use crate::routing::Ending;
use crate::template::Template;
use crate::{JsonPath, Level, Plugin, subject};

const MOST_COMMANDS: u32 = 1_500;
const DEFAULT_IDLE_MINUTES: f64 = 15.0;
/// Upstream's SDKs count on having this long to accept a job.
const SHORTEST_HANDSHAKE: Duration = Duration::from_secs(15);
const ACK: &str = r#"{"ok":true}"#;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Report {
    #[serde(deserialize_with = "number_or_text")]
    progress: f64,
    frame: Value,
    details: Value,
    #[serde(deserialize_with = "or_default")]
    commit_on: String,
    error: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct ServiceCall {
    data: Value,
    #[serde(deserialize_with = "or_default")]
    op: Map<String, Value>,
}

/// What a command leads to, unless it is at fault.
enum Effect {
    Respond(Response),
    Done,
    ReportedError(String),
    StopRun,
}

fn payload<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    // serde would also read a struct from an array.
    let is_object = text.trim_start().starts_with('{');
    let parsed = json::parse(text).map_err(|why| Fault::Node(format!("its payload is malformed: {why}")))?;
    if is_object { Ok(parsed) } else { Err(Fault::Node("its payload is no object".to_owned())) }
}

/// `$…` is a path; anything else names nested members under the scope.
fn commit_location(commit_on: &str, scope: &Location) -> Result<Location, Fault> {
    if !commit_on.starts_with('$') {
        return Ok(commit_on.split('.').fold(scope.clone(), |location, name| location.member(name)));
    }
    let location = JsonPath::parse(commit_on).map_err(Fault::Node)?.location(scope);
    location.ok_or_else(|| Fault::Node(format!("`{commit_on}` does not name one place to write at")))
}

impl Run {
    pub(super) fn handshake(&self, ticket: Ticket, visit: &Visit, plugin: &Plugin) -> PeerCall {
        let or_empty =
            |value: Option<&Value>| value.filter(|value| !value.is_null()).cloned().unwrap_or_else(|| json!({}));
        let registry = or_empty(self.state.registry.get(&self.plan.full_name(visit.spot.node)));
        let payload = json!({"_registry": registry, "body": or_empty(Some(&plugin.body))}).to_string();
        let subject = format!("{}.{}", plugin.subject_prefix, plugin.request);
        let minutes = if plugin.idle_min > 0.0 { plugin.idle_min } else { DEFAULT_IDLE_MINUTES };
        let id = subject::plugin_id(&plugin.subject_prefix).unwrap_or_default().to_owned();
        let job = Some(JobTerms { plugin: id, idle: Duration::from_secs_f64(minutes * 60.0) });
        let call = self.call((ticket, 0), visit, &subject, payload, &plugin.infra_isolated);
        PeerCall { job, timeout: call.timeout.max(SHORTEST_HANDSHAKE), ..call }
    }

    pub(super) fn hear_plugin(&mut self, ticket: Ticket, plugin: &Plugin, input: &Input) -> Response {
        let Some(mut visit) = self.state.active.remove(&ticket) else { return Response::None };
        let (conclusion, failure) = match (input, &mut visit.job) {
            (Input::Reply(text), None) => match job_id(text) {
                Some(id) => return self.accept(ticket, visit, id),
                None => {
                    let message =
                        format!("`{}.{}` refused the job: {}", plugin.subject_prefix, plugin.request, excerpt(text));
                    (Conclusion::BadRequest, Failure::node(Code::BadRequest, message))
                }
            },
            (Input::Command(..), Some(job)) if job.commands == MOST_COMMANDS => {
                let message = format!("the job sent more than {MOST_COMMANDS} commands");
                (Conclusion::AnomalyRequest, Failure::node(Code::BadRequest, message))
            }
            (Input::Command(name, text), Some(job)) => {
                job.commands += 1;
                return self.command(ticket, visit, plugin, (name, text));
            }
            (Input::Failed(cause, why), job) => {
                let conclusion = match (cause, job) {
                    (Cause::Idle, _) => Conclusion::LongTimeWithoutCommand,
                    (Cause::Refused, _) | (Cause::Crashed, None) => Conclusion::BadRequest,
                    (Cause::Connection, _) => Conclusion::InternalError,
                    (_, None) => Conclusion::PluginNotResponded,
                    (_, Some(_)) => Conclusion::Failure,
                };
                (conclusion, Failure::of_call(*cause, why))
            }
            (Input::Reply(_), Some(_)) | (Input::Command(..), None) | (Input::Woke(_) | Input::Http(_), _) => {
                self.state.active.insert(ticket, visit);
                return Response::None;
            }
        };
        self.conclude(ticket, &visit, conclusion);
        let response = Response::Reply(json!({"error": failure.message}).to_string());
        match input {
            Input::Failed(cause, _) if cause.may_pass() => self.retry_or_fail(ticket, visit, failure, 0),
            _ => self.fail(visit, Vec::new(), &failure),
        }
        response
    }

    fn accept(&mut self, ticket: Ticket, visit: Visit, id: String) -> Response {
        let detail =
            json!({"msg": "the plugin took the job", "category": "protocol", "proto": "inflow-v1", "jobId": id});
        self.log_as(visit.spot.node, Level::Debug, detail);
        self.state.active.insert(ticket, Visit { job: Some(Job { id: id.clone(), ..Job::default() }), ..visit });
        Response::Follow(id)
    }

    fn conclude(&mut self, ticket: Ticket, visit: &Visit, conclusion: Conclusion) {
        if let Some(job) = &visit.job {
            self.state
                .registry
                .insert(self.plan.full_name(visit.spot.node), json!({"jobId": job.id, "doneAt": self.now / 1000}));
        }
        self.ended_calls.push_back((ticket, conclusion));
    }

    fn command(&mut self, ticket: Ticket, mut visit: Visit, plugin: &Plugin, (name, text): (&str, &str)) -> Response {
        let effect = self.obey(ticket, &mut visit, plugin, (name, text));
        match effect {
            Ok(Effect::Respond(response)) => {
                self.state.active.insert(ticket, visit);
                return response;
            }
            Ok(Effect::Done) => {
                self.conclude(ticket, &visit, Conclusion::Done);
                let ending = ending_of(&visit);
                self.end_pass(visit, &ending);
            }
            Ok(Effect::ReportedError(why)) => {
                self.conclude(ticket, &visit, Conclusion::Failure);
                let is_retried = self.retries_errors(&visit, &ending_of(&visit));
                let tags = visit.job.take().and_then(|job| job.tags).unwrap_or_default();
                let failure = Failure::node(Code::Failed, format!("the plugin reported an error: {why}"));
                if is_retried {
                    self.retry_or_fail(ticket, visit, failure, 0);
                } else {
                    self.fail(visit, tags, &failure);
                }
            }
            Ok(Effect::StopRun) => {
                self.conclude(ticket, &visit, Conclusion::StopCommand);
                self.exit(visit.spot.node, visit.entered_at, None);
                let failure = Failure::node(Code::StoppedByCommand, "the plugin stopped the run".to_owned());
                self.abort(Status::Stopped, Conclusion::StopCommand, Some(visit.spot.node), &failure);
            }
            Err(Fault::Ended) => {
                self.state.active.insert(ticket, visit);
                self.is_interrupted = true;
                return Response::None;
            }
            Err(fault) => {
                self.conclude(ticket, &visit, Conclusion::BadRequest);
                let message = format!("the job's command `{}` is refused: {fault}", excerpt(name));
                let reply = json!({"error": message}).to_string();
                match fault {
                    Fault::Node(_) => self.fail(visit, Vec::new(), &Failure::node(Code::BadRequest, message)),
                    _ => self.fault(visit, fault),
                }
                return Response::Reply(reply);
            }
        }
        Response::Reply(ACK.to_owned())
    }

    fn obey(
        &mut self,
        ticket: Ticket,
        visit: &mut Visit,
        plugin: &Plugin,
        (name, text): (&str, &str),
    ) -> Result<Effect, Fault> {
        let reply = match name {
            "progress" => return self.progress(visit, payload(text)?),
            "stop" => return Ok(Effect::StopRun),
            "next_tags" => {
                let tags = text.split(',').filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
                visit.job.get_or_insert_default().tags = Some(tags);
                ACK.to_owned()
            }
            "context/current" => self.current_context(visit),
            "context/path" => {
                let path = JsonPath::parse(text).map_err(Fault::Node)?;
                self.searching(|run, budget| {
                    let State { context, settings, .. } = &run.state;
                    Ok(Resolved::new(&context.root, &path, &visit.location, &settings.caps, budget)?.json())
                })?
            }
            "commit" => {
                self.commit(visit, payload(text)?)?;
                ACK.to_owned()
            }
            _ => {
                let action = name
                    .strip_prefix("request/svc.")
                    .ok_or_else(|| Fault::Node("there is no such command".to_owned()))?;
                let call = self.relay(ticket, visit, plugin, action, &payload(text)?)?;
                return Ok(Effect::Respond(Response::Relay(Box::new(call))));
            }
        };
        self.charge_for_copy(&reply).map(|()| Effect::Respond(Response::Reply(reply)))
    }

    fn progress(&mut self, visit: &Visit, mut report: Report) -> Result<Effect, Fault> {
        if report.progress < 100.0 {
            let msg = report.frame["title"].as_str().filter(|title| !title.is_empty()).unwrap_or("progress");
            let mut detail =
                json!({"msg": msg, "category": "progress", "percent": report.progress as i64, "frame": report.frame});
            if !report.details.is_null() {
                detail["details"] = report.details;
            }
            self.log_as(visit.spot.node, Level::Info, detail);
            return Ok(Effect::Respond(Response::Reply(ACK.to_owned())));
        }
        let ending = ending_of(visit);
        let is_retried = self.retries_errors(visit, &ending);
        let error = match report.error.take() {
            // Older SDKs report an error as a member of the details.
            Value::Null => {
                json::error_in(&report.details).filter(|_| is_retried || self.fails_on_error(visit.spot, &ending, true))
            }
            error => Some(error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned)),
        };
        let is_tried_again = error.is_some() && is_retried && self.has_attempts_left(visit);
        if !report.details.is_null() && !is_tried_again {
            self.commit(visit, report)?;
        }
        Ok(error.map_or(Effect::Done, Effect::ReportedError))
    }

    /// The scoped value, under the node's own last output: upstream's plugins read their history from there.
    fn current_context(&self, visit: &Visit) -> String {
        let key = &self.plan.node(visit.spot.node).key;
        let scoped = visit.location.find(&self.state.context.root).and_then(Value::as_object);
        match scoped.zip(scoped.filter(|_| !key.is_empty()).and_then(|scoped| scoped.get(key)?.as_object())) {
            Some((scoped, last_output)) => {
                Value::from_iter(scoped.clone().into_iter().chain(last_output.clone())).to_string()
            }
            None => self.state.context.json_at(&visit.location),
        }
    }

    fn commit(&mut self, visit: &Visit, report: Report) -> Result<(), Fault> {
        if report.commit_on.is_empty() {
            return self.write_output(visit, Some(report.details).filter(|details| !details.is_null()), Author::Peer);
        }
        let location = commit_location(&report.commit_on, &visit.location)?;
        self.state.context.set(&location, report.details, Author::Peer, &self.state.settings.caps)?;
        self.log_changes(visit);
        Ok(())
    }

    fn relay(
        &mut self,
        ticket: Ticket,
        visit: &Visit,
        plugin: &Plugin,
        action: &str,
        asked: &ServiceCall,
    ) -> Result<PeerCall, Fault> {
        let origin = format!("plugin:{}", self.plan.node(visit.spot.node).label());
        subject::check_unreserved(action)
            .and(subject::check_header("origin", &origin))
            .map_err(|why| Fault::Node(why.0))?;
        let op = Template::parse(&asked.op).map_err(|why| Fault::Node(why.message))?;
        let op = self.searching(|run, budget| {
            op.render(&run.state.context.root, &visit.location, &run.state.settings.caps, budget)
        })?;
        let payload = self.envelope(visit, &asked.data.to_string(), &op);
        self.charge_for_copy(&payload)?;
        let part = visit.job.as_ref().map_or(0, |job| job.commands);
        let mut call = self.call((ticket, part), visit, action, payload, &plugin.infra_isolated);
        call.headers.retain(|(name, _)| name != "origin");
        call.headers.push(("origin".to_owned(), origin));
        Ok(call)
    }
}

fn ending_of(visit: &Visit) -> Ending {
    visit.job.as_ref().and_then(|job| job.tags.clone()).map_or(Ending::NoTags, Ending::Tags)
}

fn job_id(reply: &str) -> Option<String> {
    let reply: Value = json::parse(reply).ok()?;
    reply["jobId"].as_str().filter(|id| subject::check_token(id).is_ok()).map(str::to_owned)
}
