//! The routes that find, explain and erase past calls and runs.

use axum::http::StatusCode;
use axum::response::Response;
use pointsman_base::Error;
use pointsman_rules::Files;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use pointsman_author::Telling;

use super::door::Asked;
use super::refusal::reply;
use crate::erasure::Erased;
use crate::history::{Explained, HistoryPage, HistoryQuery};
use crate::operations::{self, Eraser};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Detail {
    /// Whether every value is shown, however large it is.
    #[serde(default)]
    full: bool,
    /// Whether to give the graph and the route too, for an editor to draw.
    #[serde(default)]
    drawing: bool,
}

/// A misspelt filter must not erase more than was meant.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct OfReference {
    /// The `Pointsman-Ref` that they had.
    #[serde(rename = "ref")]
    #[param(rename = "ref")]
    reference: String,
    /// Whose it is. An admin needs this only if several have the reference, and names the operator with `~`.
    #[param(nullable = false)]
    tenant: Option<String>,
    /// Why, for the audit trail.
    #[param(nullable = false)]
    comment: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Why {
    /// Why, for the audit trail.
    #[param(nullable = false)]
    comment: Option<String>,
}

/// A record as files.
#[derive(Serialize, ToSchema)]
struct RecordFiles {
    /// `record.jsonl`, and the folder `pointsman-rules` that belongs beside it.
    #[schema(value_type = Object)]
    files: Files,
}

/// Find calls and runs, by your own reference, their name or their time
#[utoipa::path(get, path = "/v1/history", tag = "history", security(("token" = ["view"])), params(HistoryQuery),
    responses((status = 200, description = "A page of them", body = HistoryPage)))]
pub(super) async fn list(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), query) = (asked.askers(), asked.query()?);
        let page =
            asked.in_turn(async move { operations::list_history(&host, &caller, &bearer.names, &query).await }).await?;
        asked.write_out(page).await
    };
    asked.answer(route).await
}

/// Tell why a call or a run went as it did
///
/// It works for any durable run, also one that still waits, for as long as its result is kept.
#[utoipa::path(get, path = "/v1/history/{id}", operation_id = "explain_entry", tag = "history", security(("token" = ["view"])), params(Detail),
    responses((status = 200, description = "Each of its steps", body = Explained)))]
pub(super) async fn explain(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), id, Detail { full, drawing }) =
            (asked.askers(), asked.name.clone(), asked.query()?);
        let telling = Telling { is_full: full, full_setting: "`full=true`", has_page: false, has_drawing: drawing };
        let explained = asked
            .in_turn(async move { operations::explain(&host, (&caller, &bearer.names), &id, telling).await })
            .await?;
        asked.write_out(explained).await
    };
    asked.answer(route).await
}

/// Get the record of a call or a run with its rules, to replay it or make a test of it
#[utoipa::path(get, path = "/v1/history/{id}/files", tag = "history", security(("token" = ["view"])),
    responses((status = 200, description = "Its files", body = RecordFiles)))]
pub(super) async fn files(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), id) = (asked.askers(), asked.name.clone());
        let files = asked
            .in_turn(async move { operations::files_of_record(&host, (&caller, &bearer.names), &id).await })
            .await?;
        asked.write_out(RecordFiles { files }).await
    };
    asked.answer(route).await
}

/// What is to be erased.
enum Target {
    Reference(String, Option<String>),
    Run(String),
    Tenant(String),
}

async fn erase(asked: Asked, read: impl FnOnce(&Asked) -> Result<(Target, Option<String>), Error>) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), (target, comment)) = (asked.askers(), read(asked)?);
        let erased = async move {
            let eraser = Eraser { host: &host, caller: &caller, bearer: &bearer, comment: comment.as_deref() };
            match &target {
                Target::Reference(reference, tenant) => eraser.reference(reference, tenant.as_deref()).await,
                Target::Run(pid) => eraser.run(pid).await,
                Target::Tenant(name) => eraser.tenant(name).await,
            }
        };
        Ok(reply(StatusCode::OK, &asked.in_turn(erased).await?))
    };
    asked.answer(route).await
}

/// Erase the calls and runs that have a reference, with their results and signals
///
/// A run that is under way ends where it is.
#[utoipa::path(delete, path = "/v1/history", tag = "history", security(("token" = ["manage"])), params(OfReference),
    responses((status = 200, description = "No route or stream has them", body = Erased)))]
pub(super) async fn erase_reference(asked: Asked) -> Response {
    let read = |OfReference { reference, tenant, comment }| (Target::Reference(reference, tenant), comment);
    erase(asked, |asked| asked.query().map(read)).await
}

/// Erase a run, with its result, its signals and its history
#[utoipa::path(delete, path = "/v1/runs/{pid}", tag = "history", security(("token" = ["manage"])), params(Why),
    responses((status = 200, description = "No route or stream has it", body = Erased)))]
pub(super) async fn erase_run(asked: Asked) -> Response {
    erase(asked, |asked| Ok((Target::Run(asked.name.clone()), asked.query::<Why>()?.comment))).await
}

/// Erase all that is a tenant's, but for the entry in the audit trail that says so
///
/// Only an admin may.
#[utoipa::path(delete, path = "/v1/tenants/{name}", tag = "history", security(("token" = ["manage"])), params(Why),
    responses((status = 200, description = "No route or stream has its data", body = Erased)))]
pub(super) async fn erase_tenant(asked: Asked) -> Response {
    erase(asked, |asked| Ok((Target::Tenant(asked.name.clone()), asked.query::<Why>()?.comment))).await
}
