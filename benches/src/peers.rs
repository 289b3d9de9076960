//! The peers, as `scripts/install-peers` leaves them.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::timing::ROUND;
use crate::workloads::{DATA, TAG, Workload};

pub(crate) const ASK_OPA: &str = "eval --format raw -d policy -d data.json -i input.json data.gate.tags";

pub(crate) fn installed(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../.tools/peers").join(name)
}

/// Our command, which `make bench` has built beside the benchmarks.
pub(crate) fn command() -> Result<Command> {
    Ok(Command::new(std::env::current_exe()?.with_file_name("../pointsman")))
}

/// A process that ends with its owner.
pub(crate) struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The peers that run in Node, those in Python, or those in Rust.
pub(crate) struct Script(Process);

impl Script {
    pub(crate) fn node() -> Result<Self> {
        Self::start(Command::new("node").arg(installed("peers.js")))
    }

    pub(crate) fn node_without_jit() -> Result<Self> {
        Self::start(Command::new("node").args(["--jitless", "--no-expose-wasm"]).arg(installed("module.js")))
    }

    pub(crate) fn python() -> Result<Self> {
        Self::start(Command::new(installed("venv/bin/python")).arg(installed("peers.py")))
    }

    pub(crate) fn native() -> Result<Self> {
        Self::start(&mut Command::new(installed("target/release/native-peers")))
    }

    fn start(command: &mut Command) -> Result<Self> {
        Ok(Self(Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)))
    }

    pub(crate) fn round(&mut self, peer: &str, source: &str, scope: &str, nodes: usize) -> Result<f64> {
        let job = json!({"peer": peer, "source": source, "scope": scope, "data": DATA, "tags": [TAG], "nodes": nodes, "roundMs": ROUND.as_millis()});
        let (input, output) = self.0.0.stdin.as_mut().zip(self.0.0.stdout.as_mut()).context("no pipes")?;
        input.write_all(format!("{job}\n").as_bytes())?;
        Ok(BufReader::new(output).lines().next().with_context(|| format!("{peer} failed"))??.parse()?)
    }
}

/// A workload as files for OPA.
pub(crate) struct Opa(TempDir);

impl Opa {
    /// `packaged` is data that lies in the policy's folder.
    pub(crate) fn new(workload: &Workload, packaged: Option<&str>) -> Result<Self> {
        let opa = Self(tempfile::tempdir()?);
        std::fs::create_dir(opa.policy())?;
        for (name, text) in [
            ("policy/gate.rego", workload.rego),
            ("policy/data.json", packaged.unwrap_or("{}")),
            ("data.json", DATA),
            ("input.json", &workload.scope),
        ] {
            std::fs::write(opa.0.path().join(name), text)?;
        }
        let answer: Value = serde_json::from_slice(&opa.output(ASK_OPA)?)?;
        ensure!(answer == json!([TAG]), "OPA gives {answer}");
        Ok(opa)
    }

    pub(crate) fn policy(&self) -> PathBuf {
        self.file("policy")
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(installed("opa"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    fn output(&self, arguments: &str) -> Result<Vec<u8>> {
        let output = self.command(arguments).output()?;
        ensure!(output.status.success(), "opa {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }

    /// Its two means, on input that is already parsed: `ns/op`, and the timer around evaluation alone.
    pub(crate) fn bench(&self) -> Result<[f64; 2]> {
        let report: Value = serde_json::from_slice(
            &self.output("bench --format json -d policy -d data.json -i input.json data.gate.tags")?,
        )?;
        let [time, goes, timer] =
            [&report["T"], &report["N"], &report["Extra"]["histogram_timer_rego_query_eval_ns_mean"]]
                .map(|figure| figure.as_f64().context("a figure is missing"));
        Ok([time? / goes? / 1e9, timer? / 1e9])
    }

    /// The path of the policy, compiled to WebAssembly.
    pub(crate) fn wasm(&self) -> Result<String> {
        self.output("build -t wasm -e gate/tags policy/gate.rego")?;
        ensure!(
            Command::new("tar")
                .args(["xzf", "bundle.tar.gz", "/policy.wasm"])
                .current_dir(self.0.path())
                .output()?
                .status
                .success()
        );
        Ok(self.0.path().join("policy.wasm").display().to_string())
    }
}
