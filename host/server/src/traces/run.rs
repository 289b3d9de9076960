//! The spans of one run's stay on this host. A run that waits or is taken over has several stays, all in one trace.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::task::{Context as Task, Poll};
use std::time::{Duration, SystemTime};

use opentelemetry::trace::{Span as _, SpanBuilder, Status};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::trace::Span;
use pointsman_base::lock;
use pointsman_flow::peers::{Carrier, Conversation, Order, TENANT, Transport};
use pointsman_flow::run::{Input, Origin, Settings};
use pointsman_flow::{Event, EventKind};

use super::tracer::{CallSpan, TRACE_PARENT, Traces, context_in, context_of};

const STATUS: &str = "pointsman.status";

/// All its spans end when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct RunTrace {
    traces: Traces,
    open: Arc<Mutex<Open>>,
}

struct Open {
    run: Span,
    /// The visits that are under way, by flow and node, oldest first.
    visits: HashMap<(String, String), VecDeque<Span>>,
}

/// A transport whose calls have spans.
struct Traced(Carrier, RunTrace);

struct TracedConversation {
    run: Box<dyn Conversation>,
    span: Option<CallSpan>,
    /// A job goes on after its first reply.
    is_job: bool,
}

fn conclude(span: &mut Span, event: &Event, at: SystemTime) {
    let status = event.detail["status"].as_str().unwrap_or_default();
    span.set_attribute(KeyValue::new(STATUS, status.to_owned()));
    if !event.detail["error"].is_null() || status == "failed" {
        span.set_status(Status::error(""));
    }
    span.end_with_timestamp(at);
}

impl RunTrace {
    /// It gives `None` for a run that is not sampled.
    pub(crate) fn begin(traces: &Traces, flow: &str, version: Option<&str>, settings: &Settings) -> Option<Self> {
        let meta = |name: &str| settings.meta.get(name).map(String::as_str);
        let mut run = traces.start(SpanBuilder::from_name("run"), &context_in(meta(TRACE_PARENT)));
        run.is_recording().then_some(())?;
        run.update_name(format!("run {flow}"));
        let attributes = [
            ("pointsman.flow", Some(flow)),
            ("pointsman.version", version),
            ("pointsman.pid", Some(&settings.pid)),
            ("pointsman.tenant", meta(TENANT)),
        ];
        run.set_attributes(
            attributes.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?.to_owned()))),
        );
        Some(Self { traces: traces.clone(), open: Arc::new(Mutex::new(Open { run, visits: HashMap::new() })) })
    }

    /// Follows the events of a burst that `began` at this time. Their own times are whole milliseconds.
    pub(crate) fn follow(&self, events: &[Event], began: SystemTime) {
        let mut open = lock(&self.open);
        let Open { run, visits } = &mut *open;
        for event in events {
            let at = began.max(SystemTime::UNIX_EPOCH + Duration::from_millis(event.ts));
            let place = || (event.flow.clone(), event.node.clone());
            match event.kind {
                EventKind::Enter => visits.entry(place()).or_default().push_back(self.visit(run, event, at)),
                EventKind::Exit => {
                    // A visit that began in an earlier stay, as a wait does, gets a span for all of its time.
                    let took = Duration::from_millis(event.detail["durationMs"].as_u64().unwrap_or_default());
                    let whole = || self.visit(run, event, at.checked_sub(took).unwrap_or(at));
                    conclude(
                        &mut visits.get_mut(&place()).and_then(VecDeque::pop_front).unwrap_or_else(whole),
                        event,
                        at,
                    );
                }
                EventKind::Finish => conclude(run, event, at.max(SystemTime::now())),
                _ => {}
            }
        }
    }

    fn visit(&self, run: &Span, event: &Event, began: SystemTime) -> Span {
        let attributes =
            [KeyValue::new("pointsman.flow", event.flow.clone()), KeyValue::new("pointsman.node", event.node.clone())];
        let span = SpanBuilder::from_name(format!("node {}", event.node)).with_start_time(began);
        self.traces.start(span.with_attributes(attributes), &context_of(run))
    }

    fn parent_of(&self, call: &Origin) -> Context {
        let open = lock(&self.open);
        let visit = open.visits.get(&(call.flow.clone(), call.node.clone())).and_then(VecDeque::back);
        context_of(visit.unwrap_or(&open.run))
    }

    /// The same transport, with a span for each call. Services get that span as their parent.
    pub(crate) fn around(&self, transport: &impl Transport) -> Box<dyn Transport> {
        Box::new(Traced(transport.carrier(), self.clone()))
    }
}

impl Drop for Open {
    /// The run has left this host before its end. A span that has ended takes no more attributes.
    fn drop(&mut self) {
        for span in self.visits.values_mut().flatten().chain([&mut self.run]) {
            span.set_attribute(KeyValue::new(STATUS, "unfinished"));
            span.end();
        }
    }
}

impl Transport for Traced {
    fn carrier(&self) -> Carrier {
        let (carrier, trace) = (Arc::clone(&self.0), self.1.clone());
        Arc::new(move |mut call, run| {
            let span = trace.traces.call(Some(trace.parent_of(&call.origin)), &call.subject, &mut call.headers);
            let is_job = call.job.is_some();
            carrier(call, Box::new(TracedConversation { run, span: Some(span), is_job }))
        })
    }
}

impl Conversation for TracedConversation {
    fn tell(&mut self, input: Input) {
        if let Some(span) = self.span.take_if(|_| !self.is_job || matches!(input, Input::Failed(..))) {
            span.end(&input);
        }
        self.run.tell(input);
    }

    fn poll_order(&mut self, task: &mut Task<'_>) -> Poll<Option<Order>> {
        self.run.poll_order(task)
    }
}
