//! Replies and refusals.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pointsman_base::Error;
use serde::Serialize;
use utoipa::ToSchema;

use crate::doors::status::status_of;

const USUAL_BYTES: usize = 256;

/// Every status that a refusal can have, for the OpenAPI document.
pub(super) const STATUSES: [(u16, &str); 9] = [
    (400, "The request is malformed (`input`), or needs what this host lacks (`no_jetstream`)"),
    (401, "The token is missing, not valid, or revoked"),
    (403, "The token lacks the role, the name is not its own, its tenant is not listed, or someone else must do this"),
    (404, "There is no such rule, flow, version or run"),
    (409, "It does not fit what is stored"),
    (413, "The body, or what it holds, is too large"),
    (422, "The rule failed, or this host would not serve what was pushed"),
    (429, "Too much is waiting (`busy`), or the tenant has used its `quota`"),
    (503, "JetStream does not answer, or the host is draining"),
];

/// A reply's status, and its body as JSON.
pub(super) struct Reply(pub(super) StatusCode, pub(super) Vec<u8>);

pub(super) struct Refusal(pub(super) Error);

/// A refusal, or a rule's own failure.
#[derive(Serialize, ToSchema)]
pub(super) struct Failure<'a> {
    #[schema(value_type = Cause)]
    pub(super) error: &'a Error,
    /// The fuel that a rule used before it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fuel: Option<u64>,
    /// The version of the rule that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) version: Option<&'a str>,
    /// What the rule that failed had logged, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) logs: Option<&'a [String]>,
}

/// What went wrong.
#[derive(ToSchema)]
#[allow(dead_code, reason = "it describes `Error`, whose crate knows nothing of HTTP")]
pub(super) struct Cause {
    /// The kind of error, for a program to match on, such as `quota`, `not_found`, `compile`, `exception` or `fuel`.
    kind: String,
    /// The cause, for people.
    message: String,
    /// The line of the rule's source that is at fault, counted from 1.
    line: Option<usize>,
    /// The character in that line, counted from 1.
    column: Option<usize>,
    /// Where the author can mend it, if that is known.
    place: Option<pointsman_base::Place>,
    /// The mistakes that the message lists, each with its own code and place.
    findings: Option<Vec<pointsman_base::Finding>>,
}

pub(super) fn json_text(status: StatusCode, text: impl Into<Body>) -> Response {
    let mut response = Response::new(text.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub(super) fn reply(status: StatusCode, body: &impl Serialize) -> Reply {
    let mut text = Vec::with_capacity(USUAL_BYTES);
    _ = serde_json::to_writer(&mut text, body);
    Reply(status, text)
}

impl From<Error> for Refusal {
    fn from(why: Error) -> Self {
        Self(why)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = status_of(&self.0);
        let Reply(_, text) = reply(status, &Failure { error: &self.0, fuel: None, version: None, logs: None });
        let mut response = json_text(status, text);
        let hint = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(hint.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
