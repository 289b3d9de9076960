mod backend;
mod durable;
mod endpoint;
mod host;
mod kinds;
mod nats;
mod released;
mod site;
mod tenant;
mod waits;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

pub(crate) use backend::{Backend, admin, token};
pub(crate) use durable::{bytes_in, change_stream, gated, jetstream, nothing_is_left, once, submit_as, wait_then};
pub(crate) use endpoint::{Asked, Endpoint, certificate, free_port, reply};
pub(crate) use host::{Host, after_jetstream_requests, ask, result_of};
pub(crate) use kinds::{every_kind, files_in};
pub(crate) use nats::{Nats, answer, listen, next};
pub(crate) use released::{
    LASTING, its_runs_end_and_its_registry_is_served, its_starter_passes_and_runs, reopened, stored_by, unpacked,
};
pub(crate) use site::{SECRET, Site, streams_with};
pub(crate) use tenant::{Tenant, host_for};
pub(crate) use waits::{clock_passes, retried, route, signal, stamp, status_of, unix_milliseconds, wait, waits_of};

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A canvas of one node, with a void node behind each of these ports.
pub(crate) fn fan(kind: &str, data: Value, ports: &[&str]) -> Value {
    let mut nodes = vec![json!({"id": "n", "type": kind, "data": data})];
    nodes.extend(ports.iter().map(|port| json!({"id": port, "type": "void"})));
    json!({"nodes": nodes, "edges": ports.iter().map(|port| json!({"source": "n", "sourceHandle": port, "target": port})).collect::<Value>()})
}

/// A program of the Python environment that `make test` sets up.
pub(crate) fn venv(program: &str) -> Command {
    let path = repository(".tools/venv/bin").join(program);
    assert!(path.exists(), "{} is missing: run the tests with `make test`", path.display());
    let mut command = Command::new(path);
    command.env("PYTHONDONTWRITEBYTECODE", "1").env("PYTHONUNBUFFERED", "1");
    command
}

/// What a stock wasmtime gets from a package for each scope and data: its tags, or `trap`.
pub(crate) fn in_stock_wasmtime(package: &Path, calls: &[(String, String)]) -> Vec<String> {
    let mut python = venv("python");
    python.arg(repository("tests/peers/stock_wasmtime.py")).arg(package);
    python.args(calls.iter().flat_map(|(scope, data)| [scope, data]));
    Output::of(&mut python).expect(0, &[]).out.lines().map(str::to_owned).collect()
}

pub(crate) fn forget_nats_settings(command: &mut Command) -> &mut Command {
    std::env::vars()
        .filter(|(name, _)| name.starts_with("NATS_") || name.starts_with("OTEL_"))
        .fold(command, |command, (name, _)| command.env_remove(name))
}

/// A process that ends with the test.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    /// Returns once the process has printed the line `ready`.
    pub(crate) fn ready(command: &mut Command) -> Self {
        let mut process = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        assert!(lines.any(|line| line.starts_with("ready")), "{command:?} ended before it was ready");
        std::thread::spawn(move || lines.count());
        process
    }

    /// A figure of `/proc/<pid>/status`, such as `VmRSS`.
    pub(crate) fn mebibytes(&self, name: &str) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() / 1024
    }

    pub(crate) fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.0.id())]).status().unwrap().success()
        );
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A folder to run the binary in.
pub(crate) struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with a copy of the files in a folder of the repository.
    pub(crate) fn with_copy_of(folder: &str) -> Self {
        let scratch = Self::new();
        for file in std::fs::read_dir(repository(folder)).unwrap().flatten().filter(|entry| entry.path().is_file()) {
            std::fs::copy(file.path(), scratch.0.path().join(file.file_name())).unwrap();
        }
        scratch
    }

    /// Links in the npm packages that `make test` installs.
    pub(crate) fn with_npm_packages(self) -> Self {
        let packages = repository(".tools/node/node_modules");
        assert!(packages.join("zod").exists(), "{} lacks zod: run the tests with `make test`", packages.display());
        std::os::unix::fs::symlink(packages, self.path("node_modules")).unwrap();
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl ToString) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
        self
    }

    pub(crate) fn write_flow(&self, nodes: impl IntoIterator<Item = pointsman::document::Node>) -> &Self {
        self.write(
            "flow.json",
            json!(
                nodes.into_iter().fold(pointsman::document::Document::new("main"), pointsman::document::Document::node)
            ),
        )
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with these space-separated arguments, deaf to the user's own NATS settings.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pointsman"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        forget_nats_settings(&mut command);
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// Runs `flow.json`, on a thread of its own so that the test's peers can answer meanwhile.
    pub(crate) async fn run_flow(&self, arguments: &str) -> (Output, Events) {
        let mut command = self.command(&format!("run flow.json --events events.jsonl {arguments}"));
        let output = tokio::task::spawn_blocking(move || Output::of(&mut command)).await.unwrap();
        assert_ne!(output.status, 2, "{output:?}");
        (output, self.events())
    }

    pub(crate) fn events(&self) -> Events {
        Events(self.read("events.jsonl").lines().map(|line| line.parse().unwrap()).collect())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let (true, Ok(log)) = (std::thread::panicking(), std::fs::read_to_string(self.path("host.log"))) {
            eprintln!(
                "the end of the hosts' log:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(2_000))..]
            );
        }
    }
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or_else(|| panic!("killed by a signal: {err}")), out, err }
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        self.out.parse().unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    /// Asserts the exit status, and that either stream holds each of the texts.
    #[track_caller]
    pub(crate) fn expect(self, status: i32, texts: &[&str]) -> Self {
        let missing: Vec<_> =
            texts.iter().filter(|text| !self.out.contains(*text) && !self.err.contains(*text)).collect();
        assert!(
            self.status == status && missing.is_empty(),
            "status {}, missing {missing:?} in:\n{}{}",
            self.status,
            self.out,
            self.err
        );
        self
    }
}

pub(crate) struct Events(pub(crate) Vec<Value>);

impl Events {
    fn nodes(&self, keep: impl Fn(&Value) -> bool) -> Vec<&str> {
        let mut nodes: Vec<_> =
            self.0.iter().filter(|event| keep(event)).map(|event| event["node"].as_str().unwrap()).collect();
        nodes.sort_unstable();
        nodes
    }

    pub(crate) fn entered(&self) -> Vec<&str> {
        self.nodes(|event| event["kind"] == "node.enter")
    }

    pub(crate) fn exited(&self) -> Vec<&str> {
        self.nodes(|event| event["kind"] == "node.exit")
    }

    pub(crate) fn failed(&self) -> Vec<&str> {
        self.nodes(|event| event["kind"] == "node.exit" && event["detail"]["status"] == "error")
    }

    /// Why a node failed; empty if it did not.
    pub(crate) fn error_of(&self, node: &str) -> &str {
        let exit = self.0.iter().find(|event| event["kind"] == "node.exit" && event["node"] == node);
        exit.and_then(|exit| exit["detail"]["error"].as_str()).unwrap_or_default()
    }

    pub(crate) fn status(&self) -> &Value {
        &self.0.last().unwrap()["detail"]["status"]
    }
}

/// Waits for something that is bound to happen. The limit is only there so that a failure ends.
pub(crate) async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let began = std::time::Instant::now();
    for _ in (0..6_000).take_while(|_| began.elapsed().as_secs() < 300) {
        if has_happened().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("never happened: {what}");
}

/// The size of a trial, which is `short` in `make test` and `full` in `make chaos`.
pub(crate) fn size(short: usize, full: usize) -> usize {
    if std::env::var_os("CHAOS").is_some() { full } else { short }
}
