//! The route that calls a rule on many scopes.

use axum::http::StatusCode;
use axum::response::Response;
use pointsman_base::Error;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::body::Largest;
use super::calls::{Steering, addressed};
use super::door::Asked;
use super::refusal::{Cause, Reply};
use crate::operations::{self, Batch, Decided};
use crate::registry::Kind;

/// What a rule answered for each scope.
#[derive(ToSchema)]
#[allow(dead_code, reason = "it describes JSON that is written in parts")]
struct Decisions<'a> {
    /// One for each scope, in their order.
    results: Vec<ScopeResult<'a>>,
    /// What all the scopes used together.
    fuel: u64,
    /// The version that answered them all. A file in the host's folders has none, unless it is a package.
    version: Option<String>,
    digest: String,
}

/// One scope's answer, or its error.
#[derive(Default, Serialize, ToSchema)]
struct ScopeResult<'a> {
    /// The rule's tags, if they were wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    tags: Option<&'a [String]>,
    /// The rule's value, if that was wanted and is not undefined.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    value: Option<&'a RawValue>,
    /// Why this scope has no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Cause, required = false)]
    error: Option<&'a Error>,
    fuel: u64,
    /// What the rule logged, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    logs: Option<&'a [String]>,
}

/// Writes a result with a comma after it.
fn write_result(text: &mut Vec<u8>, result: &Result<Decided, Error>) {
    let result = match result {
        Ok(decided) => ScopeResult {
            tags: decided.tags(),
            value: decided.value(),
            error: decided.answer.as_ref().err(),
            fuel: decided.fuel,
            logs: decided.logs.as_deref(),
        },
        Err(why) => ScopeResult { error: Some(why), ..ScopeResult::default() },
    };
    _ = serde_json::to_writer(&mut *text, &result);
    text.push(b',');
}

/// Call a rule on many scopes
///
/// Each scope is a call of its own, and is charged as one. One that fails gets an `error`, and the others are still answered.
#[utoipa::path(post, path = "/v1/rules/{name}/batch", tag = "calls", security(("token" = ["call"])), params(Steering), request_body = Batch,
    responses((status = 200, description = "A result for each scope", body = Decisions)))]
pub(super) async fn call_rule_in_batch(asked: Asked) -> Response {
    let route = async |asked: &mut Asked| {
        let (host, request) = (asked.host(), addressed(asked, Kind::Rule)?);
        let body = asked.body(Largest::call(&host)).await?;
        let (served, parts) = operations::decide_all(&host, request, body, write_result).await?;
        let fuel: u64 = parts.iter().map(|part| part.fuel).sum();
        let (version, digest) = (json!(served.version), json!(served.artifact.digest));
        let mut text = format!(r#"{{"fuel":{fuel},"version":{version},"digest":{digest},"results":["#).into_bytes();
        text.reserve_exact(parts.iter().map(|part| part.text.len()).sum::<usize>() + "]}".len());
        parts.iter().for_each(|part| text.extend(&part.text));
        text.pop_if(|last| *last == b',');
        text.extend(b"]}");
        Ok(Reply(StatusCode::OK, text))
    };
    asked.answer(route).await
}
