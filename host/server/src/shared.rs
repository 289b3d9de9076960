//! What every task of one host can reach.

use std::sync::{Arc, Once};

use async_nats::Client;
use pointsman_base::Setting;
use pointsman_wire::Connections;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Config;
use crate::jetstream::JetStream;
use crate::lanes::Lanes;
use crate::library::Library;
use crate::metrics::Metrics;
use crate::recording::Recording;
use crate::running::Running;

pub(crate) struct Shared {
    pub(crate) config: Config,
    /// Apart from the connections that runs call on, so that a flow can call this host's own rules.
    pub(crate) client: Client,
    pub(crate) connections: Connections,
    pub(crate) jetstream: Arc<JetStream>,
    pub(crate) library: Arc<Library>,
    pub(crate) lanes: Lanes,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) recording: Arc<Recording>,
    pub(crate) running: Running,
    pub(crate) run_permits: Arc<Semaphore>,
    /// What a drain waits for.
    pub(crate) work: TaskTracker,
    /// Take no more work.
    pub(crate) draining: CancellationToken,
    /// Let go of what is still under way.
    pub(crate) closing: CancellationToken,
    /// A client that is refused a reply tries again and again, and the log says so once.
    pub(crate) refused_reply: Once,
}

impl Shared {
    /// Counts a reply subject that is refused.
    pub(crate) fn may_reply_to(&self, inbox: &str) -> bool {
        let is_inbox = self.connections.inboxes().includes(inbox);
        if !is_inbox {
            self.metrics.count_error("reply");
            self.refused_reply.call_once(|| {
                tracing::warn!(
                    inbox,
                    "dropped a request whose reply subject is no inbox ({}); more are only counted",
                    Setting::AllowedReplies
                );
            });
        }
        is_inbox
    }
}
