//! The routes that list runs for people: the latest ones for whoever looks after them, and waits for whoever may answer.

use axum::response::Response;

use super::door::Asked;
use crate::approvals::{ApprovalPage, ApprovalQuery};
use crate::history::{ActivityPage, ActivityQuery};
use crate::operations;

/// List the runs and calls that can be explained, with the one that last changed first
#[utoipa::path(get, path = "/v1/activity", tag = "history", security(("token" = ["view"])), params(ActivityQuery),
    responses((status = 200, description = "A page of them", body = ActivityPage)))]
pub(super) async fn list_activity(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), query) = (asked.askers(), asked.query()?);
        let listed = async move { operations::list_activity(&host, (&caller, &bearer.names), &query).await };
        let page = asked.in_turn(listed).await?;
        asked.write_out(page).await
    };
    asked.answer(route).await
}

/// List the waits that you may answer, with the oldest first
///
/// They are those whose `from` names you, and those with no `from` whose edges offer a choice. A token with no `sub` is
/// nobody's, and gets none of the latter. Answer one with a signal that has its `wait`.
#[utoipa::path(get, path = "/v1/approvals", tag = "people", security(("token" = ["signal"])), params(ApprovalQuery),
    responses((status = 200, description = "A page of them", body = ApprovalPage)))]
pub(super) async fn list_approvals(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let ((host, caller, bearer), query) = (asked.askers(), asked.query()?);
        let listed = async move { operations::list_approvals(&host, (&caller, &bearer), &query).await };
        let page = asked.in_turn(listed).await?;
        asked.write_out(page).await
    };
    asked.answer(route).await
}
