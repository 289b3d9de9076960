//! What every task of one host can reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pointsman_base::{Error, ErrorKind};
use pointsman_store::Store;
use pointsman_wire::Reach;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Config;
use crate::account::Stores;
use crate::after_calls::Metering;
use crate::after_calls::recording::Recording;
use crate::approvals::Index;
use crate::catalog::Catalog;
use crate::cores::Cores;
use crate::cores::shares::Shares;
use crate::driver::under_way::Running;
use crate::driver::unpacked::Unpacked;
use crate::durable::Strangers;
use crate::folder::Folder;
use crate::history::History;
use crate::host::bus::Bus;
use crate::jetstream::JetStream;
use crate::monitoring::alarms::Alarms;
use crate::monitoring::metrics::Metrics;
use crate::notices::Lines;
use crate::registry::Registry;
use crate::tenants::Tenants;
use crate::traces::Traces;

pub(crate) struct Shared {
    pub(crate) config: Config,
    /// A standalone host has none.
    pub(crate) bus: Option<Bus>,
    /// What runs make their calls through.
    pub(crate) reach: Reach,
    /// The folder of a studio that was started on one.
    pub(crate) folder: Option<Arc<Folder>>,
    pub(crate) notices: Lines,
    pub(crate) traces: Option<Traces>,
    pub(crate) jetstream: Arc<JetStream>,
    /// Since the keeper's last look, the server has said that this user may not ask JetStream anything.
    pub(crate) is_jetstream_forbidden: Arc<AtomicBool>,
    pub(crate) tenants: Arc<Tenants>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) stores: Arc<Stores>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) cores: Arc<Cores>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) metering: Arc<Metering>,
    pub(crate) alarms: Arc<Alarms>,
    pub(crate) recording: Arc<Recording>,
    pub(crate) history: Arc<History>,
    pub(crate) approvals: Index,
    pub(crate) running: Arc<Running>,
    /// The places for the runs that are not durable.
    pub(crate) run_places: Arc<Shares>,
    pub(crate) unpacked: Arc<Unpacked>,
    pub(crate) strangers: Strangers,
    pub(crate) listing_runs: tokio::sync::Mutex<()>,
    /// What a drain waits for.
    pub(crate) work: TaskTracker,
    /// Take no more work.
    pub(crate) draining: CancellationToken,
    /// Let go of what is still under way.
    pub(crate) closing: CancellationToken,
}

pub(crate) fn standalone() -> Error {
    Error::of(ErrorKind::NoJetStream, "this needs NATS, and the host is standalone")
}

impl Shared {
    pub(crate) fn store(&self) -> Store<&JetStream> {
        Store(&self.jetstream)
    }

    pub(crate) fn bus(&self) -> Result<&Bus, Error> {
        self.bus.as_ref().ok_or_else(standalone)
    }

    /// How often it has connected to NATS.
    pub(crate) fn connects(&self) -> u64 {
        self.bus().map_or(0, |bus| bus.client.statistics().connects.load(Ordering::Relaxed))
    }
}
