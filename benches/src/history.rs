//! What roles, revocations and history add to a tenant's call, and how searches and effects grow with history.

use std::cell::Cell;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use pointsman::nats::Server;
use pointsman::server::{Grant, Role};
use pointsman::{Sandbox, json};
use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::api::{Api, SECRET, authorization, succeeded};
use crate::memory;
use crate::peers::Process;
use crate::servers::{IN_FLIGHT, ROUNDS, Request, once_up, round, start_nats};
use crate::timing::{Target, keep_least, report};
use crate::workloads::{self, DATA};

const TENANTS: &str = "version = 1\n[tenants.acme]\nstorage = \"8GiB\"";
const REVOCATIONS: usize = 10_000;
const SEARCHES: usize = 500;
/// Between two such parts of a load, history is let catch up.
const CALLS_AT_A_TIME: usize = 10_000;

/// A server and a host, on which the tenant `acme` has the Rego threshold rule.
struct Site {
    api: Api,
    _nats: Process,
    url: String,
    tenants: PathBuf,
    _folder: TempDir,
    /// The header with the token that calls.
    token: String,
    body: String,
}

impl Site {
    async fn start() -> Result<Self> {
        let ([workload, ..], folder) = (workloads::all(), tempfile::tempdir()?);
        let tenants = folder.path().join("tenants.toml");
        std::fs::write(&tenants, TENANTS)?;
        let (_nats, url) = start_nats(Some(folder.path()))?;
        once_up(async || Server::new(&url).connect().await).await?;
        let api = Api::start(&url, &tenants)?;
        api.must("registry/acme.gate", &json!({"version": "1", "rego": workload.rego}).to_string()).await?;
        let body = format!(r#"{{"scope":{},"data":{DATA}}}"#, workload.scope);
        Ok(Self { api, _nats, url, tenants, _folder: folder, token: authorization(Some("acme"))?, body })
    }

    /// A call that has a number in this header.
    fn call(&self, header: &str, number: usize) -> Request {
        Request::post(
            self.api.address,
            "/v1/rules/acme.gate",
            &format!("{}{header}: {number}\r\n", self.token),
            &self.body,
        )
    }

    async fn connect(&self, count: usize) -> Result<Vec<TcpStream>> {
        self.call("", 0).connect(count).await
    }

    /// Sends one request for each number, over several connections.
    async fn send_all(&self, numbers: Range<usize>, post: impl Fn(usize) -> Request) -> Result<()> {
        let send = async |(first, mut stream): (usize, TcpStream)| {
            for number in numbers.clone().skip(first).step_by(IN_FLIGHT) {
                succeeded(post(number).send(&mut stream).await?)?;
            }
            Ok(())
        };
        try_join_all(self.connect(IN_FLIGHT).await?.into_iter().enumerate().map(send)).await.map(drop)
    }

    /// Fails unless history has exactly one entry with this reference. A host stores what it owes before it searches.
    async fn find(&self, stream: &mut TcpStream, reference: usize) -> Result<()> {
        let search = Request::get(self.api.address, &format!("/v1/history?ref={reference}"), &self.token);
        let reply = succeeded(search.send(stream).await?)?;
        ensure!(reply.matches(r#""id":"#).count() == 1, "{reference} is not kept once: {reply}");
        Ok(())
    }

    async fn fill(&self, references: Range<usize>) -> Result<()> {
        for first in references.clone().step_by(CALLS_AT_A_TIME) {
            let end = references.end.min(first + CALLS_AT_A_TIME);
            self.send_all(first..end, |number| self.call("Pointsman-Ref", number)).await?;
            self.find(&mut self.connect(1).await?[0], end - 1).await?;
        }
        Ok(())
    }

    /// Seconds for each search of one among so many references.
    async fn search(&self, count: usize) -> Result<f64> {
        let (mut streams, mut random, started) = (self.connect(1).await?, fastrand::Rng::new(), Instant::now());
        for _ in 0..SEARCHES {
            self.find(&mut streams[0], random.usize(..count)).await?;
        }
        Ok(started.elapsed().as_secs_f64() / SEARCHES as f64)
    }

    /// The seconds that an effect on all history takes, and the most memory that a new host has had by its end.
    async fn effect(&mut self, decisions: usize) -> Result<(f64, u64)> {
        self.api = Api::start(&self.url, &self.tenants)?;
        let draft = json!({"files": {"gate.rego": "package gate\ntags := [\"other\"]"}}).to_string();
        let started = Instant::now();
        let reply = self.api.must("registry/acme.gate/effect", &draft).await?;
        ensure!(reply.contains(&format!(r#""route_changed":{decisions},"#)), "{reply}");
        Ok((started.elapsed().as_secs_f64(), memory::bytes(self.api.host.0.id(), "VmHWM")?))
    }
}

async fn with_roles_and_revocations() -> Result<()> {
    let (plain, mut guarded) = (Site::start().await?, Site::start().await?);
    let revocation = |number: usize| {
        let body = json!({if number.is_multiple_of(2) { "sub" } else { "jti" }: format!("gone-{number}")});
        Request::post(guarded.api.address, "/v1/revocations", &guarded.token, &body.to_string())
    };
    guarded.send_all(0..REVOCATIONS, revocation).await?;
    let mut grant = Grant::default();
    (grant.tenant, grant.sub) = (Some("acme".to_owned()), Some("shop".to_owned()));
    (grant.roles, grant.names) = (vec![Role::Signal, Role::Call], vec!["acme.claims".to_owned(), "acme.*".to_owned()]);
    guarded.token = format!("Authorization: Bearer {}\r\n", grant.sign(SECRET)?);
    let mut best = [f64::INFINITY; 2];
    for _ in 0..2 * ROUNDS {
        let mut times = [0.0; 2];
        for (time, site) in times.iter_mut().zip([&plain, &guarded]) {
            let call = site.call("Unused", 0);
            [*time, ..] = round(&mut site.connect(IN_FLIGHT).await?, async |stream| call.send(stream).await).await?;
        }
        keep_least(&mut best, times);
    }
    let name = "16 in flight, time for a request: a plain token; roles, names and 10,000 revocations";
    report(name, Target::AtMost(1.05), best);
    Ok(())
}

async fn kept_in_history() -> Result<()> {
    let (site, next) = (Site::start().await?, Cell::new(0));
    for (name, callers, figure) in [("one caller, median", 1, 2), ("16 in flight, time for a request", IN_FLIGHT, 0)] {
        let mut best = [f64::INFINITY; 2];
        for _ in 0..ROUNDS {
            let mut streams = site.connect(callers).await?;
            let mut time_with = async |header: &str| {
                let call =
                    async |stream: &mut TcpStream| site.call(header, next.replace(next.get() + 1)).send(stream).await;
                anyhow::Ok((next.get(), round(&mut streams, call).await?[figure]))
            };
            let ((_, plain), (first, kept)) = (time_with("Unused-Header").await?, time_with("Pointsman-Ref").await?);
            // A host that dropped entries to keep up would look faster than it is.
            for reference in (first..next.get()).rev().step_by(97) {
                site.find(&mut streams[0], reference).await?;
            }
            keep_least(&mut best, [plain, kept]);
        }
        report(&format!("{name}: a call; one that is kept in history"), Target::AtMost(1.25), best);
    }
    Ok(())
}

async fn as_history_grows() -> Result<()> {
    let (small, mut large) = (Site::start().await?, Site::start().await?);
    small.fill(0..1_000).await?;
    large.fill(0..10_000).await?;
    let (first_time, first_peak) = large.effect(10_000).await?;
    large.fill(10_000..100_000).await?;
    let (time, peak) = large.effect(100_000).await?;
    report("the effect of a change: on 10,000 past decisions; on 100,000", Target::None, [first_time, time]);
    let [first_peak, peak] = [first_peak, peak].map(|bytes| bytes as f64 / f64::from(1 << 20));
    let (ratio, name) = (peak / first_peak, "the host's peak memory for that");
    let verdict = if ratio <= 1.1 { "met" } else { "**missed**" };
    println!("| {name} | {first_peak:.0} MiB | {peak:.0} MiB | {ratio:.2} | at most 1.1: {verdict} |");
    large.fill(100_000..1_000_000).await?;
    let mut best = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        keep_least(&mut best, [small.search(1_000).await?, large.search(1_000_000).await?]);
    }
    report("finding a reference: among a thousand entries; among a million", Target::AtMost(2.0), best);
    Ok(())
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        with_roles_and_revocations().await?;
        kept_in_history().await?;
        as_history_grows().await
    })
}
