use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use pointsman_endpoints::Endpoints;
use pointsman_flow::JsonPath;
use pointsman_flow::run::Settings;
use pointsman_hooks::Compiler;

use crate::access::Provider;

/// How a [`Host`](crate::Host) is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// What events and logs call it.
    pub name: String,
    /// Watched folders of rules, each served under its file's stem.
    pub rule_folders: Vec<PathBuf>,
    /// Watched folders of flows, each served under its `uuid`.
    pub flow_folders: Vec<PathBuf>,
    /// Its palette, services and hooks compile every canvas: in a folder, pushed, or sent to be checked. The default
    /// has the built-in palette.
    pub compiler: Option<Compiler>,
    /// Each run's limits. A request can only lower them.
    pub limits: Settings,
    /// Where to answer HTTP.
    pub http: Option<SocketAddr>,
    /// The files of a certificate chain and of its key, in PEM. With them, that address speaks only HTTPS.
    pub https: Option<(PathBuf, PathBuf)>,
    /// The origins whose pages may call the API from a browser.
    pub cors_origins: Vec<String>,
    /// The origins whose pages may show the studio in a frame, and hand it a token.
    pub frame_origins: Vec<String>,
    /// A folder whose files an admin may read and change through the API, in place of the registry's.
    pub studio_folder: Option<PathBuf>,
    /// Where a standalone host asks plugins for their forms. It uses that server for nothing else.
    pub plugins_on: Option<pointsman_wire::Server>,
    /// The subjects that are called over HTTP.
    pub endpoints: Endpoints,
    /// Patterns for the subjects that a standalone host may call. Any other host goes by the lists of its connections.
    pub standalone_subjects: Option<Vec<String>>,
    /// The subject that is told when a durable run ends, unless the run's tenant has its own.
    pub on_finish: Option<String>,
    /// Whether it exports spans where the `OTEL_*` variables ask for that.
    pub exports_spans: bool,
    /// The secret of the tokens, of 32 bytes or more. Without it, neither the API's routes nor the backend's exist.
    pub jwt_secret: Option<String>,
    /// Further secrets whose tokens are good, so that one can be replaced.
    pub other_jwt_secrets: Vec<String>,
    /// An identity provider whose tokens are good too. With one, the routes exist even without a secret.
    pub provider: Option<Provider>,
    /// The most bytes in a call or a context that comes by the API.
    pub largest_body: usize,
    /// A watched file that lists the tenants. With one, the first token of a dotted name is its tenant.
    pub tenants: Option<PathBuf>,
    /// Where events go.
    pub event_subject: String,
    /// How many runs it has under way at once, of the durable ones and of the others each. One flow gets seven eighths.
    pub concurrent_runs: usize,
    /// How many rules, and how many flows, stay loaded.
    pub loaded_rules: usize,
    /// The bytes of memory that its process may take. By default two thirds of what its machine or control group has.
    pub memory_budget: Option<usize>,
    /// The bytes that JetStream has room for, of which a tenant gets an eighth by default. By default the host finds out.
    pub store_size: Option<u64>,
    /// How long a silent host keeps its durable runs.
    pub takeover_after: Duration,
    /// How long a finished run's result is kept.
    pub keep_results: Duration,
    /// How long history keeps a call or a run.
    pub keep_history: Duration,
    /// All hosts share `takeover_after`, `keep_results` and `keep_history`. Without this, a host only ever lengthens them.
    pub shorten_shared_settings: bool,
    /// JetStream's domain, if it is not that of the host's own server.
    pub jetstream_domain: Option<String>,
    /// How many replicas the streams have that the host creates. The default is 3 on a cluster, and else 1.
    pub replicas: Option<usize>,
    /// A file that gets a record of each run. Records hold the runs' data.
    pub record: Option<PathBuf>,
    /// The percentage of direct rule calls that get a record there too.
    pub recorded_calls: f64,
    /// What is left out of the scope and the data of direct calls, there and in history.
    pub blanked: Vec<JsonPath>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: format!("pointsman-{}", std::process::id()),
            rule_folders: Vec::new(),
            flow_folders: Vec::new(),
            compiler: None,
            limits: Settings::default(),
            http: None,
            https: None,
            cors_origins: Vec::new(),
            frame_origins: Vec::new(),
            studio_folder: None,
            plugins_on: None,
            endpoints: Endpoints::default(),
            standalone_subjects: None,
            on_finish: None,
            exports_spans: false,
            jwt_secret: None,
            other_jwt_secrets: Vec::new(),
            provider: None,
            largest_body: 8 << 20,
            tenants: None,
            event_subject: "inflow.event.log".to_owned(),
            concurrent_runs: 256,
            loaded_rules: 2_000,
            memory_budget: None,
            store_size: None,
            takeover_after: Duration::from_secs(15),
            keep_results: Duration::from_secs(24 * 3600),
            keep_history: Duration::from_secs(30 * 24 * 3600),
            shorten_shared_settings: false,
            jetstream_domain: None,
            replicas: None,
            record: None,
            recorded_calls: 0.0,
            blanked: Vec::new(),
        }
    }
}

/// What another process may take to compile a component of so many bytes. A host sets that much of its budget aside meanwhile.
pub fn room_to_compile(budget: usize, component: usize) -> usize {
    const LEAST: usize = 256 << 20;
    const PER_BYTE: usize = 256;
    component.saturating_mul(PER_BYTE).saturating_add(LEAST).min(budget / 2)
}

impl Config {
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &String> {
        self.jwt_secret.iter().chain(&self.other_jwt_secrets).filter(|secret| !secret.is_empty())
    }

    /// Whether it has a secret or an identity provider, and so an API.
    pub fn admits_tokens(&self) -> bool {
        self.secrets().next().is_some() || self.provider.is_some()
    }
    /// Its `memory_budget`, or the default of that.
    pub fn budget(&self) -> usize {
        self.memory_budget.unwrap_or_else(crate::account::default_budget)
    }
}
