use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use pointsman::document::JsonPath;
use pointsman::server::{Config, Host};

use crate::options::{self, EndpointArgs, NatsArgs, PaletteArgs, ProviderArgs, RunLimitArgs, SandboxArgs};
use crate::terminal::print;
use crate::{Exit, commands, signals};

const BACKEND_PORT: u16 = 9001;

/// Serve rules and flows on NATS and HTTP
///
/// Start as many as you like: they share the load. Every flag can also be a variable, such as
/// POINTSMAN_MAX_RUNS, or a key in the file of --config. A flag outranks a variable, and that the file.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman serve --rules packages/ --http 9001")]
pub(crate) struct Args {
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A watched folder of rules of any kind, each served under its file's stem. May be repeated
    #[arg(long, value_name = "DIR")]
    rules: Vec<PathBuf>,
    /// A watched folder of flows or canvases, each served under its id. May be repeated
    #[arg(long, value_name = "DIR")]
    flows: Vec<PathBuf>,
    /// Where to answer HTTP; a bare port is on loopback [default: none, or 9001 with a secret]
    #[arg(long, value_name = "ADDR", value_parser = options::address)]
    http: Option<SocketAddr>,
    /// Speak only HTTPS there, with this chain of certificates in PEM. It is read again when it changes
    #[arg(long, value_name = "FILE")]
    https_cert: Option<PathBuf>,
    /// The key of that certificate, in PEM
    #[arg(long, value_name = "FILE")]
    https_key: Option<PathBuf>,
    /// Let pages from this origin call the API from a browser. May be repeated
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    cors_origin: Vec<String>,
    /// Let pages from this origin show the studio in a frame, and hand it a token. May be repeated
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    frame_origin: Vec<String>,
    /// The secret of the tokens, from `pointsman secret`. May be repeated. Without it or --jwks, there is no API
    #[arg(long, value_name = "SECRET")]
    jwt_secret: Vec<String>,
    /// A further secret whose tokens are good, as a variable holds only one
    #[arg(long, value_name = "SECRET")]
    old_jwt_secret: Option<String>,
    /// A call or a context that comes by the API
    #[arg(long, value_name = "SIZE", default_value = "8MiB", value_parser = options::size)]
    max_body: usize,
    /// A watched TOML file that lists the tenants. The first token of a dotted name is then its tenant
    #[arg(long, value_name = "FILE")]
    tenants: Option<PathBuf>,
    /// Use no NATS, and serve only the folders, over HTTP
    #[arg(long)]
    standalone: bool,
    /// What events call this host
    #[arg(long)]
    name: Option<String>,
    /// Tell this subject when a durable run ends, at least once. It may have an --endpoint
    #[arg(long, value_name = "SUBJECT")]
    on_finish: Option<String>,
    /// Where events go
    #[arg(long, value_name = "SUBJECT", default_value = "inflow.event.log")]
    event_subject: String,
    /// Add a record of each run to this file, for `explain` and `replay`. It holds the runs' data
    #[arg(long, value_name = "FILE", value_parser = options::file_to_record_to)]
    record: Option<PathBuf>,
    /// Record this percentage of direct rule calls there too [default: none, or with no value all]
    #[arg(long, value_name = "PERCENT", num_args = 0..=1, default_missing_value = "100", value_parser = options::percent)]
    record_calls: Option<f64>,
    /// Put `null` at this JSONPath, in the scope and data of each direct call that is recorded or kept in history. May be repeated
    #[arg(long, value_name = "PATH", value_parser = pointsman::author::Selection::path)]
    blank: Vec<JsonPath>,
    /// Runs at once, of the durable ones and of the others each. One flow gets seven eighths
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    max_runs: u32,
    /// How many rules and flows stay loaded
    #[arg(long, value_name = "N", default_value_t = 2_000)]
    max_loaded: usize,
    /// All the memory that this host may take [default: two thirds of its machine's, or its container's]
    #[arg(long, value_name = "SIZE", value_parser = options::size)]
    memory_budget: Option<usize>,
    /// What JetStream has room for, of which a tenant gets an eighth by default [default: as JetStream shows]
    #[arg(long, value_name = "SIZE", value_parser = options::size)]
    store_size: Option<usize>,
    /// How long a silent host keeps its durable runs
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = pointsman::front_end::parse_duration)]
    takeover_after: Duration,
    /// How long a finished run's result is kept
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = pointsman::front_end::parse_duration)]
    keep_results: Duration,
    /// How long history keeps a call or a run
    #[arg(long, value_name = "DURATION", default_value = "30d", value_parser = pointsman::front_end::parse_duration)]
    keep_history: Duration,
    /// Let the last three replace longer times, which all hosts share. What is older is then deleted
    #[arg(long)]
    shorten_shared_settings: bool,
    /// JetStream's domain, if it is not that of the host's own server
    #[arg(long, value_name = "NAME")]
    js_domain: Option<String>,
    /// How many replicas the streams get that it creates [default: 3 on a cluster, else 1]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    /// How long work may go on after SIGTERM
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = pointsman::front_end::parse_duration)]
    drain_timeout: Duration,
    /// The least level to log
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    #[command(flatten)]
    endpoints: EndpointArgs,
    #[command(flatten)]
    provider: ProviderArgs,
    #[command(flatten)]
    compile: commands::precompile::Caps,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    limits: RunLimitArgs,
    #[command(flatten)]
    nats: NatsArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    pointsman::server::fit_allocator_to_limits();
    // Libraries' own debug lines can hold a payload, and so a secret.
    let ours = tracing_subscriber::filter::Targets::new().with_target("pointsman", args.log_level);
    let logs =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(std::io::stderr);
    tracing::subscriber::set_global_default(tracing_subscriber::layer::SubscriberExt::with(
        tracing_subscriber::registry(),
        tracing_subscriber::Layer::with_filter(logs, ours),
    ))?;

    let mut options = args.sandbox.options()?;
    options.on_compile = |note| tracing::info!("{note}");
    let mut config = config(args)?;
    let budget = config.budget();
    config.memory_budget = Some(budget);
    let _own_cache = args.compile.apply(&mut options, budget)?;
    let sandbox = pointsman::Sandbox::with_options(options)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let host = match args.standalone {
            true => Host::start_standalone(sandbox, config).await?,
            false => Host::start(&args.nats.server.server()?, args.nats.connect().await?, sandbox, config).await?,
        };
        let asked_to_end = signals::first()?;
        let protocol = if args.https_cert.is_some() { "HTTPS" } else { "HTTP" };
        print(
            host.http_address().map_or("ready".to_owned(), |address| format!("ready, with {protocol} on {address}")),
        )?;
        asked_to_end.await;
        tracing::info!("draining");
        host.drain(args.drain_timeout).await;
        Ok(Exit::Passed)
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

fn config(args: &Args) -> Result<Config> {
    let second = Duration::from_secs(1);
    ensure!(
        args.takeover_after >= second && args.keep_results >= second && args.keep_history >= second,
        "--takeover-after, --keep-results and --keep-history must be a second or more"
    );
    ensure!(args.record_calls.is_none() || args.record.is_some(), "--record-calls needs --record");
    ensure!(
        args.blank.is_empty() || args.record.is_none() || args.record_calls.is_some(),
        "with --record, --blank needs --record-calls; runs are recorded whole"
    );
    ensure!(args.https_cert.is_some() == args.https_key.is_some(), "--https-cert and --https-key go together");
    let mut config = Config::default();
    config.https = args.https_cert.clone().zip(args.https_key.clone());
    config.cors_origins.clone_from(&args.cors_origin);
    config.frame_origins.clone_from(&args.frame_origin);
    config.endpoints = args.endpoints.endpoints()?;
    config.standalone_subjects = args.nats.allowed().subjects;
    config.on_finish.clone_from(&args.on_finish);
    config.exports_spans = true;
    config.rule_folders = args.rules.clone();
    config.flow_folders = args.flows.clone();
    config.compiler = Some(args.palette.compiler()?);
    let mut secrets = args.jwt_secret.iter().chain(&args.old_jwt_secret).filter(|secret| !secret.is_empty()).cloned();
    (config.jwt_secret, config.other_jwt_secrets) = (secrets.next(), secrets.collect());
    config.provider = args.provider.provider()?;
    config.http = args.http.or(config.admits_tokens().then(|| (Ipv4Addr::LOCALHOST, BACKEND_PORT).into()));
    config.name = args.name.clone().unwrap_or(config.name);
    config.event_subject = args.event_subject.clone();
    config.limits = args.limits.settings(&args.sandbox.limits());
    config.concurrent_runs = args.max_runs as usize;
    config.loaded_rules = args.max_loaded;
    config.memory_budget = args.memory_budget;
    config.store_size = args.store_size.map(|bytes| bytes as u64);
    config.replicas = args.replicas;
    config.takeover_after = args.takeover_after;
    config.keep_results = args.keep_results;
    config.keep_history = args.keep_history;
    config.shorten_shared_settings = args.shorten_shared_settings;
    config.jetstream_domain.clone_from(&args.js_domain);
    config.record.clone_from(&args.record);
    config.recorded_calls = args.record_calls.unwrap_or_default();
    config.blanked.clone_from(&args.blank);
    config.tenants.clone_from(&args.tenants);
    config.largest_body = args.max_body;
    Ok(config)
}
