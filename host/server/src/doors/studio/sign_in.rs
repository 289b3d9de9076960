//! Signing in with OpenID Connect's code and PKCE. The page holds the verifier, and the host talks to the provider for
//! it, so that the page needs no other origin. The host has no secret in this, and so can do nothing that a stranger
//! could not do at the provider.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use pointsman_base::{Error, ErrorKind, files, json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::access::Provider;
use crate::cores::blocking::blocking;
use crate::doors::status::status_of;
use crate::host::shared::Shared;

/// Anyone can ask, and must not be able to flood the provider or take the host's threads.
const AT_ONCE: usize = 8;
const LARGEST_REQUEST: usize = 16 << 10;

struct Desk {
    provider: Provider,
    turns: Arc<Semaphore>,
}

/// There are none unless the studio is a client of the host's provider.
pub(super) fn routes(host: &Shared) -> Option<Router<Arc<Shared>>> {
    let provider = host.config.provider.clone().filter(|own| own.studio_client.is_some())?;
    let router = Router::new()
        .route("/studio/sign-in", post(|desk, body| ask(desk, body, "url", Provider::address_to_sign_in)))
        .route("/studio/token", post(|desk, body| ask(desk, body, "token", Provider::token_for)));
    let desk = Arc::new(Desk { provider, turns: Arc::new(Semaphore::new(AT_ONCE)) });
    Some(router.layer(DefaultBodyLimit::max(LARGEST_REQUEST)).with_state(desk))
}

async fn ask<T: DeserializeOwned + 'static>(
    State(desk): State<Arc<Desk>>,
    body: Bytes,
    member: &str,
    work: fn(&Provider, &T) -> Result<String, Error>,
) -> Response {
    let turn = Arc::clone(&desk.turns).try_acquire_owned();
    let answer = blocking(move || {
        let _turn = turn.map_err(|_| Error::of(ErrorKind::Busy, "too many people are signing in at once"))?;
        work(&desk.provider, &json::parse(files::text(&body, "the body")?)?)
    });
    let answer = answer.await;
    let status = answer.as_ref().err().map(status_of).unwrap_or_default();
    let body: Value = answer.map_or_else(|why| json!({"error": why}), |text| json!({member: text}));
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
