//! A span for each request, by either door. A run that it starts reads its `traceparent`, so that names the new span.

use async_nats::Message;
use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;

use crate::operations::Headers;
use crate::traces::{RequestSpan, TRACE_PARENT, Traces};

pub(super) async fn around_http(State(traces): State<Traces>, mut request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let span = traces.request(request.headers().get(TRACE_PARENT).map(HeaderValue::as_bytes), || {
        // The query may hold a reference, so it is left out.
        let attributes = [
            ("http.request.method", request.method().as_str()),
            ("http.route", route),
            ("url.path", request.uri().path()),
        ];
        (format!("{} {route}", request.method()), attributes.map(|(key, value)| (key, value.to_owned())).into())
    });
    if !route.starts_with("/v1/rules/")
        && let Ok(header) = HeaderValue::try_from(span.header())
    {
        request.headers_mut().insert(TRACE_PARENT, header);
    }
    let response = next.run(request).await;
    span.end("http.response.status_code", response.status().as_u16());
    response
}

/// `prefix` is the part of the subject that names the door.
pub(super) fn for_nats(traces: &Traces, prefix: &str, request: &mut Message, starts_a_run: bool) -> RequestSpan {
    let span = traces.request(request.value(TRACE_PARENT), || {
        let attributes = [("messaging.system", "nats"), ("messaging.destination.name", request.subject.as_str())];
        (prefix.trim_end_matches('.').to_owned(), attributes.map(|(key, value)| (key, value.to_owned())).into())
    });
    if starts_a_run {
        // The caller may have spelt its name in any case.
        let mut headers = async_nats::HeaderMap::new();
        for (name, values) in request.headers.iter().flat_map(async_nats::HeaderMap::iter) {
            let is_kept = !AsRef::<str>::as_ref(name).eq_ignore_ascii_case(TRACE_PARENT);
            values.iter().filter(|_| is_kept).for_each(|value| headers.append(name.clone(), value.clone()));
        }
        headers.insert(TRACE_PARENT, span.header());
        request.headers = Some(headers);
    }
    span
}
