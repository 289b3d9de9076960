//! Health, metrics, and with a secret the backend's three routes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use pointsman_base::{Error, ErrorKind};
use serde_json::{Value, json};

use super::status::status_of;
use super::tokens::Tokens;
use crate::operations;
use crate::shared::Shared;

type Host = State<Arc<Shared>>;

pub(crate) async fn serve(host: &Arc<Shared>) -> Result<Option<SocketAddr>, Error> {
    let Some(address) = host.config.http else { return Ok(None) };
    let mut routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    if let Some(secret) = host.config.jwt_secret.as_ref().filter(|secret| !secret.is_empty()) {
        let backend = Router::new()
            .route("/engine", post(start))
            .route("/ps/stop/{pid}", post(stop))
            .route("/engine/ps", get(list));
        routes = routes.merge(
            backend.route_layer(middleware::from_fn_with_state(Arc::new(Tokens::signed_with(secret)?), authorize)),
        );
    }
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|why| Error::input(format!("cannot listen on {address}: {why}")))?;
    let address = listener.local_addr().map_err(Error::unavailable)?;
    let server = axum::serve(listener, routes.with_state(Arc::clone(host)))
        .with_graceful_shutdown(host.closing.clone().cancelled_owned());
    tokio::spawn(server.into_future());
    Ok(Some(address))
}

fn respond(outcome: Result<Value, Error>) -> Response {
    let status =
        outcome.as_ref().err().and_then(|why| StatusCode::from_u16(status_of(why)).ok()).unwrap_or(StatusCode::OK);
    let body =
        outcome.map_or_else(|why| json!({"data": null, "error": why}), |data| json!({"data": data, "error": null}));
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

async fn authorize(State(tokens): State<Arc<Tokens>>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if token.is_some_and(|(_, token)| tokens.is_an_admins(token.trim())) {
        return next.run(request).await;
    }
    let message = "this needs a bearer token, signed with HS256, that claims `admin` and is valid now";
    respond(Err(Error::of(ErrorKind::Unauthorized, message)))
}

async fn readiness(State(host): Host) -> (StatusCode, String) {
    match host.alarms.text() {
        _ if host.draining.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n".to_owned()),
        alarms if alarms.is_empty() => (StatusCode::OK, "ready\n".to_owned()),
        alarms => (StatusCode::SERVICE_UNAVAILABLE, alarms),
    }
}

async fn metrics(State(host): Host) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], host.metrics.text())
}

async fn start(State(host): Host, body: Result<Bytes, BytesRejection>) -> Response {
    let body = body.map_err(|why| Error::of(ErrorKind::Limit, why.body_text()));
    let accepted = async { operations::submit_for_backend(&host, str::from_utf8(&body?).map_err(Error::input)?).await };
    let pid = host.work.track_future(accepted).await.inspect_err(|why| host.metrics.count_error(why.kind));
    respond(pid.map(|pid| json!({"pid": pid})))
}

async fn stop(State(host): Host, Path(pid): Path<String>) -> Response {
    respond(operations::stop(&host, &pid).await.map(|()| json!({"pid": pid})))
}

async fn list(State(host): Host) -> Response {
    respond(Ok(json!(operations::list(&host).await)))
}
