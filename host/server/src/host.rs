//! Starting a host, and draining it.

use std::net::SocketAddr;
use std::sync::{Arc, Once};
use std::time::Duration;

use async_nats::ConnectOptions;
use pointsman_base::Error;
use pointsman_runner::Recorder;
use pointsman_sandbox::Sandbox;
use pointsman_wire::{Connections, Server, round_trip};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::jetstream::JetStream;
use crate::lanes::Lanes;
use crate::library::{Library, Reloader};
use crate::recording::Recording;
use crate::running::Running;
use crate::shared::Shared;
use crate::{Config, doors, stops, worker};

/// A host that is serving.
pub struct Host {
    shared: Arc<Shared>,
    http: Option<SocketAddr>,
}

impl Host {
    /// Loads its rules and flows, and returns once the server has its subscriptions.
    pub async fn start(
        server: &Server,
        connections: Connections,
        sandbox: Sandbox,
        config: Config,
    ) -> Result<Self, Error> {
        pointsman_flow::subject::check_plain(&config.event_subject)?;
        let tell = async |event: async_nats::Event| tracing::info!(%event, "NATS");
        let client = server.connect_as_host(ConnectOptions::new().event_callback(tell)).await?;
        let connections = connections.guarding_own_account();
        let jetstream = Arc::new(JetStream::new(&client, &config));
        let recorder = config.record.as_ref().map(|path| Recorder::open(path, &sandbox)).transpose()?;
        let library = Arc::new(Library::new(sandbox, Arc::clone(&jetstream), connections.clone(), config.loaded_rules));
        let metrics = Arc::default();
        let shared = Arc::new(Shared {
            recording: Arc::new(Recording::new(recorder, &library, &metrics)),
            library,
            run_permits: Arc::new(Semaphore::new(config.concurrent_runs)),
            config,
            client,
            connections,
            jetstream,
            lanes: Lanes::default(),
            metrics,
            running: Running::default(),
            work: TaskTracker::new(),
            draining: CancellationToken::new(),
            closing: CancellationToken::new(),
            refused_reply: Once::new(),
        });
        let mut host = Self { shared: Arc::clone(&shared), http: None };
        let reloader = Reloader::new(&shared.library, &shared.metrics, &shared.config);
        reloader.keep_up_to_date(&shared.client, shared.draining.clone()).await?;
        stops::listen(&shared).await?;
        doors::serve_nats(&shared).await?;
        host.http = doors::serve_http(&shared).await?;
        shared.work.spawn(worker::take_runs(Arc::clone(&shared)));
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
