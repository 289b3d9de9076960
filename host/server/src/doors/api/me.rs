//! The route that tells a client what its token may do here, so that it offers nothing else.

use axum::http::StatusCode;
use axum::response::Response;
use pointsman_rules::RuleKind;
use serde::Serialize;
use utoipa::ToSchema;

use super::body::Largest;
use super::door::Asked;
use super::refusal::reply;
use crate::access::Role;

/// A token's bearer, and the host as they find it.
#[derive(Serialize, ToSchema)]
struct Me<'a> {
    /// The token's `sub`.
    who: Option<&'a str>,
    /// Its tenant. An admin has none.
    tenant: Option<&'a str>,
    /// All that it may do.
    roles: Vec<Role>,
    /// Whether a version can be released only by someone other than who stored it.
    review: bool,
    /// The path of the folder, if this is a studio that was started on one.
    folder: Option<String>,
    /// The most bytes in a table's file.
    largest_table: usize,
    /// The most bytes in a request with files.
    largest_upload: usize,
}

/// Say who the token's bearer is, and what they may do
#[utoipa::path(get, path = "/v1/me", tag = "people",
    security(("token" = ["call"]), ("token" = ["signal"]), ("token" = ["view"]), ("token" = ["edit"]), ("token" = ["release"]), ("token" = ["manage"])),
    responses((status = 200, description = "The bearer", body = Me)))]
pub(super) async fn me(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, caller, bearer) = asked.askers();
        let (terms, folder) = (caller.terms(), host.folder.as_ref().filter(|_| bearer.tenant.is_none()));
        let me = Me {
            who: bearer.who(),
            tenant: bearer.tenant.as_deref(),
            roles: Role::ALL.into_iter().filter(|role| bearer.check_has_any(&[*role]).is_ok()).collect(),
            review: terms.needs_review,
            folder: folder.map(|folder| folder.path.display().to_string()),
            largest_table: RuleKind::Table.size_limit(&terms.limits).bytes,
            largest_upload: Largest::upload(&host).0,
        };
        Ok(reply(StatusCode::OK, &me))
    };
    asked.answer(route).await
}
