//! The route that tells a client each time that a durable run has got further.
//!
//! It goes by the store, and not by the events on NATS. Those can be lost with a host, and anyone who may publish can
//! forge one.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use pointsman_base::Error;

use super::door::Asked;
use super::refusal::reply;
use crate::operations::{self, Headers, RunEvent};

const EVENTS: &str = "text/event-stream";
const LOOK_EVERY: Duration = Duration::from_millis(400);
/// A proxy may close a connection that is silent for long, and a client that has gone is noticed only by a write.
const SPEAK_EVERY: Duration = Duration::from_secs(10);

/// Each look waits its turn, so that one tenant's many streams cannot take the store from the others.
async fn look(asked: &mut Asked) -> Result<RunEvent, Error> {
    let ((host, caller, bearer), pid) = (asked.askers(), asked.name.clone());
    asked.in_turn(async move { operations::run_event(&host, (&caller, &bearer.names), &pid).await }).await
}

fn written(name: &str, data: &impl serde::Serialize) -> Bytes {
    [b"event: ", name.as_bytes(), b"\ndata: ", &reply(StatusCode::OK, data).1, b"\n\n"].concat().into()
}

/// Waits for the run to differ from `last`. It gives `None` if that takes a while.
async fn next_event(asked: &mut Asked, last: &RunEvent) -> Result<Option<RunEvent>, Error> {
    let began = Instant::now();
    while began.elapsed() < SPEAK_EVERY {
        tokio::time::sleep(LOOK_EVERY).await;
        asked.check_still_admitted().await?;
        if let Some(event) = Some(look(asked).await?).filter(|event| event.mark != last.mark) {
            return Ok(Some(event));
        }
    }
    Ok(None)
}

/// Follow a durable run
///
/// With `Accept: text/event-stream`, an event `run` says how it stands, and another comes whenever it has got further.
/// The stream ends with the run. If it ends sooner, as when the token does, its last event is an `error`.
#[utoipa::path(get, path = "/v1/runs/{pid}/events", tag = "calls", security(("token" = ["call"]), ("token" = ["view"])),
    responses((status = 200, description = "How the run stands", content((RunEvent = "application/json"), (String = "text/event-stream")))))]
pub(super) async fn follow_run(mut asked: Asked) -> Response {
    let accepted = asked.parts.headers.value("accept").map(String::from_utf8_lossy);
    let wants_stream = accepted.is_some_and(|kinds| kinds.contains(EVENTS));
    let first = match look(&mut asked).await {
        Ok(first) if wants_stream => first,
        once => return asked.answer(async |_| Ok(reply(StatusCode::OK, &once?))).await,
    };
    let opening = stream::once(std::future::ready(written("run", &first)));
    // The request is held, so that its connection counts as in use.
    let later = stream::unfold(Some((asked, first)), async |state| {
        let (mut asked, last) = state.filter(|(_, last): &(_, RunEvent)| !last.status.is_over())?;
        Some(match next_event(&mut asked, &last).await {
            Ok(Some(event)) => (written("run", &event), Some((asked, event))),
            Ok(None) => (Bytes::from_static(b":\n\n"), Some((asked, last))),
            Err(why) => (written("error", &why), None),
        })
    });
    let all = opening.chain(later).map(Ok::<_, Infallible>);
    let headers = [(header::CONTENT_TYPE, EVENTS), (header::CACHE_CONTROL, "no-store")];
    (headers.map(|(name, value)| (name, HeaderValue::from_static(value))), Body::from_stream(all)).into_response()
}
