//! Where a backend keeps a run's flows and context, and fetching them.

use std::collections::{HashMap, HashSet};

use async_nats::Client;
use pointsman_base::Error;
use pointsman_base::json::{self, or_default};
use pointsman_flow::run::{Settings, Stop};
use pointsman_flow::{Body, Flow, drafts, subject};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::ask::ask;

const MOST_FLOWS: usize = 256;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FlowSource {
    #[serde(rename = "flowId", deserialize_with = "or_default")]
    pub(super) id: String,
    #[serde(deserialize_with = "or_default")]
    get_flow: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ContextSource {
    #[serde(rename = "contextId", deserialize_with = "or_default")]
    pub(super) id: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) get: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) update: String,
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
pub(crate) struct Backend {
    pub(super) flow: FlowSource,
    pub(super) context: ContextSource,
}

/// A backend may use `inflow.`, but it cannot aim the host at NATS's own subjects, or at ours.
pub(super) fn check(what: &str, subject: &str) -> Result<(), Error> {
    let checked =
        if subject.starts_with("inflow.") { subject::check_plain(subject) } else { subject::check_unreserved(subject) };
    checked.map_err(|why| Error::input(format!("`{what}`: {why}")))
}

/// The context and its header.
pub(crate) fn read_context(answer: &str) -> Result<(Value, Map<String, Value>), Error> {
    let malformed = |why: &dyn std::fmt::Display| Error::input(format!("the context is malformed: {why}"));
    let members: Map<String, Value> = json::parse(answer).map_err(|why| malformed(&why))?;
    if !members.is_empty() && !["data", "header", "error"].iter().any(|name| members.contains_key(*name)) {
        return Err(malformed(&"it must come as `{\"data\": <its JSON, as a string>, \"header\": {…}}`"));
    }
    let ContextDocument { data, header } = json::from_value(&members.into()).map_err(|why| malformed(&why))?;
    let context = if data.trim().is_empty() { json!({}) } else { json::parse(&data).map_err(|why| malformed(&why))? };
    Ok((context, header))
}

impl Backend {
    pub(crate) fn flow_id(&self) -> &str {
        &self.flow.id
    }

    pub(super) fn flow_subject(&self, id: &str) -> Result<String, Error> {
        subject::check_plain(id).map_err(|why| Error::input(format!("`flowId`: {why}")))?;
        let subject = self.flow.get_flow.replace("{flowId}", id);
        check("flow.get_flow", &subject).map(|()| subject)
    }

    /// The flow that runs, then all that it leads to. Editors save unfinished nodes, so every node is a draft.
    pub(crate) async fn fetch_flows(&self, client: &Client, settings: &Settings) -> Result<Vec<Flow>, Stop> {
        let mut flows = Vec::new();
        let mut lacking = HashMap::new();
        let mut pending = vec![self.flow.id.clone()];
        let mut seen = HashSet::from([self.flow.id.clone()]);
        while let Some(id) = pending.pop() {
            if seen.len() > MOST_FLOWS {
                return Err(Stop::BadRequest(format!("the run leads to more than {MOST_FLOWS} flows")));
            }
            match self.fetch_flow(client, settings, &id).await {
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

    async fn fetch_flow(&self, client: &Client, settings: &Settings, id: &str) -> Result<Flow, Stop> {
        let subject = self.flow_subject(id).map_err(|why| Stop::BadRequest(why.message))?;
        let text = self.fetch(client, subject, settings).await?;
        let mut flow =
            drafts::parse(&text).map_err(|why| Stop::BadRequest(format!("the flow `{id}` is malformed: {why}")))?;
        if flow.nodes.is_empty() {
            return Err(Stop::BadRequest(format!("the backend has no flow `{id}`")));
        }
        id.clone_into(&mut flow.uuid);
        Ok(flow)
    }

    /// Fetches the backend's answer, which `read_context` then reads.
    pub(crate) async fn fetch_context(&self, client: &Client, settings: &Settings) -> Result<String, Stop> {
        self.fetch(client, self.context.get.clone(), settings).await
    }

    async fn fetch(&self, client: &Client, subject: String, settings: &Settings) -> Result<String, Stop> {
        let answer = ask(client, subject, String::new(), settings, &self.flow.id).await;
        answer.map_err(|why| Stop::BackendSilent(why.message))
    }
}
