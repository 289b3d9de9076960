//! The routes of a studio's folder.

use std::path::PathBuf;

use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::body::Largest;
use super::door::Asked;
use super::refusal::reply;
use crate::folder::{FolderListing, Save, Saved};
use crate::operations;
use crate::registry::Upload;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct OfFile {
    /// The file's path from the folder.
    #[param(value_type = String)]
    path: PathBuf,
}

/// List the rules, flows and past decisions in the folder of `pointsman studio`
#[utoipa::path(get, path = "/v1/folder", tag = "folder", security(("token" = ["view"])),
    responses((status = 200, description = "Its files", body = FolderListing)))]
pub(super) async fn list_folder(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let listing = operations::list_folder(&asked.host(), &asked.bearer).await?;
        asked.write_out(listing).await
    };
    asked.answer(route).await
}

/// Get a file of the folder, with its imports, its schema and its tests
#[utoipa::path(get, path = "/v1/folder/files", tag = "folder", security(("token" = ["view"])), params(OfFile),
    responses((status = 200, description = "The files, and how they are read", body = Upload)))]
pub(super) async fn read_from_folder(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let OfFile { path } = asked.query()?;
        let upload = operations::read_from_folder(&asked.host(), &asked.bearer, path).await?;
        asked.write_out(upload).await
    };
    asked.answer(route).await
}

/// Save files in the folder
///
/// If any of them is no longer as it was read, none is saved.
#[utoipa::path(post, path = "/v1/folder/files", tag = "folder", security(("token" = ["edit"])), request_body = Save,
    responses((status = 200, description = "They are saved", body = Saved)))]
pub(super) async fn save_to_folder(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, _, bearer) = asked.askers();
        let body = asked.body(Largest::upload(&host)).await?;
        let saved = asked.see_through(async move { operations::save_to_folder(&host, &bearer, body).await }).await?;
        Ok(reply(StatusCode::OK, &saved))
    };
    asked.answer(route).await
}
