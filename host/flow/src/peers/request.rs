use std::collections::BTreeMap;

use pointsman_base::{Error, json};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::subject::Topic;

const SUBJECT_HEADER: &str = "recv_subject";

/// What a node, or a plugin through its host, asks of a service.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The node's scoped value.
    pub data: Value,
    /// The node's `op`, with its placeholders resolved.
    pub op: Value,
    /// The node itself.
    pub node: Value,
    parameters: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
}

impl Request {
    /// Reads what came on a subject that matches the topic.
    pub fn read(
        topic: &Topic,
        subject: &str,
        mut headers: BTreeMap<String, String>,
        payload: &str,
    ) -> Result<Self, Error> {
        let mut envelope: Map<String, Value> =
            json::parse(payload).map_err(|why| Error::input(format!("the request is no envelope: {why}")))?;
        let [data, op, node] = ["data", "op", "node"].map(|name| envelope.remove(name).unwrap_or_default());
        headers.insert(SUBJECT_HEADER.to_owned(), subject.to_owned());
        Ok(Self { data, op, node, parameters: topic.values_in(subject), headers })
    }

    /// The value of one of the topic's parameters.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    /// A header, such as `pid`, `Idempotency-Key` or `recv_subject`.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The subject that it came on.
    pub fn recv_subject(&self) -> &str {
        self.header(SUBJECT_HEADER).unwrap_or_default()
    }
}
