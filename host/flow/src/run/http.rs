//! What a service answers over HTTP, and what its status means.

use pointsman_base::json::excerpt;
use serde::{Deserialize, Serialize};

const REQUEST_TIMEOUT: u16 = 408;
const TOO_MANY_REQUESTS: u16 = 429;

/// A service's reply over HTTP. Records store these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpReply {
    /// Its status.
    pub status: u16,
    /// Its body, or the start of that if the status is no success.
    pub body: String,
    /// The milliseconds that its `Retry-After` asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

impl HttpReply {
    /// Whether its body is an answer.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Its status, and what its body says of that.
    pub fn summary(&self) -> String {
        let said = match self.body.trim() {
            _ if (300..400).contains(&self.status) => ", a redirect, which is never followed".to_owned(),
            "" => String::new(),
            body => format!(": {}", excerpt(body)),
        };
        format!("HTTP {}{said}", self.status)
    }

    /// Whether the same request may get a success later.
    pub(super) fn may_pass(&self) -> bool {
        matches!(self.status, REQUEST_TIMEOUT | TOO_MANY_REQUESTS | 500..600)
    }
}
