//! The studio in Chromium, with a table of 10,000 rows and 12 columns: beside a bare grid library, a small table and `check`.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pointsman::author::{Check, Operation, Workbench};
use pointsman::server::{Config, Host, issue_token, new_secret};
use pointsman::{Files, Sandbox};
use pointsman_tables::{Edit, edited};
use serde_json::json;

use crate::peers::installed;
use crate::timing::{Target, report};

const HEADINGS: &str =
    "zone|service|tier|weight|total|length|then tags|then fee|then surcharge|then days|then carrier|# note";
const MOST_FIRST_BYTES: f64 = 400_000.0;

/// Every combination of three codes and three bands, as in a carrier's rates.
fn rates(rows: usize) -> Vec<Vec<String>> {
    let band = |own: usize, width: usize| format!("[{}..{})", own * width, (own + 1) * width);
    let row = |n: usize| {
        let codes = format!("Z{}|S{}|T{}", n / 200, n / 100 % 2, n / 50 % 2);
        let bands = [band(n / 10 % 5, 5), band(n / 2 % 5, 100), band(n % 2, 60)].join("|");
        format!("{codes}|{bands}|ship|{}.5|{}|{}|Carrier {}|rate {n}", 4 + n % 90, n % 7, 1 + n % 5, ["A", "B"][n % 2])
    };
    let lines = [HEADINGS.to_owned()].into_iter().chain((0..rows).map(row));
    lines.map(|line| line.split('|').map(str::to_owned).collect()).collect()
}

fn write(folder: &Path, name: &str, rows: usize) -> Result<()> {
    let sheet = if name.ends_with(".xlsx") { "Rules" } else { "" };
    let edits: Vec<Edit> =
        serde_json::from_value(json!([{"write": {"sheet": sheet, "row": 1, "column": 0, "cells": rates(rows)}}]))?;
    let file = edited(name, &[], pointsman::front_end::files::DOCUMENT, &edits)?;
    Ok(std::fs::write(folder.join(name), file.changed_bytes().context("nothing was written")?)?)
}

fn time_of_check(sandbox: &Sandbox, path: &Path) -> Result<f64> {
    let bench = Workbench::new(sandbox, &Files::on_disk())?;
    let check = Check { paths: vec![path.to_owned()], ..Check::default() };
    (0..5).try_fold(f64::INFINITY, |best, _| {
        let started = Instant::now();
        ensure!(check.run(&bench)?.count(pointsman::Severity::Error) == 0, "the table has a mistake");
        Ok(best.min(started.elapsed().as_secs_f64()))
    })
}

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for extension in ["csv", "xlsx"] {
        for (name, rows) in [("large", 10_000), ("small", 10)] {
            write(folder.path(), &format!("{name}.{extension}"), rows)?;
        }
    }
    std::fs::write(folder.path().join("cells.json"), json!(rates(10_000)).to_string())?;
    let (mut config, secret) = (Config::default(), new_secret()?);
    let token = issue_token(&secret, None, None)?;
    (config.http, config.jwt_secret) = (Some(([127, 0, 0, 1], 0).into()), Some(secret));
    config.studio_folder = Some(folder.path().to_owned());
    let runtime = tokio::runtime::Runtime::new()?;
    let host = runtime.block_on(Host::start_standalone(sandbox.clone(), config))?;
    let address = format!("http://{}/studio/#token={token}", host.http_address().context("no address")?);

    let mut node = Command::new("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../studio/tools/bench.mjs"));
    let output =
        node.arg(address).arg(folder.path().join("cells.json")).arg(installed("")).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the browser's part failed");
    let measured: HashMap<String, f64> = serde_json::from_slice(&output.stdout)?;
    let of = |name: &str| measured.get(name).copied().with_context(|| format!("`{name}` was not measured"));

    let twice = Target::AtMost(2.0);
    for kind in ["csv", "xlsx"] {
        let own = |name: &str| of(&format!("{name} {kind}"));
        report(
            &format!("Opening 10,000 × 12 cells: RevoGrid, bare; the studio, {kind}"),
            twice,
            [of("open bare")?, own("open")?],
        );
        report(
            &format!("Pasting as many: RevoGrid, bare; the studio, {kind}"),
            twice,
            [of("paste bare")?, own("paste")?],
        );
        report(
            &format!("A keystroke in the studio, {kind}: 10 rows; 10,000"),
            twice,
            [own("key small")?, own("key large")?],
        );
        let check = time_of_check(sandbox, &folder.path().join(format!("large.{kind}")))?;
        report(
            &format!("10,000 rows, {kind}: `check`; from an edit to its findings"),
            twice,
            [check, own("findings")?],
        );
    }
    let bytes = of("first screen")?;
    let verdict = if bytes <= MOST_FIRST_BYTES { "met" } else { "**missed**" };
    println!("| The studio's first screen, gzipped | | {:.0} kB | | at most 400 kB: {verdict} |", bytes / 1e3);
    Ok(())
}
