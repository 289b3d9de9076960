use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::caps::Caps;
use crate::peers::IDEMPOTENCY_KEY;

/// All that a run depends on, besides its plan, its context and the answers that it gets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The run's id.
    pub pid: String,
    /// The nodes that the run starts at. With none, it starts at the one node that no edge enters.
    pub starts: Vec<String>,
    /// Sent as headers with every request.
    pub meta: BTreeMap<String, String>,
    /// The backend's id for the context.
    pub context_id: String,
    /// The context's header. Members that are not the host's come back untouched.
    pub header: Map<String, Value>,
    /// The `_sched` of a parked run.
    pub resume: Option<Value>,
    /// How long a request may take, if its node does not say.
    pub request_timeout: Duration,
    /// How long the whole run may take. Its driver keeps the time.
    pub timeout: Duration,
    /// How many visits the run may make.
    pub node_limit: u64,
    /// Whether a failed node takes no edge at all.
    pub stop_on_error: bool,
    /// Inflowenger's terms: a failed step goes on by its ordinary edges, a reply with an `error` fails only a node that
    /// routes or retries, and failed nodes do not fail the run.
    pub tolerates_failures: bool,
    /// Skips a lone start node of any type, as upstream's HTTP route does, unless it has tagged edges.
    pub skip_lone_start: bool,
    /// Where every rule's clock stands, in nanoseconds since 1970. Only the end of a wait moves it.
    pub instant: u64,
    /// What every rule's randomness comes from.
    pub seed: u64,
    /// The operator's caps.
    pub caps: Caps,
    /// Logged as the run starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Settings {
    /// The headers of every request that a run of this flow sends.
    pub fn headers(&self, flow: &str) -> Vec<(String, String)> {
        let context_id = if self.context_id.is_empty() { &self.pid } else { &self.context_id };
        let ours = [("pid", self.pid.as_str()), ("flowId", flow), ("contextId", context_id)];
        let ours = ours.into_iter().filter(|(name, _)| !self.meta.contains_key(*name));
        let meta = self.meta.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let meta = meta.filter(|(name, _)| !name.eq_ignore_ascii_case(IDEMPOTENCY_KEY));
        meta.chain(ours).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pid: String::new(),
            starts: Vec::new(),
            meta: BTreeMap::new(),
            context_id: String::new(),
            header: Map::new(),
            resume: None,
            request_timeout: Duration::from_secs(5),
            timeout: Duration::from_secs(3600),
            node_limit: 500,
            stop_on_error: false,
            tolerates_failures: false,
            skip_lone_start: false,
            instant: 0,
            seed: 0,
            caps: Caps::default(),
            warnings: Vec::new(),
        }
    }
}
