//! The routes that tell an editor of services and plugins.

use axum::http::StatusCode;
use axum::response::Response;

use super::door::Asked;
use super::refusal::reply;
use crate::operations::{self, Peers, Published};

/// List the services and plugins that the operator has named, and that your flows may call
#[utoipa::path(get, path = "/v1/peers", tag = "author", security(("token" = ["edit"]), ("token" = ["release"])),
    responses((status = 200, description = "Their names", body = Peers)))]
pub(super) async fn list_peers(asked: Asked) -> Response {
    asked.answer(async |asked| Ok(reply(StatusCode::OK, &operations::list_peers(&asked.host(), &asked.caller)))).await
}

/// Ask a running plugin for its actions, with their ports and forms
#[utoipa::path(get, path = "/v1/plugins/{name}", tag = "author", security(("token" = ["edit"]), ("token" = ["release"])),
    responses((status = 200, description = "What it publishes", body = Published)))]
pub(super) async fn ask_plugin(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, _), plugin) = (asked.askers(), asked.name.clone());
        let published = asked.in_turn(async move { operations::ask_plugin(&host, &caller, &plugin).await }).await?;
        asked.write_out(published).await
    };
    asked.answer(route).await
}
