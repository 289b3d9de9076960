//! The host's own two connections, and what their server says of them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use async_nats::{Client, ConnectOptions, Event, ServerError};
use pointsman_base::Error;
use pointsman_wire::Server;

use crate::monitoring::alarms::{Alarm, Alarms};
use crate::monitoring::metrics::Metrics;

/// The client reads up to 8 MiB before it lets a door take any, and drops what this has no room for.
const UNREAD_REQUESTS: usize = 1 << 20;
/// A reply can be as large as `max_payload`.
const UNSENT_REPLIES: usize = 128;

pub(crate) struct Watcher {
    metrics: Arc<Metrics>,
    alarms: Arc<Alarms>,
    is_jetstream_forbidden: Arc<AtomicBool>,
    /// A bit for each connection that is down.
    down: AtomicUsize,
    has_dropped: Once,
    was_forbidden: Once,
}

impl Watcher {
    pub(crate) fn new(
        metrics: &Arc<Metrics>,
        alarms: &Arc<Alarms>,
        is_jetstream_forbidden: &Arc<AtomicBool>,
    ) -> Arc<Self> {
        Arc::new(Self {
            metrics: Arc::clone(metrics),
            alarms: Arc::clone(alarms),
            is_jetstream_forbidden: Arc::clone(is_jetstream_forbidden),
            down: AtomicUsize::new(0),
            has_dropped: Once::new(),
            was_forbidden: Once::new(),
        })
    }

    /// Makes two connections: one for the host's own calls, and one for its clients.
    pub(crate) async fn connect(self: Arc<Self>, server: &Server) -> Result<(Client, Client), Error> {
        let options = |bit: usize| {
            let watcher = Arc::clone(&self);
            ConnectOptions::new().event_callback(move |event| {
                watcher.hear(bit, &event);
                std::future::ready(())
            })
        };
        let front = options(2).subscription_capacity(UNREAD_REQUESTS).client_capacity(UNSENT_REPLIES);
        tokio::try_join!(server.connect_as_host(options(1)), server.connect_as_host(front))
    }

    fn hear(&self, bit: usize, event: &Event) {
        match event {
            Event::Connected => _ = self.down.fetch_and(!bit, Ordering::SeqCst),
            Event::Disconnected => _ = self.down.fetch_or(bit, Ordering::SeqCst),
            Event::SlowConsumer(_) => {
                self.metrics.count_error("dropped");
                return self
                    .has_dropped
                    .call_once(|| tracing::error!("requests came too fast even to be refused; more are only counted"));
            }
            Event::ServerError(ServerError::Other(why)) if why.to_uppercase().contains("\"$JS.API.INFO\"") => {
                self.is_jetstream_forbidden.store(true, Ordering::Relaxed);
                return self.was_forbidden.call_once(|| tracing::info!(%event, "NATS"));
            }
            _ => {}
        }
        tracing::info!(%event, "NATS");
        let is_down = self.down.load(Ordering::SeqCst) != 0;
        self.alarms.set(Alarm::NatsAway, is_down.then(|| "not connected to NATS".to_owned()));
    }
}
