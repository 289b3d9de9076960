//! Health and metrics, and with a secret or an identity provider the API, the studio and the backend's three routes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use pointsman_base::{Error, ErrorKind};
use serde_json::{Value, json};

use super::api::{self, Largest, read_body};
use super::connections::{self, Connection};
use super::spans::Routes;
use super::status::status_of;
use super::{cors, https, studio};
use crate::access::{Role, Tokens};
use crate::host::shared::Shared;
use crate::operations::{self, Headers};

type Host = State<Arc<Shared>>;

pub(crate) async fn serve(host: &Arc<Shared>) -> Result<Option<SocketAddr>, Error> {
    let Some(address) = host.config.http else { return Ok(None) };
    let (tls, cors) = (https::acceptor(host)?, cors::layer(&host.config.cors_origins)?);
    let tokens = Tokens::of(host).await?;
    // Where tenants or other sites can reach it, who used what is for an admin alone.
    let guard = tokens.clone().filter(|_| host.tenants.file().is_some() || host.folder.is_some());
    let mut routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(async move |host, headers| metrics(host, guard.as_deref(), headers).await));
    if let Some(tokens) = tokens {
        let backend = Router::new()
            .route("/engine", post(start))
            .route("/ps/stop/{pid}", post(stop))
            .route("/engine/ps", get(list));
        let backend =
            backend.route_layer(middleware::from_fn_with_state((Arc::clone(host), Arc::clone(&tokens)), authorize));
        let mut api = api::routes(host, tokens)?;
        if let Some(cors) = cors {
            api = api.layer(cors);
        }
        routes = routes.merge(backend).merge(api).merge(studio::routes(host)?);
    }
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|why| Error::input(format!("cannot listen on {address}: {why}")))?;
    let address = listener.local_addr().map_err(Error::unavailable)?;
    connections::serve(host, (listener, tls), Routes::new(routes.with_state(Arc::clone(host)), host.traces.as_ref()));
    Ok(Some(address))
}

fn respond(outcome: Result<Value, Error>) -> Response {
    let status = outcome.as_ref().err().map_or(StatusCode::OK, status_of);
    let body =
        outcome.map_or_else(|why| json!({"data": null, "error": why}), |data| json!({"data": data, "error": null}));
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

/// Fails unless the request is an admin's, who has this role for all names.
async fn check_admin(tokens: &Tokens, headers: &HeaderMap, role: Role) -> Result<(), Error> {
    let bearer = tokens.bearer_of(headers.value("authorization")).await?;
    if bearer.tenant.is_some() {
        return Err(Error::of(ErrorKind::Unauthorized, "this needs a token that claims `admin`"));
    }
    bearer.check_has_any(&[role]).and_then(|()| bearer.names.check_are_all())
}

async fn authorize(State((host, tokens)): State<(Arc<Shared>, Arc<Tokens>)>, request: Request, next: Next) -> Response {
    let role = if request.method() == Method::POST { Role::Call } else { Role::View };
    let (parts, body) = request.into_parts();
    if let Err(why) = check_admin(&tokens, &parts.headers, role).await {
        return respond(Err(why));
    }
    let _in_use = parts.extensions.get::<Connection>().map(|connection| connection.use_for(&host.tenants.operator));
    next.run(Request::from_parts(parts, body)).await
}

async fn readiness(State(host): Host) -> (StatusCode, String) {
    match host.alarms.text() {
        _ if host.draining.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n".to_owned()),
        alarms if host.alarms.leave_it_ready() => (StatusCode::OK, format!("ready\n{alarms}")),
        alarms => (StatusCode::SERVICE_UNAVAILABLE, alarms),
    }
}

async fn metrics(State(host): Host, guard: Option<&Tokens>, headers: HeaderMap) -> Response {
    let with_usage = match guard {
        Some(tokens) => check_admin(tokens, &headers, Role::View).await.is_ok(),
        None => true,
    };
    host.metrics.note_memory(host.tenants.operator.purse.memory());
    if with_usage {
        host.metrics.usages.show(&operations::statements(&host, &host.tenants.operator).await.tenants);
    }
    let kind = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    (kind, host.metrics.text(with_usage)).into_response()
}

async fn start(State(host): Host, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let accepted = async {
        let (body, _loan) = read_body(body, &Largest::call(&host), &host.tenants.operator.purse).await?;
        operations::submit_for_backend(&host, str::from_utf8(&body).map_err(Error::input)?, &parts.headers).await
    };
    let pid = host.work.track_future(accepted).await.inspect_err(|why| host.metrics.count_error(why.kind));
    respond(pid.map(|pid| json!({"pid": pid})))
}

async fn stop(State(host): Host, Path(pid): Path<String>) -> Response {
    respond(operations::stop(&host, &host.tenants.operator, &pid).await.map(|()| json!({"pid": pid})))
}

async fn list(State(host): Host) -> Response {
    respond(Ok(json!(operations::list(&host).await)))
}
