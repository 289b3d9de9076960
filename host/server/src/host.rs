//! Starting a host, and draining it.

use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};
use std::time::Duration;

use pointsman_base::Error;
use pointsman_flow::subject;
use pointsman_runner::Recorder;
use pointsman_sandbox::Sandbox;
use pointsman_wire::{Connections, Server, round_trip};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::alarms::Alarms;
use crate::connecting::Watcher;
use crate::cores::Cores;
use crate::jetstream::{Api, JetStream};
use crate::library::{Library, Reloader};
use crate::metrics::Metrics;
use crate::recording::Recording;
use crate::running::Running;
use crate::shared::Shared;
use crate::shares::Shares;
use crate::{Config, doors, durable, keeper};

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
        subject::check_plain(&config.event_subject)?;
        config.jetstream_domain.iter().try_for_each(|domain| subject::check_token(domain))?;
        let metrics = Arc::<Metrics>::default();
        let alarms = Arc::new(Alarms::new(&metrics));
        let is_jetstream_forbidden = Arc::<AtomicBool>::default();
        let watcher = Watcher::new(&metrics, &alarms, &is_jetstream_forbidden);
        let (client, front) = watcher.connect(server).await?;
        let connections = connections.guarding_own_account();
        let jetstream = Arc::new(JetStream::new(Api::new(&client, config.jetstream_domain.clone())));
        let recorder = config.record.as_ref().map(|path| Recorder::open(path, &sandbox)).transpose()?;
        let library = Arc::new(Library::new(sandbox, Arc::clone(&jetstream), connections.clone(), config.loaded_rules));
        let shared = Arc::new(Shared {
            recording: Arc::new(Recording::new(recorder, &library, &metrics)),
            library,
            run_places: Shares::new(config.concurrent_runs),
            config,
            client,
            front,
            connections,
            jetstream,
            is_jetstream_forbidden,
            cores: Cores::new(),
            running: Running::new(&metrics.running),
            metrics,
            alarms,
            unpacked: Arc::default(),
            work: TaskTracker::new(),
            draining: CancellationToken::new(),
            closing: CancellationToken::new(),
            refused_reply: Once::new(),
        });
        let mut host = Self { shared: Arc::clone(&shared), http: None };
        keeper::start(&shared).await;
        let reloader = Reloader::new(&shared.library, &shared.metrics, &shared.config);
        reloader.keep_up_to_date(&shared.client, shared.draining.clone()).await?;
        durable::listen_for_stops(&shared).await?;
        doors::serve_nats(&shared).await?;
        host.http = doors::serve_http(&shared).await?;
        shared.work.spawn(durable::take_runs(Arc::clone(&shared)));
        tokio::join!(round_trip(&shared.client), round_trip(&shared.front));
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
        let Shared { draining, closing, work, client, front, .. } = &*self.shared;
        draining.cancel();
        work.close();
        _ = tokio::time::timeout(patience, work.wait()).await;
        closing.cancel();
        _ = tokio::time::timeout(LETTING_GO, work.wait()).await;
        tokio::join!(round_trip(client), round_trip(front));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.shared.draining.cancel();
        self.shared.closing.cancel();
    }
}
