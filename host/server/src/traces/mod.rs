//! OpenTelemetry's spans for requests, runs, nodes and outside calls.
//!
//! A span has names and outcomes, and never a scope, an address or an error's message, which may quote either. A host
//! that does not trace has no `Traces`, and so does none of this work.

mod exporting;
mod run;
mod tracer;

pub(crate) use run::RunTrace;
pub(crate) use tracer::{RequestSpan, TRACE_PARENT, TRACE_STATE, Traces};
