use std::collections::BTreeMap;
use std::sync::Arc;

use async_nats::service::{NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use async_nats::{Client, HeaderMap, Message};
use pointsman_base::{Error, json};
use pointsman_flow::peers::{Reply, Request};
use pointsman_flow::subject::{ServiceRegistry, Topic};

use super::listening::{Listening, guarded, respond};
use crate::server::round_trip;

/// A named handler for extrinsic nodes.
///
/// ```no_run
/// # use pointsman_wire::{Reply, Request, Server, Service};
/// # async fn example() -> Result<(), pointsman_wire::Error> {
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

impl Service {
    /// A service on a topic such as `svc.save.{TABLE}`.
    pub fn new(name: &str, topic: &str) -> Result<Self, Error> {
        Ok(Self { name: name.to_owned(), topic: Topic::new(topic)?, queue_group: None })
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
                    let request = read_request(topic, &message)?;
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

/// Reports a crash as a NATS micro service does. The body is for hosts that read no headers.
async fn report_crash(client: &Client, request: &Message, why: &Error) {
    let Some(inbox) = request.reply.clone() else { return };
    let mut headers = HeaderMap::new();
    headers.insert(NATS_SERVICE_ERROR, json::excerpt(&why.message).replace(['\r', '\n'], " "));
    headers.insert(NATS_SERVICE_ERROR_CODE, "500");
    _ = client.publish_with_headers(inbox, headers, Reply::error(why).into_text().into()).await;
}

fn read_request(topic: &Topic, message: &Message) -> Result<Request, Error> {
    let headers = message.headers.iter().flat_map(HeaderMap::iter);
    let headers: BTreeMap<_, _> =
        headers.filter_map(|(name, values)| Some((name.to_string(), values.first()?.to_string()))).collect();
    Request::read(topic, &message.subject, headers, str::from_utf8(&message.payload).map_err(Error::input)?)
}
