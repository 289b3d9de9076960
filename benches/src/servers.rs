//! Servers on loopback, and a load on them.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::peers::{Opa, Process, installed};
use crate::workloads::{TAG, Workload};

pub(crate) const IN_FLIGHT: usize = 16;
pub(crate) const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

/// One HTTP request, for connections that are kept open.
pub(crate) struct Request {
    address: SocketAddr,
    text: String,
}

/// Starts a server, and gives its URL too. It has JetStream if it is given a folder. `$NATS_SERVER` may name another
/// build.
pub(crate) fn start_nats(store: Option<&Path>) -> Result<(Process, String)> {
    let address = free_address()?;
    let mut command =
        Command::new(std::env::var_os("NATS_SERVER").map_or_else(|| installed("nats-server"), Into::into));
    command.args(["-a", "127.0.0.1", "-p", &address.port().to_string()]).stderr(Stdio::null());
    store.inspect(|store| _ = command.args(["-js", "-sd"]).arg(store));
    Ok((Process(command.spawn()?), format!("nats://{address}")))
}

/// Starts OPA's server, and gives the request that asks it the workload's question.
pub(crate) fn start_opa(opa: &Opa, workload: &Workload) -> Result<(Process, Request)> {
    let address = free_address()?;
    let arguments = format!("run --server --skip-version-check --log-level error --addr {address} policy data.json");
    let post = Request::post(address, "/v1/data/gate/tags", "", &format!(r#"{{"input":{}}}"#, workload.scope));
    Ok((Process(opa.command(&arguments).spawn()?), post))
}

impl Request {
    /// Each of the `headers` ends with its line break.
    pub(crate) fn post(address: SocketAddr, path: &str, headers: &str, body: &str) -> Self {
        let head = format!("POST {path} HTTP/1.1\r\nHost: {address}\r\n{headers}Content-Length: {}", body.len());
        Self { address, text: format!("{head}\r\n\r\n{body}") }
    }

    pub(crate) fn get(address: SocketAddr, path: &str, headers: &str) -> Self {
        Self { address, text: format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n{headers}\r\n") }
    }

    pub(crate) async fn connect(&self, count: usize) -> Result<Vec<TcpStream>> {
        try_join_all((0..count).map(|_| once_up(async || TcpStream::connect(self.address).await))).await
    }

    /// The reply's body must be a JSON object.
    pub(crate) async fn send(&self, stream: &mut TcpStream) -> Result<Vec<u8>> {
        self.send_until(stream, b"}").await
    }

    /// The reply's body must end with these bytes, and have them nowhere else.
    pub(crate) async fn send_until(&self, stream: &mut TcpStream, end: &[u8]) -> Result<Vec<u8>> {
        let mut reply = Vec::with_capacity(512);
        stream.write_all(self.text.as_bytes()).await?;
        while !reply.trim_ascii_end().ends_with(end) {
            (stream.read_buf(&mut reply).await? > 0).then_some(()).context("the server hung up")?;
        }
        Ok(reply)
    }
}

pub(crate) fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

pub(crate) async fn once_up<T, E>(mut attempt: impl AsyncFnMut() -> Result<T, E>) -> Result<T> {
    for _ in 0..600 {
        if let Ok(up) = attempt().await {
            return Ok(up);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    anyhow::bail!("a server did not come up")
}

/// Seconds for each request over all callers, then the 99th percentile of latency, and its median.
pub(crate) async fn round<C>(callers: &mut [C], ask: impl AsyncFn(&mut C) -> Result<Vec<u8>>) -> Result<[f64; 3]> {
    let started = Instant::now();
    let call = async |caller: &mut C| {
        let mut latencies = Vec::new();
        while started.elapsed() < ROUND {
            let asked = Instant::now();
            ensure!(String::from_utf8(ask(caller).await?)?.contains(&format!("[\"{TAG}\"]")), "a wrong answer");
            latencies.push(asked.elapsed());
        }
        Ok(latencies)
    };
    let mut latencies = try_join_all(callers.iter_mut().map(call)).await?.concat();
    latencies.sort();
    let percentile = |rank: usize| latencies[latencies.len() * rank / 100].as_secs_f64();
    Ok([started.elapsed().as_secs_f64() / latencies.len() as f64, percentile(99), percentile(50)])
}
