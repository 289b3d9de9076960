//! The serving host: rules and flows on NATS subjects, durable runs, and Inflowenger's backend API.
//!
//! Hosts keep no state that matters. Queue groups share the load, and JetStream holds the rest.

mod backend;
mod caller;
mod discovery;
mod durable;
mod http;
mod jetstream;
mod lanes;
mod library;
mod metrics;
mod recording;
mod runs;
mod subjects;
mod tokens;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;

use async_nats::{Client, ConnectOptions};
use pointsman_flow::Flow;
use pointsman_flow::run::Settings;
use pointsman_sandbox::Sandbox;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use library::Publisher;

use crate::record::Recorder;
use crate::server::round_trip;
use crate::{Connections, Error, Server, inboxes};

/// Reads a flow's file.
pub type FlowReader = Arc<dyn Fn(&Path) -> Result<Flow, String> + Send + Sync>;

/// How a [`Host`] is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// What events and logs call it.
    pub name: String,
    /// Watched folders of rules, each served under its file's stem.
    pub rule_folders: Vec<PathBuf>,
    /// Watched folders of flows, each served under its `uuid`.
    pub flow_folders: Vec<PathBuf>,
    /// By default it reads flow documents only.
    pub read_flow: FlowReader,
    /// Each run's limits. A request can only lower them.
    pub limits: Settings,
    /// Where to answer HTTP.
    pub http: Option<SocketAddr>,
    /// The secret of the backend's tokens. Without it, the backend's routes do not exist.
    pub jwt_secret: Option<String>,
    /// Where events go.
    pub event_subject: String,
    /// How many runs it has under way at once, of the durable ones and of the others each.
    pub concurrent_runs: usize,
    /// How many rules, and how many flows, stay loaded.
    pub loaded_rules: usize,
    /// How long a silent host keeps its durable runs.
    pub takeover_after: Duration,
    /// How long a finished run's result is kept.
    pub keep_results: Duration,
    /// Of the streams that it creates. By default 3 on a cluster, and else 1.
    pub replicas: Option<usize>,
    /// A file that gets a record of each run. Records hold the runs' data.
    pub record: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        let read_flow = |path: &Path| {
            Flow::parse(&std::fs::read_to_string(path).map_err(|why| why.to_string())?).map_err(|why| why.to_string())
        };
        Self {
            name: format!("pointsman-{}", std::process::id()),
            rule_folders: Vec::new(),
            flow_folders: Vec::new(),
            read_flow: Arc::new(read_flow),
            limits: Settings::default(),
            http: None,
            jwt_secret: None,
            event_subject: "inflow.event.log".to_owned(),
            concurrent_runs: 256,
            loaded_rules: 2_000,
            takeover_after: Duration::from_secs(15),
            keep_results: Duration::from_secs(24 * 3600),
            replicas: None,
            record: None,
        }
    }
}

/// A host that is serving.
pub struct Host {
    shared: Arc<Shared>,
    http: Option<SocketAddr>,
}

struct Shared {
    config: Config,
    /// Apart from the connections that runs call on, so that a flow can call this host's own rules.
    client: Client,
    connections: Connections,
    jetstream: Arc<jetstream::JetStream>,
    library: Arc<library::Library>,
    lanes: lanes::Lanes,
    metrics: Arc<metrics::Metrics>,
    recording: Arc<recording::Recording>,
    running: runs::Running,
    run_permits: Arc<Semaphore>,
    /// What a drain waits for.
    work: TaskTracker,
    /// Take no more work.
    draining: CancellationToken,
    /// Let go of what is still under way.
    closing: CancellationToken,
    /// A client that is refused a reply tries again and again, and the log says so once.
    refused_reply: Once,
}

impl Shared {
    /// Counts a reply subject that is refused.
    fn may_reply_to(&self, inbox: &str) -> bool {
        let is_inbox = self.connections.inboxes().includes(inbox);
        if !is_inbox {
            self.metrics.count_error("reply");
            self.refused_reply.call_once(|| {
                tracing::warn!(
                    inbox,
                    "dropped a request whose reply subject is no inbox (--allow-reply); more are only counted"
                );
            });
        }
        is_inbox
    }
}

/// Why a request is turned down.
#[derive(Debug, Clone, Serialize)]
struct Refusal {
    kind: String,
    message: String,
}

impl Refusal {
    fn new(kind: impl ToString, message: impl ToString) -> Self {
        Self { kind: kind.to_string(), message: message.to_string() }
    }

    fn input(message: impl ToString) -> Self {
        Self::new("input", message)
    }

    fn unavailable(message: impl ToString) -> Self {
        Self::new("unavailable", message)
    }

    /// As in HTTP.
    fn status(&self) -> u16 {
        match self.kind.as_str() {
            "unauthorized" => 401,
            "not_found" => 404,
            "conflict" => 409,
            "limit" => 413,
            "busy" | "unavailable" => 503,
            _ => 400,
        }
    }
}

/// Runs work that may take a while off the I/O threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Refusal> + Send + 'static) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(Refusal::unavailable)?
}

impl Host {
    /// Loads its rules and flows, and returns once the server has its subscriptions.
    pub async fn start(
        server: &Server,
        connections: Connections,
        sandbox: Sandbox,
        config: Config,
    ) -> Result<Self, Error> {
        pointsman_flow::subject::check_plain(&config.event_subject).map_err(Error::new)?;
        let tell = async |event: async_nats::Event| tracing::info!(%event, "NATS");
        let options =
            ConnectOptions::new().event_callback(tell).custom_inbox_prefix(server.inboxes(inboxes::HOST_ONLY));
        let client = server.connect_with(options).await?;
        let connections = connections.guarding_own_account();
        let jetstream = Arc::new(jetstream::JetStream::new(&client, &config));
        let recorder = config.record.as_ref().map(|path| Recorder::open(path, &sandbox)).transpose()?;
        let library =
            Arc::new(library::Library::new(sandbox, Arc::clone(&jetstream), connections.clone(), config.loaded_rules));
        let metrics = Arc::default();
        let shared = Arc::new(Shared {
            recording: Arc::new(recording::Recording::new(recorder, &library, &metrics)),
            library,
            run_permits: Arc::new(Semaphore::new(config.concurrent_runs)),
            config,
            client,
            connections,
            jetstream,
            lanes: lanes::Lanes::default(),
            metrics,
            running: runs::Running::default(),
            work: TaskTracker::new(),
            draining: CancellationToken::new(),
            closing: CancellationToken::new(),
            refused_reply: Once::new(),
        });
        let mut host = Self { shared: Arc::clone(&shared), http: None };
        library::keep_up_to_date(&shared).await?;
        runs::listen_for_stops(&shared).await?;
        subjects::serve(&shared).await?;
        host.http = http::serve(&shared).await?;
        shared.work.spawn(durable::take_runs(Arc::clone(&shared)));
        round_trip(&shared.client).await;
        Ok(host)
    }

    /// Where it answers HTTP.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http
    }

    /// Takes no more work, and finishes what it has. After `patience`, it hands its durable runs back
    /// to the queue and stops the others.
    pub async fn drain(self, patience: Duration) {
        const LETTING_GO: Duration = Duration::from_secs(5);
        let Shared { draining, closing, work, client, .. } = &*self.shared;
        draining.cancel();
        work.close();
        _ = tokio::time::timeout(patience, work.wait()).await;
        closing.cancel();
        _ = tokio::time::timeout(LETTING_GO, work.wait()).await;
        round_trip(client).await;
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.shared.draining.cancel();
        self.shared.closing.cancel();
    }
}
