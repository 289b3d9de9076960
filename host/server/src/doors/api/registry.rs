//! The routes of the registry.

use axum::http::StatusCode;
use axum::response::Response;
use pointsman_base::Error;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use utoipa::{IntoParams, ToSchema};

use super::body::Largest;
use super::door::Asked;
use super::refusal::{Reply, reply};
use crate::operations::{self, Managed, Question};
use crate::registry::{Changed, Form, Kind, Listing, Pushed, Release, Upload};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct OfKind {
    /// Needed only if a rule and a flow have this name.
    #[param(inline, nullable = false)]
    kind: Option<Kind>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct OfVersion {
    /// Needed only if a rule and a flow have this name.
    #[param(inline, nullable = false)]
    kind: Option<Kind>,
    #[param(nullable = false, pattern = r"^[A-Za-z0-9_.+-]{1,128}$")]
    version: Option<String>,
}

/// A misspelt `version` must not remove them all.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Removal {
    /// Needed only if a rule and a flow have this name.
    #[param(inline, nullable = false)]
    kind: Option<Kind>,
    #[param(nullable = false, pattern = r"^[A-Za-z0-9_.+-]{1,128}$")]
    version: Option<String>,
    /// Why, for the audit trail.
    #[param(nullable = false)]
    comment: Option<String>,
}

/// What a rollback says of itself.
#[derive(Default, Deserialize, ToSchema)]
struct Rollback {
    /// Why, for the audit trail.
    comment: Option<String>,
}

pub(super) fn managed(asked: &Asked, kind: Option<Kind>) -> Result<Managed, Error> {
    Managed::new(&asked.host(), (&asked.caller, &asked.bearer), asked.name.clone(), kind)
}

async fn list(asked: &mut Asked, only: Option<Managed>) -> Result<Reply, Error> {
    let (host, caller, bearer) = asked.askers();
    let listing = asked
        .in_turn(async move { operations::list_names(&host, (&caller, bearer.names.clone()), only).await })
        .await?;
    asked.write_out(listing).await
}

/// List your names, or as an admin all
#[utoipa::path(get, path = "/v1/registry", tag = "registry", security(("token" = ["view"])),

    responses((status = 200, description = "The names", body = Listing)))]
pub(super) async fn list_all(asked: Asked) -> Response {
    asked.answer(async |asked| list(asked, None).await).await
}

/// List one name's versions, and how its trial is going
#[utoipa::path(get, path = "/v1/registry/{name}", tag = "registry", security(("token" = ["view"])),
    responses((status = 200, description = "The rule or the flow of that name, or both", body = Listing)))]
pub(super) async fn list_one(asked: Asked) -> Response {
    asked.answer(async |asked| list(asked, Some(managed(asked, None)?)).await).await
}

/// Push a version
///
/// Unless it is held, it is live at once, which needs the role `release` too. One that this host would not serve is
/// refused, and its version is not spent.
#[utoipa::path(post, path = "/v1/registry/{name}", tag = "registry", security(("token" = ["edit"])), request_body = Upload,
    responses(
        (status = 201, description = "It is stored", body = Pushed),
        (status = 200, description = "It was stored already, and nothing has changed", body = Pushed),
    ))]
pub(super) async fn push(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, name) = (asked.host(), managed(asked, None)?);
        let body = asked.body(Largest::upload(&host)).await?;
        // Storing is seen through, but compiling ends when the client hangs up.
        let abandoned = CancellationToken::new();
        let _is_waiting = abandoned.clone().drop_guard();
        let pushed = asked.see_through(async move { operations::push(&host, name, body, abandoned).await }).await?;
        Ok(reply(if pushed.changed { StatusCode::CREATED } else { StatusCode::OK }, &pushed))
    };
    asked.answer(route).await
}

/// Get what runs of a version, by default the live one, as it would be pushed
#[utoipa::path(get, path = "/v1/registry/{name}/content", tag = "registry", security(("token" = ["view"])), params(OfVersion),
    responses((status = 200, description = "The version", body = Upload)))]
pub(super) async fn download(asked: Asked) -> Response {
    download_as(asked, Form::Built).await
}

/// Get the files of a version, by default the live one, byte for byte as they were pushed
#[utoipa::path(get, path = "/v1/registry/{name}/files", tag = "registry", security(("token" = ["view"])), params(OfVersion),
    responses((status = 200, description = "Its files, and how they are read", body = Upload)))]
pub(super) async fn download_files(asked: Asked) -> Response {
    download_as(asked, Form::Authored).await
}

async fn download_as(asked: Asked, form: Form) -> Response {
    let route = async |asked: &mut Asked| {
        let OfVersion { kind, version } = asked.query()?;
        let (host, name) = (asked.host(), managed(asked, kind)?);
        let (upload, _loan) =
            asked.in_turn(async move { operations::download(&host, name, (version.as_deref(), form)).await }).await?;
        asked.write_out(upload).await
    };
    asked.answer(route).await
}

/// Make a version live, give it a share of the calls, or run it as a shadow
#[utoipa::path(post, path = "/v1/registry/{name}/release", tag = "registry", security(("token" = ["release"])),
    params(OfKind), request_body = Release,
    responses((status = 200, description = "It is released", body = Changed)))]
pub(super) async fn release(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, name) = (asked.host(), managed(asked, asked.query::<OfKind>()?.kind)?);
        let body = asked.body(Largest::call(&host)).await?;
        let release: Release = Question::parse(&body, r#"{"version", "share", "shadow"}"#)?;
        Ok(reply(
            StatusCode::OK,
            &asked.in_turn(async move { operations::release(&host, name, &release).await }).await?,
        ))
    };
    asked.answer(route).await
}

/// Take back a trial, or with none on, the last release
#[utoipa::path(post, path = "/v1/registry/{name}/rollback", tag = "registry", security(("token" = ["release"])),
    params(OfKind), request_body = Option<Rollback>,
    responses((status = 200, description = "It is taken back", body = Changed)))]
pub(super) async fn rollback(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, name) = (asked.host(), managed(asked, asked.query::<OfKind>()?.kind)?);
        let body = asked.body(Largest::call(&host)).await?;
        let is_silent = matches!(body.trim_ascii(), b"" | b"null");
        let Rollback { comment } =
            if is_silent { Rollback::default() } else { Question::parse(&body, r#"{"comment"}"#)? };
        let changed = asked.in_turn(async move { operations::rollback(&host, name, comment.as_deref()).await }).await?;
        Ok(reply(StatusCode::OK, &changed))
    };
    asked.answer(route).await
}

/// Remove one version, or all
///
/// Flows that name it go on using it, and the notes say which.
#[utoipa::path(delete, path = "/v1/registry/{name}", tag = "registry", security(("token" = ["release"])), params(Removal),
    responses((status = 200, description = "It is no longer served", body = Changed)))]
pub(super) async fn remove(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let Removal { kind, version, comment } = asked.query()?;
        let (host, name) = (asked.host(), managed(asked, kind)?);
        let changed = asked
            .in_turn(async move { operations::remove(&host, name, version.as_deref(), comment.as_deref()).await })
            .await?;
        Ok(reply(StatusCode::OK, &changed))
    };
    asked.answer(route).await
}
