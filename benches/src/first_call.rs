//! A new process with an empty cache, from its start to its first answer, against a cold `opa eval`.

use std::process::Command;

use anyhow::{Result, ensure};
use pointsman::Sandbox;

use crate::peers::{ASK_OPA, Opa, command, installed};
use crate::timing::{Target, compare_rounds, timed};
use crate::workloads::{self, DATA, TAG, THRESHOLD_TABLE};

const ROUNDS: usize = 7;
const IN_PYTHON: &str =
    "import sys, pointsman; print(pointsman.Rule.load(sys.argv[1]).tags(*map(str.encode, sys.argv[2:])))";
const IN_NODE: &str = "const [, rule, ...given] = process.argv; \
    console.log(require('pointsman').Rule.load(rule).tags(...given.map((text) => Buffer.from(text))))";

fn answer(command: &mut Command) -> Result<f64> {
    timed(&mut || {
        let output = command.output()?;
        ensure!(String::from_utf8(output.stdout)?.contains(TAG), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    })
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    let [workload, ..] = workloads::all();
    let (opa, folder) = (Opa::new(&workload, None)?, tempfile::tempdir()?);
    let module = format!("export default function (input: any, data: any) {{ {} }}", workload.javascript);
    let (scope, data) = (opa.file("input.json"), opa.file("data.json"));
    for (language, name, text) in [
        ("JavaScript", "gate.js", workload.javascript),
        ("TypeScript", "gate.ts", &module),
        ("Rego", "gate.rego", workload.rego),
        ("a table", "gate.csv", THRESHOLD_TABLE),
    ] {
        let rule = folder.path().join(name);
        std::fs::write(&rule, text)?;
        let [mut eval, mut python, mut node] =
            [command()?, Command::new(installed("venv/bin/python")), Command::new("node")];
        eval.arg("eval").arg(&rule).arg("--scope").arg(&scope).arg("--data").arg(&data);
        python.args(["-c", IN_PYTHON]).arg(&rule).args([&workload.scope, DATA]);
        node.args(["-e", IN_NODE]).arg(&rule).args([&workload.scope, DATA]).current_dir(installed(""));
        for (way, mut process) in [("the command", eval), ("Python", python), ("Node", node)] {
            let mut ours = || {
                let cache = tempfile::tempdir()?;
                answer(process.env("POINTSMAN_CACHE", cache.path()))
            };
            let row = format!("the first call: `opa eval`; {language}, from {way}");
            compare_rounds(&row, Target::AtMost(25.0), ROUNDS, &mut || answer(&mut opa.command(ASK_OPA)), &mut ours)?;
        }
    }
    Ok(())
}
