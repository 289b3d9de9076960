//! A host with tenants in a process of its own, and requests to its HTTP API.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use pointsman::Sandbox;
use pointsman::nats::{Connections, Server};
use pointsman::server::{Config, Host};

use crate::peers::Process;
use crate::servers::Request;

pub(crate) const SECRET: &str = "for a benchmark, and for nothing else";
/// The variable that gives a host the URL of `svc.http`.
pub(crate) const ENDPOINT: &str = "BENCH_ENDPOINT";

/// Prints its address once it is ready.
pub(crate) fn host(sandbox: Sandbox, url: &str, tenants: &str) -> Result<()> {
    let server = Server::new(url);
    let mut config = Config::default();
    config.tenants = Some(tenants.into());
    config.jwt_secret = Some(SECRET.to_owned());
    config.http = Some("127.0.0.1:0".parse()?);
    config.exports_spans = true;
    if let Ok(url) = std::env::var(ENDPOINT) {
        config.endpoints.map("svc.http", &url)?;
        config.endpoints.secrets.push(pointsman::http::new_webhook_secret()?.parse()?);
    }
    tokio::runtime::Runtime::new()?.block_on(async {
        let host = Host::start(&server, Connections::open(server.clone()).await?, sandbox, config).await?;
        println!("{}", host.http_address().context("there is no HTTP")?);
        std::future::pending().await
    })
}

pub(crate) struct Api {
    pub(crate) host: Process,
    pub(crate) address: SocketAddr,
}

/// The header with a token that may do all that this tenant may.
pub(crate) fn authorization(tenant: Option<&str>) -> Result<String> {
    Ok(format!("Authorization: Bearer {}\r\n", pointsman_server::issue_token(SECRET, tenant, None)?))
}

impl Api {
    pub(crate) fn start(url: &str, tenants: &Path) -> Result<Self> {
        Self::start_with(url, tenants, &[])
    }

    pub(crate) fn start_with(url: &str, tenants: &Path, variables: &[(&str, String)]) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.envs(variables.iter().cloned());
        let mut host = Process(command.args(["api", url]).arg(tenants).stdout(Stdio::piped()).spawn()?);
        let said = BufReader::new(host.0.stdout.take().context("no pipe")?).lines().next();
        Ok(Self { address: said.context("the host did not start")??.parse()?, host })
    }

    /// A request with the token of the tenant whose name is in the path.
    pub(crate) fn post(&self, path: &str, body: &str) -> Result<Request> {
        Ok(Request::post(self.address, &format!("/v1/{path}"), &authorization(path.split(['/', '.']).nth(1))?, body))
    }

    pub(crate) async fn must(&self, path: &str, body: &str) -> Result<String> {
        let post = self.post(path, body)?;
        succeeded(post.send(&mut post.connect(1).await?[0]).await?)
    }
}

pub(crate) fn succeeded(reply: Vec<u8>) -> Result<String> {
    let reply = String::from_utf8(reply)?;
    ensure!(reply.starts_with("HTTP/1.1 20"), "{reply}");
    Ok(reply)
}
