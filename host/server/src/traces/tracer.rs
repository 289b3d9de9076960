//! Starting spans, and carrying their context in W3C's headers.

use std::sync::Arc;
use std::time::Duration;

use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span as _, SpanBuilder, SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, Span};
use pointsman_base::json::excerpt;
use pointsman_flow::run::Input;

use super::exporting;
use crate::monitoring::metrics::Metrics;

pub(crate) const TRACE_PARENT: &str = "traceparent";
pub(crate) const TRACE_STATE: &str = "tracestate";
const FLUSH_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// It ends when it is dropped.
pub(crate) struct RequestSpan(Span);

/// One request to a service or to the application, or one job.
pub(crate) struct CallSpan(Span);

struct Parent<'a>(&'a str);

impl Extractor for Parent<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        (name == TRACE_PARENT).then_some(self.0)
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACE_PARENT]
    }
}

/// The context that a `traceparent` names. A malformed one names none.
pub(super) fn context_in(header: Option<&str>) -> Context {
    let read = |header| TraceContextPropagator::new().extract_with_context(&Context::new(), &Parent(header));
    header.map(read).unwrap_or_default()
}

/// The context for a span's children.
pub(super) fn context_of(span: &Span) -> Context {
    Context::new().with_remote_span_context(span.span_context().clone())
}

fn header_for(span: &Span) -> String {
    let context = span.span_context();
    format!("00-{}-{}-{:02x}", context.trace_id(), context.span_id(), u8::from(context.is_sampled()))
}

impl Traces {
    /// A mistake in the variables is logged, and the host serves without spans. They are often set for a whole cluster.
    pub(crate) fn from_environment(host_name: &str, metrics: &Arc<Metrics>) -> Option<Self> {
        let provider = exporting::provider(host_name, metrics);
        let provider =
            provider.inspect_err(|why| tracing::error!(why = why.message, "spans are not exported")).ok()??;
        Some(Self { tracer: provider.tracer("pointsman"), provider })
    }

    pub(super) fn start(&self, span: SpanBuilder, parent: &Context) -> Span {
        self.tracer.build_with_context(span, parent)
    }

    /// `parent` is the request's `traceparent`.
    pub(crate) fn request(&self, parent: Option<&[u8]>) -> RequestSpan {
        let parent = context_in(parent.and_then(|header| str::from_utf8(header).ok()));
        RequestSpan(self.start(SpanBuilder::from_name("request").with_kind(SpanKind::Server), &parent))
    }

    /// Has the request's headers name the new span. With no `parent`, that is the one which they named before.
    pub(crate) fn call(&self, parent: Option<Context>, subject: &str, headers: &mut Vec<(String, String)>) -> CallSpan {
        let named = headers.extract_if(.., |(name, _)| name == TRACE_PARENT).last().map(|(_, value)| value);
        let span = SpanBuilder::from_name(format!("call {subject}"))
            .with_kind(SpanKind::Client)
            .with_attributes([KeyValue::new("pointsman.subject", subject.to_owned())]);
        let span = self.start(span, &parent.unwrap_or_else(|| context_in(named.as_deref())));
        headers.push((TRACE_PARENT.to_owned(), header_for(&span)));
        CallSpan(span)
    }

    /// Exports the spans that are left.
    pub(crate) async fn close(&self) {
        let provider = self.provider.clone();
        _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_WITHIN)).await;
    }
}

impl RequestSpan {
    pub(crate) fn is_sampled(&self) -> bool {
        self.0.is_recording()
    }

    pub(crate) fn describe(&mut self, name: String, attributes: &[(&'static str, &str)]) {
        self.0.update_name(name);
        self.0.set_attributes(attributes.iter().map(|(key, value)| KeyValue::new(*key, excerpt(value))));
    }

    /// The `traceparent` for a run that the request starts. It also tells the run whether it is sampled.
    pub(crate) fn header(&self) -> String {
        header_for(&self.0)
    }

    /// `status` is HTTP's, by whichever door the request came. Only the host's own failure is the span's.
    pub(crate) fn end(mut self, key: &'static str, status: u16) {
        self.0.set_attribute(KeyValue::new(key, i64::from(status)));
        if status >= 500 {
            self.0.set_status(Status::error(""));
        }
    }
}

impl CallSpan {
    /// Ends it by what was heard last.
    pub(crate) fn end(mut self, heard: &Input) {
        let failure = match heard {
            Input::Http(reply) => {
                self.0.set_attribute(KeyValue::new("http.response.status_code", i64::from(reply.status)));
                (!reply.is_success()).then(|| reply.status.to_string())
            }
            Input::Failed(cause, _) => serde_json::json!(cause).as_str().map(str::to_owned),
            _ => None,
        };
        if let Some(failure) = failure {
            self.0.set_attribute(KeyValue::new("error.type", failure));
            self.0.set_status(Status::error(""));
        }
    }
}
