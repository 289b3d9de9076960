//! Inflowenger's backend: it asks for a run, and holds the flows and the context.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::Client;
use pointsman_flow::json::{self, or_default, typed_or_text};
use pointsman_flow::run::{Settings, Stop};
use pointsman_flow::{Body, Event, EventKind, Flow, Level, Run, drafts, subject};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::library::Bundle;
use super::{Refusal, Shared, blocking, runs};
use crate::{ReadyRun, crash};

const MOST_FLOWS: usize = 256;
const BACKEND_SILENT: u8 = 19;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    #[serde(deserialize_with = "or_default")]
    pid: String,
    #[serde(deserialize_with = "or_default")]
    start_node_ids: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    start_node_id: String,
    #[serde(deserialize_with = "or_default")]
    meta: BTreeMap<String, Value>,
    resume: Option<Value>,
    #[serde(deserialize_with = "or_default")]
    flow: FlowSource,
    #[serde(deserialize_with = "or_default")]
    context: ContextSource,
    #[serde(deserialize_with = "or_default")]
    settings: Asked,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct FlowSource {
    #[serde(rename = "flowId", deserialize_with = "or_default")]
    id: String,
    #[serde(deserialize_with = "or_default")]
    get_flow: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct ContextSource {
    #[serde(rename = "contextId", deserialize_with = "or_default")]
    id: String,
    #[serde(deserialize_with = "or_default")]
    get: String,
    #[serde(deserialize_with = "or_default")]
    update: String,
}

/// 0 leaves a setting to the operator.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    #[serde(deserialize_with = "typed_or_text")]
    svc_req_timeout: f64,
    #[serde(deserialize_with = "typed_or_text")]
    proc_timeout: f64,
    #[serde(deserialize_with = "typed_or_text")]
    proc_node_limit: u64,
    #[serde(deserialize_with = "typed_or_text")]
    stop_on_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContextDocument {
    #[serde(deserialize_with = "or_default")]
    data: String,
    #[serde(deserialize_with = "or_default")]
    header: Map<String, Value>,
}

/// Where one run's flows and context are.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Backend {
    flow: FlowSource,
    context: ContextSource,
}

/// A backend may use `inflow.`, but it cannot aim the host at NATS's own subjects, or at ours.
fn check(what: &str, subject: &str) -> Result<(), Refusal> {
    let checked =
        if subject.starts_with("inflow.") { subject::check_plain(subject) } else { subject::check_unreserved(subject) };
    checked.map_err(|why| Refusal::input(format!("`{what}`: {why}")))
}

async fn ask(
    client: &Client,
    subject: String,
    payload: String,
    settings: &Settings,
    flow: &str,
) -> Result<String, String> {
    let mut headers = async_nats::HeaderMap::new();
    settings.headers(flow).into_iter().for_each(|(name, value)| headers.append(name.as_str(), value));
    let request = async_nats::Request::new().payload(payload.into()).headers(headers).inbox(client.new_inbox());
    let reply = client.send_request(subject.clone(), request.timeout(Some(settings.request_timeout))).await;
    let reply = reply.map_err(|why| format!("the backend does not answer on `{subject}`: {why}"))?;
    let text = str::from_utf8(&reply.payload);
    if let Some(why) = crash::reported_by(&reply).or_else(|| refusal_in(text.ok()?)) {
        return Err(format!("the backend failed on `{subject}`: {why}"));
    }
    text.map(str::to_owned).map_err(|_| format!("the backend's answer on `{subject}` is not UTF-8 text"))
}

/// An answer that is an error must not pass for an empty context, or for an update that was stored.
fn refusal_in(answer: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(default)]
        error: Value,
    }
    let answer = answer.trim();
    match json::parse::<Outline>(answer) {
        Ok(outline) => json::error_in(&json!({"error": outline.error})),
        // Upstream's Go SDK does not escape its error text, and has this answer for a handler that is missing.
        Err(_) => (answer.starts_with(r#"{"error""#) || answer == "not implemented").then(|| json::excerpt(answer)),
    }
}

/// The context and its header.
fn read_context(answer: &str) -> Result<(Value, Map<String, Value>), Stop> {
    let malformed = |why: &dyn std::fmt::Display| Stop::BadRequest(format!("the context is malformed: {why}"));
    let members: Map<String, Value> = json::parse(answer).map_err(|why| malformed(&why))?;
    if !members.is_empty() && !["data", "header", "error"].iter().any(|name| members.contains_key(*name)) {
        return Err(malformed(&"it must come as `{\"data\": <its JSON, as a string>, \"header\": {…}}`"));
    }
    let ContextDocument { data, header } = json::from_value(&members.into()).map_err(|why| malformed(&why))?;
    let context = if data.trim().is_empty() { json!({}) } else { json::parse(&data).map_err(|why| malformed(&why))? };
    Ok((context, header))
}

impl Asked {
    /// A request can only lower the operator's limits, and its run says so where it asked for more.
    fn apply(&self, settings: &mut Settings) {
        let span = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|span| !span.is_zero());
        let mut warn = |name: &str, asked: &dyn Debug, given: &dyn Debug, flag: &str| {
            settings.warnings.push(format!("`{name}` asks for {asked:?}, but this run gets {given:?} ({flag})"));
        };
        match span(self.proc_timeout) {
            Some(asked) if asked > settings.timeout => warn("proc_timeout", &asked, &settings.timeout, "--run-timeout"),
            asked => settings.timeout = asked.unwrap_or(settings.timeout),
        }
        match self.proc_node_limit {
            0 => {}
            asked if asked > settings.node_limit => {
                warn("proc_node_limit", &asked, &settings.node_limit, "--node-limit")
            }
            asked => settings.node_limit = asked,
        }
        settings.request_timeout =
            span(self.svc_req_timeout).map_or(settings.request_timeout, |asked| asked.min(settings.timeout));
        settings.stop_on_error = self.stop_on_error;
    }
}

impl Backend {
    /// Reads the body of `POST /engine`.
    pub(super) fn read(host: &Shared, body: &str) -> Result<(Self, Settings), Refusal> {
        let request: Request =
            json::parse(body).map_err(|why| Refusal::input(format!("the request is malformed: {why}")))?;
        let backend = Self { flow: request.flow, context: request.context };
        let mut settings = runs::settings(host);
        backend.flow_subject(&backend.flow.id)?;
        check("context.get", &backend.context.get).and(check("context.update", &backend.context.update))?;
        if !request.pid.is_empty() {
            subject::check_plain(&request.pid).map_err(|why| Refusal::input(format!("`pid`: {why}")))?;
            settings.pid = request.pid;
        }
        settings.starts =
            if request.start_node_ids.is_empty() { vec![request.start_node_id] } else { request.start_node_ids };
        settings.starts.retain(|start| !start.is_empty());
        settings.meta = request
            .meta
            .into_iter()
            .map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
            .collect();
        settings.context_id = backend.context.id.clone();
        settings.resume = request.resume;
        settings.skip_lone_start = true;
        settings
            .headers(&backend.flow.id)
            .iter()
            .try_for_each(|(name, value)| subject::check_header(name, value))
            .map_err(Refusal::input)?;

        request.settings.apply(&mut settings);
        Ok((backend, settings))
    }

    pub(super) fn flow_id(&self) -> &str {
        &self.flow.id
    }

    fn flow_subject(&self, id: &str) -> Result<String, Refusal> {
        subject::check_plain(id).map_err(|why| Refusal::input(format!("`flowId`: {why}")))?;
        let subject = self.flow.get_flow.replace("{flowId}", id);
        check("flow.get_flow", &subject).map(|()| subject)
    }

    /// The flow that runs, then all that it leads to. Editors save unfinished nodes, so every node is a draft.
    async fn fetch_flows(&self, host: &Shared, settings: &Settings) -> Result<Vec<Flow>, Stop> {
        let mut flows = Vec::new();
        let mut lacking = HashMap::new();
        let mut pending = vec![self.flow.id.clone()];
        let mut seen = HashSet::from([self.flow.id.clone()]);
        while let Some(id) = pending.pop() {
            if seen.len() > MOST_FLOWS {
                return Err(Stop::BadRequest(format!("the run leads to more than {MOST_FLOWS} flows")));
            }
            match self.fetch_flow(host, settings, &id).await {
                Ok(flow) => {
                    pending.extend(
                        flow.references().into_iter().map(str::to_owned).filter(|other| seen.insert(other.clone())),
                    );
                    flows.push(flow);
                }
                Err(Stop::BadRequest(why)) if id != self.flow.id => _ = lacking.insert(id, why),
                Err(why) => return Err(why),
            }
        }
        for node in flows.iter_mut().flat_map(|flow| &mut flow.nodes) {
            if let Body::Goto(goto) = node.body()
                && let Some(why) = lacking.get(&goto.from.flow_id)
            {
                drafts::set_aside(node, why);
            }
        }
        Ok(flows)
    }

    async fn fetch_flow(&self, host: &Shared, settings: &Settings, id: &str) -> Result<Flow, Stop> {
        let subject = self.flow_subject(id).map_err(|why| Stop::BadRequest(why.message))?;
        let text =
            ask(&host.client, subject, String::new(), settings, &self.flow.id).await.map_err(Stop::BackendSilent)?;
        let mut flow =
            drafts::parse(&text).map_err(|why| Stop::BadRequest(format!("the flow `{id}` is malformed: {why}")))?;
        if flow.nodes.is_empty() {
            return Err(Stop::BadRequest(format!("the backend has no flow `{id}`")));
        }
        id.clone_into(&mut flow.uuid);
        Ok(flow)
    }

    /// Fetches the flows and the context, and sets the run up.
    pub(super) async fn prepare(&self, host: &Shared, mut settings: Settings) -> Result<(Arc<Bundle>, ReadyRun), Stop> {
        let bad = |why: Refusal| Stop::BadRequest(why.message);
        let flows = self.fetch_flows(host, &settings).await?;
        let text = ask(&host.client, self.context.get.clone(), String::new(), &settings, &self.flow.id)
            .await
            .map_err(Stop::BackendSilent)?;
        let (context, header) = read_context(&text)?;
        settings.header = header;
        let library = Arc::clone(&host.library);
        let bundle = blocking(move || library.bundle(flows, |_, _| None)).await.map_err(bad)?;
        let ready = runs::start(host, &bundle.flows.digest, context, settings).await.map_err(bad)?;
        Ok((bundle, ready))
    }

    pub(super) fn updates<'a>(&'a self, client: &'a Client) -> Updates<'a> {
        Updates { backend: self, client, sent: String::new(), not_before: Some(Instant::now()) }
    }
}

/// Sends the context to the backend as the run goes on.
pub(super) struct Updates<'a> {
    backend: &'a Backend,
    client: &'a Client,
    sent: String,
    /// `None` once the backend has been silent: then only the last update is tried.
    not_before: Option<Instant>,
}

impl Updates<'_> {
    async fn send(&mut self, run: &Run, only_if_changed: bool) -> Result<(), String> {
        let document = json!({"data": run.context().to_string(), "header": run.header()}).to_string();
        if !only_if_changed || document != self.sent {
            ask(
                self.client,
                self.backend.context.update.clone(),
                document.clone(),
                run.settings(),
                self.backend.flow_id(),
            )
            .await?;
            self.sent = document;
        }
        Ok(())
    }

    /// A run that waits is always up to date. A busy one spends at most a tenth of its time on this.
    pub(super) async fn progress(&mut self, run: &Run, is_waiting: bool) {
        let started = Instant::now();
        if self.not_before.is_some_and(|not_before| is_waiting || started >= not_before) {
            self.not_before = self.send(run, true).await.ok().map(|()| started + 10 * started.elapsed());
        }
    }

    /// A run whose last context the backend did not take has failed, whatever its nodes did.
    pub(super) async fn last(mut self, run: &Run, events: &mut Vec<Event>, result: &mut Value) {
        let Err(why) = self.send(run, false).await else { return };
        let Some(mut finish) = events.pop() else { return };
        let mut log = finish.clone();
        log.kind = EventKind::Log;
        log.level = Level::Error;
        log.detail = json!({"msg": why, "code": BACKEND_SILENT, "kind": "system"});
        finish.seq = finish.seq + 1;
        finish.level = Level::Error;
        finish.detail["status"] = "failed".into();
        finish.detail["error"] = why.into();
        result["status"] = "failed".into();
        result["errors"].as_array_mut().into_iter().for_each(|errors| errors.push(log.detail.clone()));
        events.extend([log, finish]);
    }
}
