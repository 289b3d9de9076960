//! A durable run that calls a service over HTTP against one that calls it over NATS, and what tracing adds.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use async_nats::Subscriber;
use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use pointsman::nats::{Client, Server};
use pointsman::{Sandbox, Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};

use crate::api::{Api, ENDPOINT, succeeded};
use crate::peers::Process;
use crate::servers::{IN_FLIGHT, ROUNDS, Request, once_up, round, start_nats};
use crate::timing::{Target, keep_least, report};
use crate::workloads::{self, DATA, TAG};

const TENANTS: &str = "version = 1\n[tenants.acme]\nstorage = \"8GiB\"\nallow-subject = [\"svc.>\"]";
const RUNS_IN_A_ROUND: usize = 640;

/// A server, a host, and one service that answers both ways.
struct Site {
    api: Api,
    client: Client,
    _nats: Process,
    _folder: TempDir,
}

fn answer() -> String {
    json!({"_cmd": "next_tags", "_next_filter": [TAG]}).to_string()
}

/// Stands for the service and for the collector, whose requests it counts.
async fn start_peer() -> Result<(SocketAddr, Arc<AtomicUsize>)> {
    let (listener, exports) = (TcpListener::bind("127.0.0.1:0").await?, Arc::<AtomicUsize>::default());
    let (address, counted) = (listener.local_addr()?, Arc::clone(&exports));
    let collect = async move |_: Bytes| _ = counted.fetch_add(1, Ordering::Relaxed);
    let routes = Router::new().route("/", post(async |_: Bytes| answer())).route("/v1/traces", post(collect));
    tokio::spawn(axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), routes).into_future());
    Ok((address, exports))
}

impl Site {
    async fn start(peer: SocketAddr, variables: &[(&str, String)]) -> Result<Self> {
        let ([workload, ..], folder) = (workloads::all(), tempfile::tempdir()?);
        let tenants = folder.path().join("tenants.toml");
        std::fs::write(&tenants, TENANTS)?;
        let (_nats, url) = start_nats(Some(folder.path()))?;
        let client = once_up(async || Server::new(&url).connect().await).await?;
        let (mut requests, replier) = (client.subscribe("svc.nats").await?, client.clone());
        tokio::spawn(async move {
            while let Some(inbox) = requests.next().await.and_then(|request| request.reply) {
                _ = replier.publish(inbox, answer().into()).await;
            }
        });
        let api = Api::start_with(&url, &tenants, &[variables, &[(ENDPOINT, format!("http://{peer}/"))]].concat())?;
        api.must("registry/acme.gate", &json!({"version": "1", "rego": workload.rego}).to_string()).await?;
        for way in ["nats", "http"] {
            let next = json!([{"nodeId": "end", "tags": [TAG]}]);
            let nodes = json!([
                {"uuid": "call", "type": "extrinsicNodeType", "extrinsic": {"subject": format!("svc.{way}")}, "next": next},
                {"uuid": "end", "type": "voidNodeType"},
            ]);
            api.must(&format!("registry/acme.{way}"), &json!({"flow": {"nodes": nodes}}).to_string()).await?;
        }
        Ok(Self { api, client, _nats, _folder: folder })
    }

    /// Seconds for each durable run of this flow, from its submit to its last event, with so many under way.
    async fn durable_runs(&self, way: &str, under_way: usize) -> Result<f64> {
        let submit = self.api.post(&format!("flows/acme.{way}/runs"), r#"{"amount": 900}"#)?;
        let (mut streams, mut events) =
            (submit.connect(under_way).await?, self.client.subscribe("inflow.event.log").await?);
        self.client.flush().await?;
        let started = Instant::now();
        for _ in 0..RUNS_IN_A_ROUND / under_way {
            try_join_all(streams.iter_mut().map(async |stream| succeeded(submit.send(stream).await?))).await?;
            for _ in 0..under_way {
                await_an_end(&mut events).await?;
            }
        }
        Ok(started.elapsed().as_secs_f64() / RUNS_IN_A_ROUND as f64)
    }

    async fn rule_calls(&self) -> Result<f64> {
        let [workload, ..] = workloads::all();
        let call: Request =
            self.api.post("rules/acme.gate", &format!(r#"{{"scope":{},"data":{DATA}}}"#, workload.scope))?;
        let ask = async |stream: &mut TcpStream| call.send(stream).await;
        Ok(round(&mut call.connect(IN_FLIGHT).await?, ask).await?[0])
    }
}

async fn await_an_end(events: &mut Subscriber) -> Result<()> {
    loop {
        let event = tokio::time::timeout(Duration::from_secs(30), events.next()).await?.context("the events ended")?;
        let event: Value = serde_json::from_slice(&event.payload)?;
        if event["kind"] == "proc.finish" {
            ensure!(event["detail"]["status"] == "completed", "{event}");
            return Ok(());
        }
    }
}

async fn compare(name: &str, most: f64, sides: impl AsyncFn() -> Result<[f64; 2]>) -> Result<()> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..2 * ROUNDS {
        keep_least(&mut best, sides().await?);
    }
    report(name, Target::AtMost(most), best);
    Ok(())
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (peer, exports) = start_peer().await?;
        let plain = Site::start(peer, &[]).await?;
        for under_way in [1, IN_FLIGHT] {
            let name =
                format!("A durable run that calls a service, {under_way} at a time: over NATS, and signed over HTTP");
            let sides = async || {
                Ok([plain.durable_runs("nats", under_way).await?, plain.durable_runs("http", under_way).await?])
            };
            compare(&name, 1.3, sides).await?;
        }
        let variables = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{peer}")),
            ("OTEL_TRACES_SAMPLER", "parentbased_traceidratio".to_owned()),
            ("OTEL_TRACES_SAMPLER_ARG", "0.1".to_owned()),
        ];
        let (plain, traced) = (Site::start(peer, &[]).await?, Site::start(peer, &variables).await?);
        let sides = async || Ok([plain.rule_calls().await?, traced.rule_calls().await?]);
        compare("A rule over HTTP, 16 in flight: not traced, and a tenth sampled", 1.1, sides).await?;
        let sides =
            async || Ok([plain.durable_runs("http", IN_FLIGHT).await?, traced.durable_runs("http", IN_FLIGHT).await?]);
        compare("A durable run, 16 at a time: not traced, and a tenth sampled", 1.1, sides).await?;
        ensure!(exports.load(Ordering::Relaxed) > 0, "no span was exported");
        Ok(())
    })
}
