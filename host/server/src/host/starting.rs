//! Starting a host, and draining it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use pointsman_base::{Error, Setting, Spelling};
use pointsman_flow::subject;
use pointsman_hooks::{Compiler, Palette};
use pointsman_rules::Sandbox;
use pointsman_runner::Recorder;
use pointsman_wire::{AllowLists, Connections, Reach, Server, round_trip};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::account::{self, Memory, Stores};
use crate::after_calls::Metering;
use crate::after_calls::recording::Recording;
use crate::catalog::{Catalog, Reloader, listen_for_questions};
use crate::cores::Cores;
use crate::cores::shares::Shares;
use crate::driver::under_way::Running;
use crate::durable::Strangers;
use crate::folder::Folder;
use crate::history::{self, History, Setups};
use crate::host::bus::Bus;
use crate::host::connecting::Watcher;
use crate::host::shared::{Shared, standalone};
use crate::jetstream::{Api, JetStream};
use crate::monitoring::alarms::Alarms;
use crate::monitoring::metrics::Metrics;
use crate::notices::Lines;
use crate::registry::Registry;
use crate::tenants::Tenants;
use crate::traces::Traces;
use crate::{Config, access, backup, doors, durable, durable::keeper, host::chores};

const LETTING_GO: Duration = Duration::from_secs(5);
/// The program and its engines take half of this.
const LEAST_BUDGET: usize = 128 << 20;

/// A host that is serving.
pub struct Host {
    shared: Arc<Shared>,
    http: Option<SocketAddr>,
}

fn without_nats(config: &Config) -> Reach {
    let mut allowed = AllowLists::default();
    (allowed.subjects, allowed.spelling) = (config.standalone_subjects.clone(), Spelling::Flags);
    Reach::without_nats(allowed)
}

impl Host {
    /// Loads its rules and flows, and returns once the server has its subscriptions.
    pub async fn start(
        server: &Server,
        connections: Connections,
        sandbox: Sandbox,
        config: Config,
    ) -> Result<Self, Error> {
        let mut host = Self::assemble(Some((server, connections)), sandbox, config).await?;
        let shared = Arc::clone(&host.shared);
        let bus = shared.bus()?;
        keeper::start(&shared).await;
        account::keep_stock(&shared).await;
        Reloader::new(&shared.catalog, &shared.config).keep_up_to_date(shared.draining.clone()).await?;
        listen_for_questions(&shared.catalog, bus, &shared.draining).await?;
        backup::listen_for_backups(&shared).await?;
        durable::listen_for_stops(&shared).await?;
        durable::listen_for_nudges(&shared).await?;
        doors::serve_nats(&shared).await?;
        host.http = doors::serve_http(&shared).await?;
        shared.work.spawn(durable::take_runs(Arc::clone(&shared)));
        shared.work.spawn(durable::keep_time(Arc::clone(&shared)));
        chores::start(&shared);
        tokio::join!(round_trip(&bus.client), round_trip(&bus.front));
        Ok(host)
    }

    /// Serves its folders over HTTP, with no NATS. So it has no registry or durable runs, and its flows call only endpoints.
    pub async fn start_standalone(sandbox: Sandbox, config: Config) -> Result<Self, Error> {
        if config.http.is_none() || !config.admits_tokens() {
            let why = format!(
                "a standalone host answers only by HTTP, which needs an address and {}",
                Setting::JwtSecret.flag()
            );
            return Err(Error::input(why));
        }
        if config.on_finish.is_some() {
            let why = format!("{} tells of durable runs, and a standalone host has none", Setting::OnFinish.flag());
            return Err(Error::input(why));
        }
        let mut host = Self::assemble(None, sandbox, config).await?;
        let shared = &host.shared;
        shared.jetstream.report(Some(standalone()));
        Reloader::new(&shared.catalog, &shared.config).keep_up_to_date(shared.draining.clone()).await?;
        host.http = doors::serve_http(shared).await?;
        Ok(host)
    }

    async fn assemble(
        nats: Option<(&Server, Connections)>,
        sandbox: Sandbox,
        mut config: Config,
    ) -> Result<Self, Error> {
        // Its callers cannot know how it was started, so its messages always name settings as the manual does.
        let mut limits = sandbox.limits().clone();
        (limits.spelling, config.limits.caps.spelling) = (Spelling::Flags, Spelling::Flags);
        let sandbox = sandbox.with_limits(limits)?;
        let compiler = config.compiler.take().map_or_else(|| Palette::built_in().map(Compiler::new), Ok)?;
        subject::check_plain(&config.event_subject)?;
        let on_finish = config.on_finish.iter().try_for_each(|told| subject::check_on_finish(told));
        on_finish.map_err(|why| Error::from(why).about(Setting::OnFinish.flag()))?;
        if config.https.is_some() && config.http.is_none() {
            return Err(Error::input(format!("{} needs an address for HTTP", Setting::Certificate.flag())));
        }
        config.endpoints.spelling = Spelling::Flags;
        config.jetstream_domain.iter().try_for_each(|domain| subject::check_token(domain))?;
        config.secrets().try_for_each(|secret| access::check_secret(secret))?;
        let memory = Memory::new(config.budget());
        if memory.budget() < LEAST_BUDGET {
            return Err(Error::input(format!(
                "a host needs 128MiB of memory or more ({})",
                Setting::MemoryBudget.flag()
            )));
        }
        let tenants = Arc::new(Tenants::read(config.tenants.as_deref(), sandbox.limits(), &memory)?);
        let metrics = Arc::<Metrics>::default();
        let alarms = Arc::new(Alarms::new(&metrics));
        let is_jetstream_forbidden = Arc::<AtomicBool>::default();
        let bus = match nats {
            Some((server, connections)) => {
                let clients = Watcher::new(&metrics, &alarms, &is_jetstream_forbidden).connect(server).await?;
                Some(Bus::new(clients, connections, &metrics))
            }
            None => None,
        };
        let api = Api::new(bus.as_ref().map(|bus| &bus.client), config.jetstream_domain.clone());
        let jetstream = Arc::new(JetStream::new(api));
        let registry = Arc::new(Registry::new(&jetstream));
        let (cores, work) = (Cores::new(), TaskTracker::new());
        let recorder = config.record.as_ref().map(|path| Recorder::open(path, &sandbox)).transpose()?;
        let connections = bus.as_ref().map(|bus| bus.connections.clone());
        let told = config.on_finish.as_deref();
        connections.iter().for_each(|connections| connections.inboxes().note_subjects(told.into_iter()));
        let reach = connections.as_ref().map_or_else(|| without_nats(&config), Reach::new);
        let stores = Stores::new(&jetstream, &registry, config.store_size);
        let catalog = Catalog::new(
            (sandbox, compiler.spelled(Spelling::Flags)),
            config.loaded_rules,
            (&registry, &stores, &tenants),
            (&cores, &metrics),
            connections,
        )?;
        let (setups, closing) = (Setups::new(&catalog, &registry), CancellationToken::new());
        let recording = Arc::new(Recording::new(recorder, (&catalog, &setups), &metrics, &config));
        let history =
            History::new((&setups, &registry, &stores), (&cores, &metrics), (&work, &closing), &config.blanked);
        let shared = Shared {
            metering: Metering::new(&catalog, (&recording, &history), &metrics, &cores, &work),
            run_places: Shares::new(config.concurrent_runs),
            running: Running::new(&metrics.running),
            reach: reach.with_http(Arc::new(config.endpoints.clone())),
            folder: config.studio_folder.as_deref().map(Folder::open).transpose()?.map(Arc::new),
            notices: Lines::default(),
            traces: config.exports_spans.then(|| Traces::from_environment(&config.name, &metrics)).flatten(),
            recording,
            history,
            catalog,
            config,
            bus,
            jetstream,
            is_jetstream_forbidden,
            tenants,
            registry,
            stores,
            cores,
            metrics,
            alarms,
            unpacked: Arc::default(),
            approvals: crate::approvals::Index::default(),
            strangers: Strangers::default(),
            listing_runs: tokio::sync::Mutex::default(),
            work,
            draining: CancellationToken::new(),
            closing,
        };
        tokio::spawn(shared.closing.clone().run_until_cancelled_owned(account::watch_memory(memory)));
        Ok(Self { shared: Arc::new(shared), http: None })
    }

    /// Where it answers HTTP.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http
    }

    /// Takes no more work, and finishes what it has. After `patience`, it hands its durable runs back
    /// to the queue and stops the others.
    pub async fn drain(self, patience: Duration) {
        let Shared { draining, closing, work, bus, .. } = &*self.shared;
        draining.cancel();
        work.close();
        _ = tokio::time::timeout(patience, work.wait()).await;
        closing.cancel();
        _ = tokio::time::timeout(LETTING_GO, work.wait()).await;
        if let Some(Bus { client, front, .. }) = bus {
            let counts = async {
                tokio::join!(
                    chores::add_to_tallies(&self.shared),
                    account::share_writes_now(&self.shared),
                    history::book_writes_now(&self.shared)
                )
            };
            _ = tokio::time::timeout(LETTING_GO, counts).await;
            tokio::join!(round_trip(client), round_trip(front));
        }
        if let Some(traces) = &self.shared.traces {
            traces.close().await;
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.shared.draining.cancel();
        self.shared.closing.cancel();
    }
}
