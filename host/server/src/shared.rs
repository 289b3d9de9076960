//! What every task of one host can reach.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use async_nats::Client;
use pointsman_base::Setting;
use pointsman_store::Store;
use pointsman_wire::Connections;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Config;
use crate::alarms::Alarms;
use crate::cores::Cores;
use crate::jetstream::JetStream;
use crate::library::Library;
use crate::metrics::Metrics;
use crate::recording::Recording;
use crate::running::Running;
use crate::shares::Shares;
use crate::unpacked::Unpacked;

pub(crate) struct Shared {
    pub(crate) config: Config,
    /// For JetStream, backends and events.
    pub(crate) client: Client,
    /// For clients' requests, so that a flood of those cannot cost a run its heartbeat.
    pub(crate) front: Client,
    /// Those that runs call on, which are apart so that a flow can call this host's own rules.
    pub(crate) connections: Connections,
    pub(crate) jetstream: Arc<JetStream>,
    /// Since the keeper's last look, the server has said that this user may not ask JetStream anything.
    pub(crate) is_jetstream_forbidden: Arc<AtomicBool>,
    pub(crate) library: Arc<Library>,
    pub(crate) cores: Arc<Cores>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) alarms: Arc<Alarms>,
    pub(crate) recording: Arc<Recording>,
    pub(crate) running: Arc<Running>,
    /// For the runs that are not durable.
    pub(crate) run_places: Arc<Shares>,
    pub(crate) unpacked: Arc<Unpacked>,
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
    pub(crate) fn store(&self) -> Store<&JetStream> {
        Store(&self.jetstream)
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
                    Setting::AllowedReplies
                );
            });
        }
        is_inbox
    }
}
