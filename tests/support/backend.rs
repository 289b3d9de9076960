use async_nats::{Client, Subscriber};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::{Events, Host, Nats, Scratch, answer, listen, next};

pub(crate) fn token(algorithm: Algorithm, secret: &str, claims: Value) -> String {
    jsonwebtoken::encode(&Header::new(algorithm), &claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap())
        .unwrap()
}

pub(crate) fn admin() -> String {
    token(Algorithm::HS256, "a-secret-of-32-bytes-or-more-for-tests", json!({"admin": true}))
}

/// A host, and a backend for it that holds some flows and an empty context.
pub(crate) struct Backend {
    host: Host,
    _client: Client,
    events: Subscriber,
}

impl Backend {
    /// `flows` has each flow's nodes under its id.
    pub(crate) async fn start(nats: &Nats, scratch: &Scratch, flows: Value, arguments: &str) -> Self {
        let client = nats.client().await;
        answer(&client, "inflow.req.>", move |client, message| {
            let nodes = message.subject.strip_prefix("inflow.req.flow.").and_then(|id| flows.get(id));
            let reply = nodes.map_or(json!({}), |nodes| json!({"nodes": nodes}));
            async move { client.publish(message.reply.unwrap(), reply.to_string().into()).await.unwrap() }
        })
        .await;
        let arguments = format!(
            "--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --request-timeout 100s {arguments}",
            nats.url
        );
        Self {
            host: Host::start(scratch, &arguments),
            events: listen(&client, "inflow.event.log").await,
            _client: client,
        }
    }

    /// Runs a flow from its node `start`, with these members in the request.
    pub(crate) async fn run(&mut self, flow: &str, members: Value) -> Events {
        let mut request = json!({
            "startNodeIds": ["start"],
            "flow": {"flowId": flow, "get_flow": "inflow.req.flow.{flowId}"},
            "context": {"get": "inflow.req.get", "update": "inflow.req.set"},
        });
        request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        assert_eq!(self.host.request("POST /engine", &admin(), &request.to_string()).0, 200);
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|last| last["kind"] != "proc.finish") {
            events.push(next(&mut self.events).await.parse().unwrap());
        }
        Events(events)
    }
}
