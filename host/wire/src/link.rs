//! One connection that calls are made on.

use std::sync::Arc;

use async_nats::{Client, HeaderMap, Message, RequestErrorKind};
use pointsman_base::unique_id;
use pointsman_flow::peers::{Outgoing, crash};
use pointsman_flow::run::{Cause, Input};

use crate::commands::Switchboards;
use crate::crash::crash_reported_by;
use crate::server::connected;

pub(crate) struct Link {
    pub(crate) client: Client,
    inbox_prefix: String,
    pub(crate) switchboards: Switchboards,
}

pub(crate) fn text_of(message: &Message, what: &str) -> Result<String, Input> {
    String::from_utf8(message.payload.to_vec())
        .map_err(|_| Input::Failed(Cause::Refused, format!("{what} is not UTF-8 text")))
}

impl Link {
    pub(crate) fn new(client: Client, inbox_prefix: String) -> Arc<Self> {
        Arc::new(Self { client, inbox_prefix, switchboards: Switchboards::default() })
    }

    /// The client's own follow one from another, so a peer that has seen one could answer in the next.
    pub(crate) fn new_inbox(&self) -> String {
        format!("{}.{}", self.inbox_prefix, unique_id())
    }

    pub(crate) async fn request(&self, mut call: Outgoing) -> Result<Message, Input> {
        let payload = std::mem::take(&mut call.payload);
        let bytes = payload.len();
        let mut headers = HeaderMap::new();
        call.headers.iter().for_each(|(name, value)| headers.append(name.as_str(), value.as_str()));
        // An inbox of its own: the shared one remembers for ever each request that got no reply.
        let request = async_nats::Request::new().inbox(self.new_inbox()).timeout(None);
        let request = async {
            connected(&self.client).await;
            let request = request.headers(headers).payload(payload.into());
            self.client.send_request(call.subject.clone(), request).await
        };
        let (cause, why) = match tokio::time::timeout(call.timeout, request).await {
            Ok(Ok(reply)) => {
                return crash_reported_by(&reply).map_or(Ok(reply), |why| Err(crash::input(&call.subject, &why)));
            }
            Err(_) => (Cause::Timeout, format!("timeout: no reply in {:?}", call.timeout)),
            Ok(Err(error)) => match error.kind() {
                RequestErrorKind::NoResponders => (Cause::NoResponder, "no responders".to_owned()),
                RequestErrorKind::MaxPayloadExceeded => (Cause::Refused, self.too_large("the request", bytes)),
                _ => (Cause::Connection, error.to_string()),
            },
        };
        Err(Input::Failed(cause, format!("`{}`: {why}", call.subject)))
    }

    pub(crate) fn too_large(&self, what: &str, bytes: usize) -> String {
        format!(
            "{what} has {bytes} bytes before its headers, and the server's `max_payload` is {}",
            self.client.max_payload()
        )
    }
}
