//! A host's connections to NATS.

use std::sync::{Arc, Once};

use async_nats::Client;
use pointsman_base::Setting;
use pointsman_wire::Connections;

use crate::monitoring::metrics::Metrics;

#[derive(Clone)]
pub(crate) struct Bus {
    /// The connection for JetStream, backends and events.
    pub(crate) client: Client,
    /// The connection for clients' requests, which is apart so that a flood of those cannot cost a run its heartbeat.
    pub(crate) front: Client,
    /// The connections that runs call on, which are apart so that a flow can call this host's own rules.
    pub(crate) connections: Connections,
    metrics: Arc<Metrics>,
    /// A client that is refused a reply tries again and again, and the log says so once.
    refused_reply: Arc<Once>,
}

impl Bus {
    pub(crate) fn new((client, front): (Client, Client), connections: Connections, metrics: &Arc<Metrics>) -> Self {
        let connections = connections.guarding_own_account();
        Self { client, front, connections, metrics: Arc::clone(metrics), refused_reply: Arc::new(Once::new()) }
    }

    /// Counts a reply subject that is refused.
    pub(crate) fn may_reply_to(&self, inbox: &str) -> bool {
        let is_inbox = self.connections.inboxes().includes(inbox);
        if !is_inbox {
            self.metrics.count_error("reply");
            self.refused_reply.call_once(|| {
                tracing::warn!(
                    inbox,
                    "dropped a request whose reply subject is no inbox ({}); more are only counted",
                    Setting::AllowedReplies.flag()
                );
            });
        }
        is_inbox
    }
}
