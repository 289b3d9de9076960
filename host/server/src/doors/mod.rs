//! NATS and HTTP. Each reads a request, says who asks, calls an operation, and writes the answer.

mod api;
mod caller;
mod connections;
mod cors;
mod discovery;
mod http;
mod https;
mod nats;
mod origins;
mod spans;
mod status;
mod studio;

pub(crate) use http::serve as serve_http;
pub(crate) use nats::serve as serve_nats;
