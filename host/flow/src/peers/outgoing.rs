//! One request that expects one reply, and the seam to what carries it over HTTP.

use std::pin::Pin;
use std::time::Duration;

use crate::run::{Input, PeerCall};

/// The header that stays the same when a request is repeated.
pub const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
/// The header in which a host names the tenant of a run.
pub const TENANT: &str = "tenant";

/// A request on its way to a service.
#[derive(Debug, Clone)]
pub struct Outgoing {
    /// The service's subject.
    pub subject: String,
    /// Names and values, all checked.
    pub headers: Vec<(String, String)>,
    /// The request, as JSON.
    pub payload: String,
    /// How long to wait for the whole reply.
    pub timeout: Duration,
    /// Whether the reply's body is an answer. If not, it only acknowledges the request.
    pub needs_answer: bool,
}

impl Outgoing {
    /// A run's request. Its payload comes apart from its call, so that it is not kept while the reply is awaited.
    pub fn of(call: &PeerCall, payload: String) -> Self {
        let (subject, headers) = (call.subject.clone(), call.headers.clone());
        Self { subject, headers, payload, timeout: call.timeout, needs_answer: true }
    }

    /// A header's value.
    pub fn header(&self, wanted: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }
}

/// Ends with a reply, or with why there is none.
pub type Pending<'a> = Pin<Box<dyn Future<Output = Input> + Send + 'a>>;

/// The services that are called over HTTP. Whoever calls one has already checked that it may.
pub trait HttpServices: Send + Sync {
    /// Whether this subject is one of them.
    fn has(&self, subject: &str) -> bool;

    /// Makes one request, and never repeats it.
    fn request(&self, call: Outgoing) -> Pending<'_>;
}
