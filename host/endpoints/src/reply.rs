//! Reading a reply, of which only so much is taken.

use std::time::{Duration, SystemTime};

use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use pointsman_base::files;
use pointsman_base::json::excerpt;
use pointsman_flow::run::{Cause, HttpReply};
use pointsman_flow::spans::milliseconds;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::endpoint::Endpoint;

/// So much is read of a body that is no answer. It says why, and reading it to its end keeps the connection.
const LARGEST_COMPLAINT: usize = 16 << 10;
/// The status decides, so a complaint that trickles in is not waited for.
const COMPLAINT_WITHIN: Duration = Duration::from_millis(250);

/// Why there is no reply.
pub(crate) type Setback = (Cause, String);

/// What went wrong with a connection. Its innermost cause says the most.
pub(crate) fn setback(what: &str, error: &(dyn std::error::Error + 'static)) -> Setback {
    let causes = Vec::from_iter(std::iter::successors(Some(error), |error| error.source()));
    let is_malformed =
        causes.iter().filter_map(|cause| cause.downcast_ref::<hyper::Error>()).any(hyper::Error::is_parse);
    let innermost = causes.last().map(ToString::to_string).unwrap_or_default();
    match is_malformed {
        true => (Cause::Refused, format!("the reply is not HTTP: {innermost}")),
        false => (Cause::Connection, format!("{what}: {innermost}")),
    }
}

/// Reads a body, or gives `None` as soon as it shows to have more than `most` bytes.
async fn body_within(mut body: Incoming, most: usize) -> Result<Option<Vec<u8>>, Setback> {
    let mut bytes = Vec::new();
    while hyper::body::Body::size_hint(&body).lower() <= (most - bytes.len()) as u64 {
        let Some(frame) = body.frame().await else { return Ok(Some(bytes)) };
        let more = frame.map_err(|why| setback("the reply broke off", &why))?.into_data().unwrap_or_default();
        if more.len() > most - bytes.len() {
            break;
        }
        bytes.extend_from_slice(&more);
    }
    Ok(None)
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<u64> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let in_seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let by_date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    in_seconds().or_else(by_date).map(milliseconds)
}

fn is_of_type(headers: &HeaderMap, wanted: &str) -> bool {
    let named = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    named.is_some_and(|named| named.trim().eq_ignore_ascii_case(wanted))
}

/// A member `error` is a complaint too, and goes into events. The rest is the service's data, and is never changed.
fn with_a_safe_error(endpoint: &Endpoint, body: String) -> String {
    #[derive(Deserialize)]
    struct Outline<'a> {
        #[serde(borrow)]
        error: &'a RawValue,
    }
    let outline = serde_json::from_str::<Outline>(&body).ok().filter(|_| body.trim_start().starts_with('{'));
    let Some(written) = outline.map(|outline| outline.error.get()) else { return body };
    let said = serde_json::from_str(written).unwrap_or_else(|_| written.to_owned());
    let safe = endpoint.without_secrets(&said);
    let is_text = written.starts_with(['"', '{', '[']);
    if safe == said || !is_text { body } else { body.replace(written, &Value::from(safe).to_string()) }
}

/// Reads a reply of which only the status counts.
pub(crate) async fn status(endpoint: &Endpoint, response: Response<Incoming>) -> HttpReply {
    let (head, body) = response.into_parts();
    let body = tokio::time::timeout(COMPLAINT_WITHIN, body_within(body, LARGEST_COMPLAINT)).await;
    let body = body.ok().and_then(Result::ok).flatten().filter(|_| !is_of_type(&head.headers, "text/html"));
    HttpReply {
        status: head.status.as_u16(),
        body: excerpt(&endpoint.without_secrets(String::from_utf8_lossy(&body.unwrap_or_default()).trim())),
        retry_after: retry_after(&head.headers, SystemTime::now()),
    }
}

/// Reads a reply that is a node's output. It may have `most` bytes, and `setting` names that limit in the error.
pub(crate) async fn answer(
    endpoint: &Endpoint,
    response: Response<Incoming>,
    (most, setting): (usize, &str),
) -> Result<HttpReply, Setback> {
    let (head, body) = response.into_parts();
    let refused = |why: String| (Cause::Refused, why);
    let body = body_within(body, most).await?;
    let body = body.ok_or_else(|| refused(format!("the reply has more than {most} bytes ({setting})")))?;
    let body = files::text(&body, "the reply").map_err(|why| refused(why.message))?.to_owned();
    // A gateway's page for signing in has the status 200 too, and must not pass for a payment that was made.
    if let Err(why) = serde_json::from_str::<IgnoredAny>(&body)
        && !body.trim().is_empty()
        && !is_of_type(&head.headers, "text/plain")
    {
        let start = &body[..body.floor_char_boundary(LARGEST_COMPLAINT)];
        return Err(refused(format!("the reply is not JSON ({why}): {}", excerpt(&endpoint.without_secrets(start)))));
    }
    Ok(HttpReply { status: head.status.as_u16(), body: with_a_safe_error(endpoint, body), retry_after: None })
}
