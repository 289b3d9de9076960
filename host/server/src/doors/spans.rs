//! A span for each request, by either door. A run that it starts reads its `traceparent`, so that names the new span.

use std::convert::Infallible;
use std::sync::Arc;

use async_nats::Message;
use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::http::HeaderValue;
use axum::middleware::{self, Next};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use crate::operations::Headers;
use crate::traces::{RequestSpan, TRACE_PARENT, Traces};

/// Probes and metrics have no spans.
const TRACED_PATHS: [&str; 3] = ["/v1/", "/engine", "/ps/"];

/// The routes of HTTP. A layer costs each request a twentieth of a small rule's time, so only those that are sampled get one.
#[derive(Clone)]
pub(super) struct Routes {
    plain: TowerToHyperService<Router>,
    sampled: Option<(Traces, TowerToHyperService<Router>)>,
}

impl Routes {
    pub(super) fn new(routes: Router, traces: Option<&Traces>) -> Self {
        let with_spans = || TowerToHyperService::new(routes.clone().layer(middleware::from_fn(describe)));
        Self { sampled: traces.map(|traces| (traces.clone(), with_spans())), plain: TowerToHyperService::new(routes) }
    }

    pub(super) fn call(
        &self,
        mut request: Request<Incoming>,
    ) -> impl Future<Output = Result<Response, Infallible>> + use<> {
        let is_traced = |_: &_| TRACED_PATHS.iter().any(|start| request.uri().path().starts_with(start));
        let Some((traces, sampled)) = self.sampled.as_ref().filter(is_traced) else { return self.plain.call(request) };
        let span = traces.request(request.headers().get(TRACE_PARENT).map(HeaderValue::as_bytes));
        if !request.uri().path().starts_with("/v1/rules/")
            && let Ok(header) = HeaderValue::try_from(span.header())
        {
            request.headers_mut().insert(TRACE_PARENT, header);
        }
        if !span.is_sampled() {
            return self.plain.call(request);
        }
        request.extensions_mut().insert(Arc::new(span));
        sampled.call(request)
    }
}

async fn describe(mut request: Request, next: Next) -> Response {
    let span = request.extensions_mut().remove::<Arc<RequestSpan>>().and_then(Arc::into_inner);
    let Some(mut span) = span else { return next.run(request).await };
    let (method, route) = (request.method().as_str(), request.extensions().get().map_or("", MatchedPath::as_str));
    // The query may hold a reference, so it is left out.
    let attributes = [("http.request.method", method), ("http.route", route), ("url.path", request.uri().path())];
    span.describe(format!("{method} {route}"), &attributes);
    let response = next.run(request).await;
    span.end("http.response.status_code", response.status().as_u16());
    response
}

/// `prefix` is the part of the subject that names the door. It gives `None` for a request that is not sampled.
pub(super) fn for_nats(
    traces: &Traces,
    prefix: &str,
    request: &mut Message,
    starts_a_run: bool,
) -> Option<Box<RequestSpan>> {
    let mut span = traces.request(request.value(TRACE_PARENT));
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
    span.is_sampled().then_some(())?;
    let attributes = [("messaging.system", "nats"), ("messaging.destination.name", request.subject.as_str())];
    span.describe(prefix.trim_end_matches('.').to_owned(), &attributes);
    // Boxed, or each rule's task would have room for one.
    Some(Box::new(span))
}
