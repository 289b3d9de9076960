use std::collections::BTreeMap;
use std::sync::Arc;

use async_nats::service::{NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use async_nats::{Client, HeaderMap, Message};
use pointsman_flow::json;
use pointsman_flow::subject::{ServiceRegistry, Topic};
use serde_json::{Map, Value, json};

use super::{Listening, guarded, respond};
use crate::Error;
use crate::server::round_trip;

/// A named handler for extrinsic nodes.
///
/// ```no_run
/// # use pointsman_nats::{Reply, Request, Server, Service};
/// # async fn example() -> Result<(), pointsman_nats::Error> {
/// let client = Server::new("nats://127.0.0.1:4222").connect().await?;
/// let service = Service::new("save", "svc.save.{TABLE}")?.queue_group("savers");
/// let listening = service.start(&client, async |request: Request| match request.parameter("TABLE") {
///     Some("orders") => Reply::route(["saved"]).with(serde_json::json!({"rows": 1})),
///     _ => Reply::error("no such table"),
/// });
/// listening.await?.forever().await;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Service {
    name: String,
    topic: Topic,
    queue_group: Option<String>,
}

/// What a node, or a plugin through its host, asks of a service.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// The node's scoped value.
    pub data: Value,
    /// The node's `op`, with its placeholders resolved.
    pub op: Value,
    /// The node itself.
    pub node: Value,
    parameters: BTreeMap<String, String>,
    headers: HeaderMap,
}

/// What a service answers.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Reply {
    command: Map<String, Value>,
    output: Option<Value>,
}

impl Service {
    /// A service on a topic such as `svc.save.{TABLE}`.
    pub fn new(name: &str, topic: &str) -> Result<Self, Error> {
        Ok(Self { name: name.to_owned(), topic: Topic::new(topic).map_err(Error::new)?, queue_group: None })
    }

    /// Shares the requests among all instances in this group.
    #[must_use]
    pub fn queue_group(self, group: &str) -> Self {
        Self { queue_group: Some(group.to_owned()), ..self }
    }

    /// Lets the registry resolve this service's name.
    pub fn register(&self, registry: &mut ServiceRegistry) {
        registry.insert(&self.name, self.topic.clone());
    }

    /// Starts answering. When this returns, the server knows of the service. A handler that panics fails its node.
    pub async fn start<F: Future<Output = Reply> + Send + 'static>(
        self,
        client: &Client,
        handler: impl Fn(Request) -> F + Send + Sync + 'static,
    ) -> Result<Listening, Error> {
        let mut listening = Listening::default();
        let subject = (self.topic.pattern(), self.queue_group.as_deref());
        let shared = Arc::new((client.clone(), self.topic.clone(), handler));
        let handle = move |message: Message| {
            let shared = Arc::clone(&shared);
            async move {
                let (client, topic, handler) = &*shared;
                let answered = async {
                    let request = Request::read(topic, &message)?;
                    let reply = guarded(async { handler(request).await }).await?;
                    respond(client, &message, reply.into_text()).await
                };
                if let Err(why) = answered.await {
                    report_crash(client, &message, &why).await;
                }
            }
        };
        listening.on(client, subject, handle).await?;
        round_trip(client).await;
        Ok(listening)
    }
}

/// As a NATS micro service does. The body is for hosts that read no headers.
async fn report_crash(client: &Client, request: &Message, why: &Error) {
    let Some(inbox) = request.reply.clone() else { return };
    let mut headers = HeaderMap::new();
    headers.insert(NATS_SERVICE_ERROR, json::excerpt(&why.0).replace(['\r', '\n'], " "));
    headers.insert(NATS_SERVICE_ERROR_CODE, "500");
    _ = client.publish_with_headers(inbox, headers, Reply::error(why).into_text().into()).await;
}

impl Request {
    fn read(topic: &Topic, message: &Message) -> Result<Self, Error> {
        let text = std::str::from_utf8(&message.payload).map_err(Error::new)?;
        let mut envelope: Map<String, Value> =
            json::parse(text).map_err(|why| Error(format!("the request is no envelope: {why}")))?;
        let [data, op, node] = ["data", "op", "node"].map(|name| envelope.remove(name).unwrap_or_default());
        let mut headers = message.headers.clone().unwrap_or_default();
        headers.insert("recv_subject", message.subject.as_str());
        Ok(Self { data, op, node, parameters: topic.values_in(&message.subject), headers })
    }

    /// The value of one of the topic's parameters.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    /// A header, such as `pid`, `Idempotency-Key` or `recv_subject`.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name.parse::<async_nats::HeaderName>().ok()?).map(|value| value.as_str())
    }

    /// The subject that it came on.
    pub fn recv_subject(&self) -> &str {
        self.header("recv_subject").unwrap_or_default()
    }
}

impl Reply {
    fn command(command: Value) -> Self {
        Self { command: command.as_object().cloned().unwrap_or_default(), output: None }
    }

    /// Writes nothing, and names no tags.
    pub fn empty() -> Self {
        Self::command(Value::Null)
    }

    /// An output, and no tags.
    pub fn value(output: Value) -> Self {
        Self::empty().with(output)
    }

    /// Takes the edges with these tags.
    pub fn route<T: Into<String>>(tags: impl IntoIterator<Item = T>) -> Self {
        Self::command(
            json!({"_cmd": "next_tags", "_next_filter": tags.into_iter().map(Into::into).collect::<Vec<String>>()}),
        )
    }

    /// Takes no edge, which parks the branch.
    pub fn stop() -> Self {
        Self::command(json!({"_cmd": "stop"}))
    }

    /// Fails a node that has tagged edges. On any other, it is only written to the context.
    pub fn error(message: impl std::fmt::Display) -> Self {
        Self::command(json!({"error": message.to_string()}))
    }

    /// Adds an output. Beside a route or a stop, one that is no object goes into the member `value`.
    /// Its own `_cmd` and `_next_filter` are dropped, so that echoed data cannot choose the route.
    pub fn with(self, output: Value) -> Self {
        Self { output: Some(output).filter(|_| !self.command.contains_key("error")), ..self }
    }

    pub(crate) fn into_text(self) -> String {
        let mut members = match self.output {
            Some(Value::Object(members)) => members,
            Some(other) if self.command.is_empty() => return other.to_string(),
            Some(other) => Map::from_iter([("value".to_owned(), other)]),
            None if self.command.is_empty() => return String::new(),
            None => Map::new(),
        };
        members.retain(|name, _| name != "_cmd" && name != "_next_filter");
        members.extend(self.command);
        Value::from(members).to_string()
    }
}
