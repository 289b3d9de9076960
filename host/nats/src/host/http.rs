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
use serde_json::{Value, json};

use super::backend::Backend;
use super::jetstream::MISSING;
use super::tokens::Tokens;
use super::{Refusal, Shared, durable, runs};
use crate::Error;

type Host = State<Arc<Shared>>;

pub(super) async fn serve(host: &Arc<Shared>) -> Result<Option<SocketAddr>, Error> {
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
        .map_err(|why| Error(format!("cannot listen on {address}: {why}")))?;
    let address = listener.local_addr().map_err(Error::new)?;
    let server = axum::serve(listener, routes.with_state(Arc::clone(host)))
        .with_graceful_shutdown(host.closing.clone().cancelled_owned());
    tokio::spawn(server.into_future());
    Ok(Some(address))
}

fn respond(outcome: Result<Value, Refusal>) -> Response {
    let status =
        outcome.as_ref().err().and_then(|why| StatusCode::from_u16(why.status()).ok()).unwrap_or(StatusCode::OK);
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
    respond(Err(Refusal::new("unauthorized", message)))
}

async fn readiness(State(host): Host) -> (StatusCode, &'static str) {
    match host.client.connection_state() {
        _ if host.draining.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
        async_nats::connection::State::Connected => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "not connected to NATS\n"),
    }
}

async fn metrics(State(host): Host) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], host.metrics.text())
}

async fn start(State(host): Host, body: Result<Bytes, BytesRejection>) -> Response {
    let body = body.map_err(|why| Refusal::new("limit", why.body_text()));
    let accepted = async { accept(&host, str::from_utf8(&body?).map_err(Refusal::input)?).await };
    respond(host.work.track_future(accepted).await.inspect_err(|why| host.metrics.count_error(&why.kind)))
}

/// The backend is asked nothing before it has its answer: it may be waiting for that with its only thread.
async fn accept(host: &Arc<Shared>, body: &str) -> Result<Value, Refusal> {
    let (backend, settings) = Backend::read(host, body)?;
    let accepted = json!({"pid": settings.pid});
    if host.draining.is_cancelled() {
        return Err(Refusal::unavailable("the host is draining"));
    } else if host.running.has(&settings.pid) {
        return Err(durable::conflict(&settings.pid));
    }
    match host.jetstream.runs().await {
        Ok(_) => return durable::accept(host, durable::Order::Backend(backend), settings).await.map(|()| accepted),
        Err(why) if why.kind != MISSING => return Err(why),
        Err(_) => {}
    }
    let permit = runs::admit(host)?;
    let host = Arc::clone(host);
    host.work.clone().spawn(async move {
        let _permit = permit;
        match backend.prepare(&host, settings.clone()).await {
            Ok((_, ready)) => runs::in_memory(&host, ready, Some(&backend)).await,
            Err(why) => runs::in_memory(&host, runs::stillborn(backend.flow_id(), &settings, &why)?, None).await,
        }
    });
    Ok(accepted)
}

async fn stop(State(host): Host, Path(pid): Path<String>) -> Response {
    respond(runs::stop(&host, &pid).await.map(|()| json!({"pid": pid})))
}

/// The SDK's liveness probe needs status 200, so JetStream gets only a moment to add the other hosts' runs.
async fn list(State(host): Host) -> Response {
    let stored = tokio::time::timeout(std::time::Duration::from_secs(1), durable::pids(&host)).await;
    let pids: std::collections::BTreeSet<_> =
        stored.ok().and_then(Result::ok).into_iter().flatten().chain(host.running.pids()).collect();
    respond(Ok(json!(pids)))
}
