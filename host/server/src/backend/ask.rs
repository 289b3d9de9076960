//! One request to a backend.

use async_nats::Client;
use pointsman_base::{Error, json};
use pointsman_flow::run::Settings;
use pointsman_wire::{connected, crash_reported_by};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) async fn ask(
    client: &Client,
    subject: String,
    payload: String,
    settings: &Settings,
    flow: &str,
) -> Result<String, Error> {
    let mut headers = async_nats::HeaderMap::new();
    settings.headers(flow).into_iter().for_each(|(name, value)| headers.append(name.as_str(), value));
    let request = async_nats::Request::new().payload(payload.into()).headers(headers).inbox(client.new_inbox());
    // An outage of NATS is not the backend's silence.
    connected(client).await;
    let reply = client.send_request(subject.clone(), request.timeout(Some(settings.request_timeout))).await;
    let reply =
        reply.map_err(|why| Error::unavailable(format!("the backend does not answer on `{subject}`: {why}")))?;
    let text = str::from_utf8(&reply.payload);
    if let Some(why) = crash_reported_by(&reply).or_else(|| refusal_in(text.ok()?)) {
        return Err(Error::new(format!("the backend failed on `{subject}`: {why}")));
    }
    text.map(str::to_owned).map_err(|_| Error::input(format!("the backend's answer on `{subject}` is not UTF-8 text")))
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
