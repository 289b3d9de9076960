//! What a running plugin says of itself, for an editor.

use std::time::Duration;

use async_nats::{Client, Request};
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::subject;
use serde::de::DeserializeOwned;

const ANSWER_WITHIN: Duration = Duration::from_secs(2);

/// Asks a plugin for one of its pages, such as `@actions` or `send.@form`. The answer comes to `inbox`.
pub async fn plugin_page<T: DeserializeOwned>(
    (client, inbox): (&Client, String),
    plugin: &str,
    page: &str,
) -> Result<T, Error> {
    subject::check_token(plugin)?;
    subject::check_plain(page)?;
    let subject = format!("inflow.v1.{plugin}.{page}");
    let fail = |kind, why: &dyn std::fmt::Display| Error::of(kind, format!("`{subject}`: {why}"));
    let request = Request::new().inbox(inbox).timeout(Some(ANSWER_WITHIN));
    let reply =
        client.send_request(subject.clone(), request).await.map_err(|why| fail(ErrorKind::Unavailable, &why))?;
    json::parse(&String::from_utf8_lossy(&reply.payload)).map_err(|why| fail(ErrorKind::Input, &why))
}
