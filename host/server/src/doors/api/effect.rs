//! The route that works out what a change would do. It may take minutes, so it can tell its progress as it goes.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use pointsman_author::Effects;
use pointsman_base::Error;
use serde::Serialize;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;
use utoipa::ToSchema;

use super::body::Largest;
use super::door::Asked;
use super::refusal::{Cause, reply};
use super::registry::managed;
use crate::operations::{Comparison, Headers, Progress, Proposal};

const LINES: &str = "application/x-ndjson";
const TELL_EVERY: Duration = Duration::from_millis(500);

/// One line of the stream. The last is a `result` or an `error`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum EffectLine {
    Progress(Progress),
    Result(Effects),
    #[schema(value_type = Cause)]
    Error(Error),
}

/// Work that ends when this is dropped, as it is when the client hangs up.
struct Working {
    task: JoinHandle<Result<Effects, Error>>,
    progress: watch::Receiver<Progress>,
    _is_waiting: DropGuard,
}

async fn begin(asked: &mut Asked) -> Result<Working, Error> {
    let ((host, _, bearer), name) = (asked.askers(), managed(asked, None)?.name);
    let body = asked.body(Largest::upload(&host)).await?;
    let comparison = Comparison::prepare(&host, &bearer, name, body).await?;
    let ((sender, progress), abandoned) = (watch::channel(Progress::default()), host.draining.child_token());
    let _is_waiting = abandoned.clone().drop_guard();
    Ok(Working { task: asked.set_going(comparison.run(sender, abandoned)), progress, _is_waiting })
}

impl Working {
    async fn outcome(&mut self) -> Result<Effects, Error> {
        (&mut self.task).await.map_err(Error::unavailable)?
    }

    async fn next_line(&mut self) -> EffectLine {
        match tokio::time::timeout(TELL_EVERY, self.outcome()).await {
            Ok(outcome) => outcome.map_or_else(EffectLine::Error, EffectLine::Result),
            Err(_) => EffectLine::Progress(*self.progress.borrow()),
        }
    }
}

/// Work out what a changed rule would do, on history or on files of past scopes
///
/// The draft and the live version decide on each. It counts the changed routes, and adds up each numeric output. History
/// needs the role `view` too. With `Accept: application/x-ndjson`, progress comes twice a second. Hang up to stop it.
#[utoipa::path(post, path = "/v1/registry/{name}/effect", operation_id = "effect_on_live", tag = "history", security(("token" = ["edit"]), ("token" = ["release"])), request_body = Proposal,
    responses((status = 200, description = "What would change", content((Effects = "application/json"), (EffectLine = "application/x-ndjson")))))]
pub(super) async fn effect(mut asked: Asked) -> Response {
    let accepted = asked.parts.headers.value("accept").map(String::from_utf8_lossy);
    if !accepted.is_some_and(|kinds| kinds.contains(LINES)) {
        return asked.answer(async |asked| Ok(reply(StatusCode::OK, &begin(asked).await?.outcome().await?))).await;
    }
    let working = match begin(&mut asked).await {
        Ok(working) => working,
        Err(why) => return asked.answer(async |_| Err(why)).await,
    };
    // The request is held, so that its connection counts as in use.
    let lines = stream::unfold(Some((working, asked)), async |state| {
        let (mut working, asked) = state?;
        let line = working.next_line().await;
        let text = Bytes::from([reply(StatusCode::OK, &line).1, b"\n".to_vec()].concat());
        Some((Ok::<_, Infallible>(text), matches!(line, EffectLine::Progress(_)).then_some((working, asked))))
    });
    ([(header::CONTENT_TYPE, HeaderValue::from_static(LINES))], Body::from_stream(lines)).into_response()
}
