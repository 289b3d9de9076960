//! The routes that call rules and run flows.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::Response;
use pointsman_base::Error;
use pointsman_flow::peers::Signal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::body::Largest;
use super::door::Asked;
use super::refusal::{Failure, Reply, reply};
use crate::account::Statements;
use crate::doors::caller::run_id;
use crate::driver::{Awaited, RunResult};
use crate::durable::{RunPage, RunQuery};
use crate::host::shared::Shared;
use crate::operations::{self, Addressed, Decided, Headers, Question};
use crate::registry::Kind;
use crate::tenants::Tenant;
use pointsman_author::Want;

/// What a rule is asked.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"scope": {"total": 900}, "data": {"limit": 500}}))]
struct Call<'a> {
    /// What the rule decides on.
    #[serde(borrow)]
    #[schema(value_type = Value)]
    scope: &'a RawValue,
    /// The rule's settings; by default `{}`.
    #[serde(borrow)]
    #[schema(value_type = Value, required = false)]
    data: Option<&'a RawValue>,
    #[serde(default)]
    want: Want,
    /// Whether to send back what the rule logs.
    #[serde(default)]
    logs: bool,
}

/// What a rule answered.
#[derive(Serialize, ToSchema)]
struct Decision<'a> {
    /// The rule's tags, if they were wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    tags: Option<&'a [String]>,
    /// The rule's value, if that was wanted and is not undefined.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    value: Option<&'a RawValue>,
    fuel: u64,
    /// The version that answered. A file in the host's folders has none, unless it is a package.
    version: Option<&'a str>,
    digest: &'a str,
    /// What the rule logged, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    logs: Option<&'a [String]>,
}

/// A run's name.
#[derive(Serialize, ToSchema)]
struct Pid {
    pid: String,
}

/// A durable run: its `pid` and `status` while it is `queued`, `running` or `waiting`, and then its result.
#[derive(ToSchema)]
#[allow(dead_code, reason = "it describes JSON that is stored as text")]
struct Run {
    pid: String,
    status: String,
    waits: Option<Vec<Awaited>>,
    #[schema(required = false)]
    context: Value,
    errors: Option<Vec<Value>>,
    fuel: Option<u64>,
    version: Option<String>,
    unused_signals: Option<Vec<String>>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[allow(dead_code, reason = "it describes what `Addressed` reads")]
pub(super) struct Steering {
    /// A stored version to answer in place of the live one.
    #[param(rename = "Pointsman-Version", nullable = false, pattern = r"^[A-Za-z0-9_.+-]{1,128}$")]
    version: Option<String>,
    /// Calls with the same key get the same version while one has a share.
    #[param(rename = "Pointsman-Key", nullable = false)]
    key: Option<String>,
    /// Your own reference, such as a claim's number. History keeps what has one.
    #[param(rename = "Pointsman-Ref", nullable = false, max_length = 256, pattern = r"^[^\x00-\x1f\x7f]*$")]
    reference: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[allow(dead_code, reason = "it describes what `Addressed` reads")]
struct Tracing {
    /// W3C's, which every service and plugin gets too, with any `tracestate`. A malformed one is dropped.
    #[param(nullable = false)]
    traceparent: Option<String>,
}

/// A misspelt `wait` must not leave a signal that any later wait could take.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Answering {
    /// The one wait that it is for, as `/v1/approvals` names that. Once that wait has an answer or has ended, it is refused.
    #[param(nullable = false)]
    wait: Option<String>,
}

fn read_call(payload: &[u8]) -> Result<Question<'_>, Error> {
    let Call { scope, data, want, logs } = Question::parse(payload, r#"{"scope", "data"}"#)?;
    Ok(Question { scope, data, want, wants_logs: logs })
}

pub(super) fn addressed(asked: &Asked, kind: Kind) -> Result<Addressed, Error> {
    asked.bearer.names.check(&asked.name)?;
    let mut request = Addressed::new(&asked.host(), &asked.caller, kind, &asked.name, &asked.parts.headers)?;
    request.bearer = Some(Arc::clone(&asked.bearer));
    Ok(request)
}

/// Does work on the run that the URL names, if the token is good for its flow.
async fn on_run<T: Send + 'static, F: Future<Output = Result<T, Error>> + Send>(
    asked: &mut Asked,
    work: impl FnOnce(Arc<Shared>, Arc<Tenant>, String) -> F + Send + 'static,
) -> Result<T, Error> {
    let ((host, caller, bearer), pid) = (asked.askers(), asked.name.clone());
    let checked = async move {
        operations::check_flow_of(&host, (&caller, &bearer.names), &pid).await?;
        work(host, caller, pid).await
    };
    asked.in_turn(checked).await
}

fn decision(decided: &Decided) -> Reply {
    let Decided { fuel, served, .. } = decided;
    let (version, logs) = (served.version.as_deref(), decided.logs.as_deref());
    match &decided.answer {
        Ok(_) => {
            let (tags, value, digest) = (decided.tags(), decided.value(), &served.artifact.digest);
            reply(StatusCode::OK, &Decision { tags, value, fuel: *fuel, version, digest, logs })
        }
        Err(error) => reply(StatusCode::UNPROCESSABLE_ENTITY, &Failure { error, fuel: Some(*fuel), version, logs }),
    }
}

/// Call a rule
#[utoipa::path(post, path = "/v1/rules/{name}", tag = "calls", security(("token" = ["call"])), params(Steering), request_body = Call,
    responses((status = 200, description = "The rule's answer", body = Decision)))]
pub(super) async fn call_rule(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, request) = (asked.host(), addressed(asked, Kind::Rule)?);
        let body = asked.body(Largest::call(&host)).await?;
        let decided = operations::decide(&host, request, body, read_call, true).await?;
        // The other requests that have come are decided first. Writing a reply wakes its client, which takes longer than a
        // small rule does, and replies that go out together share that.
        tokio::task::yield_now().await;
        asked.unless_too_large(decision(&decided))
    };
    asked.answer(route).await
}

/// Run a flow, and wait for its result
///
/// The run is not durable: it dies with its host.
#[utoipa::path(post, path = "/v1/flows/{id}", tag = "calls", security(("token" = ["call"])), params(Steering, Tracing),
    request_body(content = Option<Value>, description = "The context; by default `{}`"),
    responses((status = 200, description = "The run is over", body = RunResult)))]
pub(super) async fn run_flow(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, request) = (asked.host(), addressed(asked, Kind::Flow)?);
        let body = asked.body(Largest::call(&host)).await?;
        let result = asked.see_through(async move { operations::run_flow(&host, request, body).await }).await?;
        Ok(reply(StatusCode::OK, &result))
    };
    asked.answer(route).await
}

/// Submit a durable run
#[utoipa::path(post, path = "/v1/flows/{id}/runs", tag = "calls", security(("token" = ["call"])),
    params(Steering, Tracing, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "Submits to one flow with the same key are one run, until its result expires")),
    request_body(content = Option<Value>, description = "The context; by default `{}`"),
    responses((status = 202, description = "JetStream has the run", body = Pid)))]
pub(super) async fn submit_run(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, request) = (asked.host(), addressed(asked, Kind::Flow)?);
        let key = asked.parts.headers.value("idempotency-key").filter(|key| !key.is_empty());
        let id = key.map(|key| run_id(&asked.name, key));
        let body = asked.body(Largest::call(&host)).await?;
        let pid = asked.in_turn(async move { operations::submit(&host, request, body, id).await }).await?;
        Ok(reply(StatusCode::ACCEPTED, &Pid { pid }))
    };
    asked.answer(route).await
}

/// Get a durable run's status, or its result
#[utoipa::path(get, path = "/v1/runs/{pid}", tag = "calls", security(("token" = ["call"]), ("token" = ["view"])),
    responses((status = 200, description = "How the run stands", body = Run)))]
pub(super) async fn get_run(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let status =
            on_run(asked, async |host, caller, pid| operations::status(&host, &caller, &pid, usize::MAX).await).await?;
        Ok(Reply(StatusCode::OK, status.0.into()))
    };
    asked.answer(route).await
}

/// Stop a run, whether it is queued, waiting or on any host
#[utoipa::path(post, path = "/v1/runs/{pid}/stop", tag = "calls", security(("token" = ["call"]), ("token" = ["manage"])),
    responses((status = 200, description = "The run is stopped", body = Pid)))]
pub(super) async fn stop_run(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let pid =
            on_run(asked, async |host, caller, pid| operations::stop(&host, &caller, &pid).await.map(|()| pid)).await?;
        Ok(reply(StatusCode::OK, &Pid { pid }))
    };
    asked.answer(route).await
}

/// Send a run a signal
///
/// It ends one wait of that name, now or later. `tags` chooses the wait's edges, and the other members are its output.
/// A signal that the wait cannot use is refused, and so is one from someone whom its `from` does not name. The wait goes on.
#[utoipa::path(post, path = "/v1/runs/{pid}/signals/{name}", tag = "calls", security(("token" = ["signal"])),
    params(Answering, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "Signals to one run with the same name and key are one")),
    request_body(content = Option<Value>, example = json!({"tags": ["approve"], "by": "ops"})),
    responses((status = 200, description = "The run has the signal", body = Pid)))]
pub(super) async fn signal_run(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let key = ["idempotency-key", "nats-msg-id"].into_iter().find_map(|name| asked.parts.headers.value(name));
        let id = key.map(|key| String::from_utf8(key.to_vec()).unwrap_or_else(|_| key.escape_ascii().to_string()));
        let body = asked.body(Largest::call(&asked.host())).await?;
        let mut signal = Signal::new(&asked.second_name, &body, id)?;
        (signal.sender, signal.wait) = (asked.bearer.person.clone(), asked.query::<Answering>()?.wait);
        let pid = on_run(asked, async |host, caller, pid| {
            operations::signal(&host, &caller, &pid, signal).await.map(|()| pid)
        })
        .await?;
        Ok(reply(StatusCode::OK, &Pid { pid }))
    };
    asked.answer(route).await
}

/// List your durable runs, or as an admin all
#[utoipa::path(get, path = "/v1/runs", tag = "calls", security(("token" = ["view"])), params(RunQuery),
    responses((status = 200, description = "A page of runs", body = RunPage)))]
pub(super) async fn list_runs(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), query) = (asked.askers(), asked.query::<RunQuery>()?);
        let page =
            asked.in_turn(async move { operations::list_runs(&host, (&caller, &bearer.names), &query).await }).await?;
        asked.write_out(page).await
    };
    asked.answer(route).await
}

/// See what you use of each share, or as an admin what every tenant does
#[utoipa::path(get, path = "/v1/usage", tag = "calls", security(("token" = ["view"])),
    responses((status = 200, description = "The shares", body = Statements)))]
pub(super) async fn usage(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, caller) = (asked.host(), Arc::clone(&asked.caller));
        let statements = asked.in_turn(async move { Ok(operations::statements(&host, &caller).await) }).await?;
        Ok(reply(StatusCode::OK, &statements))
    };
    asked.answer(route).await
}
