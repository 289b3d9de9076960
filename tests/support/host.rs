use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use async_nats::Client;
use futures_util::StreamExt;
use serde_json::Value;

use super::{Process, Scratch, eventually};

/// `pointsman serve`, with HTTP on a port of its own. Its log goes to `host.log`.
pub(crate) struct Host {
    pub(crate) process: Process,
    pub(crate) http: String,
}

impl Host {
    pub(crate) fn start(scratch: &Scratch, arguments: &str) -> Self {
        Self::of(scratch, &mut scratch.command(&format!("serve --http 0 {arguments}")))
    }

    pub(crate) fn of(scratch: &Scratch, command: &mut Command) -> Self {
        let log = std::fs::File::options().create(true).append(true).open(scratch.path("host.log")).unwrap();
        let mut process =
            Process(command.env("TMPDIR", scratch.path("")).stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let line = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("the host did not start: {}", scratch.read("host.log"))).unwrap();
        Self { process, http: line.strip_prefix("ready, with HTTP").unwrap().rsplit(' ').next().unwrap().to_owned() }
    }

    /// The status and body of a request such as `GET /metrics`.
    pub(crate) fn request(&self, line: &str, token: &str, body: &str) -> (u16, String) {
        self.request_with(line, token, &[], body)
    }

    /// Each header is a whole line.
    pub(crate) fn request_with(&self, line: &str, token: &str, headers: &[&str], body: &str) -> (u16, String) {
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let mut stream = std::net::TcpStream::connect(&self.http).unwrap();
        let mut reply = String::new();
        let authorization = if token.is_empty() { String::new() } else { format!("Authorization: Bearer {token}\r\n") };
        // The host may refuse a large body before it has all of it.
        _ = write!(stream, "{line} HTTP/1.0\r\n{authorization}{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        _ = stream.read_to_string(&mut reply);
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// Its program, and what that was started with.
    pub(crate) fn arguments(&self) -> Vec<String> {
        let line = std::fs::read_to_string(format!("/proc/{}/cmdline", self.process.0.id())).unwrap();
        line.split_terminator('\0').map(str::to_owned).collect()
    }

    pub(crate) fn readiness(&self) -> (u16, String) {
        self.request("GET /readyz", "", "")
    }

    pub(crate) async fn becomes_ready(&self) {
        eventually("the host is ready", async || self.readiness().0 == 200).await;
    }

    pub(crate) async fn becomes_unready(&self, alarm: &str) {
        eventually(alarm, async || matches!(self.readiness(), (503, alarms) if alarms.contains(alarm))).await;
    }

    /// It fails for a series that the host does not show, so that a misspelt name cannot pass for a zero.
    pub(crate) fn metric(&self, name: &str) -> f64 {
        self.metric_if_shown(name).unwrap_or_else(|| panic!("the host shows no `{name}`"))
    }

    /// A series with labels shows only once it has been counted.
    pub(crate) fn metric_if_shown(&self, name: &str) -> Option<f64> {
        let metrics = self.request("GET /metrics", &super::admin(), "").1;
        metrics.lines().find_map(|line| line.strip_prefix(&format!("pointsman_{name} "))?.parse().ok())
    }

    /// The time that it has had on a core, in the system's ticks.
    pub(crate) fn ticks_used(&self) -> u64 {
        let facts = std::fs::read_to_string(format!("/proc/{}/stat", self.process.0.id())).unwrap();
        facts.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }
}

/// The reply to `pointsman.<subject>`, or `null` if none came.
pub(crate) async fn ask(client: &Client, subject: &str, payload: impl ToString) -> Value {
    let request = async_nats::Request::new().payload(payload.to_string().into()).timeout(Some(Duration::from_secs(60)));
    let reply = client.send_request(format!("pointsman.{subject}"), request).await;
    reply.map_or(Value::Null, |reply| String::from_utf8_lossy(&reply.payload).parse().unwrap())
}

/// Waits until hosts have sent JetStream this many further requests whose subject and body hold all these words.
pub(crate) async fn after_jetstream_requests(client: &Client, count: usize, words: &[&str]) {
    let requests = client.subscribe("$JS.API.>").await.unwrap();
    let is_meant = |request: &async_nats::Message| {
        let text = format!("{} {}", request.subject, String::from_utf8_lossy(&request.payload));
        std::future::ready(words.iter().all(|word| text.contains(word)))
    };
    let heard = requests.filter(is_meant).take(count).count();
    assert_eq!(tokio::time::timeout(Duration::from_secs(60), heard).await, Ok(count), "{words:?}");
}

/// Waits for a submitted run to end.
pub(crate) async fn result_of(client: &Client, pid: &Value) -> Value {
    let subject = format!("status.{}", pid.as_str().unwrap());
    let mut status = Value::Null;
    eventually(&format!("the run {pid} ends"), async || {
        status = tokio::time::timeout(Duration::from_secs(2), ask(client, &subject, "")).await.unwrap_or_default();
        status.get("errors").is_some()
    })
    .await;
    status
}
