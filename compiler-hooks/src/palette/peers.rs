//! Entries that stand for a service or a plugin.

use pointsman_base::{Setting, json};
use pointsman_flow::subject::{ServiceRegistry, Topic};
use pointsman_flow::{Account, Extrinsic, Node, Plugin, wait};
use serde_json::{Map, Value};

use crate::Error;
use crate::canvas::as_text;

/// An entry's job. The plugin's id and its action may each be a `{FIELD}`.
#[derive(Debug, Clone)]
pub(super) struct Job {
    pub(super) plugin: Topic,
    pub(super) action: Topic,
    /// The field whose members go straight into the body.
    pub(super) body_from: Option<String>,
    pub(super) idle_min: f64,
    pub(super) account: Account,
}

fn fill(topic: &Topic, values: &Map<String, Value>) -> Result<String, Error> {
    topic.fill(|parameter| as_text(values.get(parameter)?)).map_err(Error::input)
}

/// The form's values fill the topic's parameters, and make the `op`.
pub(super) fn service_node(
    id: &str,
    name: &str,
    values: Map<String, Value>,
    (services, spelling): (&ServiceRegistry, pointsman_base::Spelling),
) -> Result<Node, Error> {
    let subject = match services.topic(name) {
        _ if name == wait::SUBJECT => name.to_owned(),
        topic => fill(
            topic.map_err(|why| Error::input(format!("{why} ({})", Setting::ServiceNames.name(spelling))))?,
            &values,
        )?,
    };
    let mut call = Extrinsic::new(&subject);
    call.op = values;
    Ok(Node::extrinsic(id, call))
}

impl Job {
    /// The form's values make the `body`.
    pub(super) fn node(&self, id: &str, mut values: Map<String, Value>) -> Result<Node, Error> {
        let mut job = Plugin::new(&fill(&self.plugin, &values)?, &fill(&self.action, &values)?);
        let mut body = match self.body_from.as_ref().and_then(|name| json::take_member(&mut values, name)) {
            Some(Value::Object(members)) => members,
            _ => Map::new(),
        };
        body.extend(values);
        job.idle_min = self.idle_min;
        job.infra_isolated = self.account.clone();
        Ok(Node::plugin(id, job.body(body.into())))
    }
}
