//! The routes that revoke tokens, and that say who did what.

use axum::http::StatusCode;
use axum::response::Response;

use super::body::Largest;
use super::door::Asked;
use super::refusal::reply;
use crate::operations::{self, Question};
use crate::registry::{AuditPage, AuditQuery, Revocation};

/// Revoke a person's tokens, or one token
///
/// An admin's revocation holds for every tenant, and a tenant's for itself. It holds on every host within a second.
#[utoipa::path(post, path = "/v1/revocations", tag = "people", security(("token" = ["manage"])), request_body = Revocation,
    responses((status = 200, description = "They are revoked", body = Revocation)))]
pub(super) async fn revoke(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, caller, bearer) = asked.askers();
        let body = asked.body(Largest::call(&host)).await?;
        let revocation: Revocation = Question::parse(&body, r#"{"sub"}` or `{"jti"}"#)?;
        let revoked =
            async move { operations::revoke(&host, &caller, &bearer, &revocation).await.map(|()| revocation) };
        Ok(reply(StatusCode::OK, &asked.in_turn(revoked).await?))
    };
    asked.answer(route).await
}

/// List who changed what, with the oldest first
///
/// A tenant gets its own changes, and an admin all.
#[utoipa::path(get, path = "/v1/audit", tag = "people", security(("token" = ["view"])), params(AuditQuery),
    responses((status = 200, description = "A page of changes", body = AuditPage)))]
pub(super) async fn audit(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), query) = (asked.askers(), asked.query()?);
        let page = asked.in_turn(async move { operations::audit(&host, &caller, bearer, query).await }).await?;
        asked.write_out(page).await
    };
    asked.answer(route).await
}
