//! Decision tables: beside ZEN's, as they grow, and their proofs.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use pointsman::{Call, Rule, Sandbox};
use pointsman_tables::Table;
use serde_json::{Value, json};

use crate::peers::Script;
use crate::timing::{ROUNDS, Target, compare, compare_rounds, round, timed};
use crate::workloads::{TAG, check};

const FIELDS: [&str; 6] = ["zone", "service", "tier", "weight", "total", "length"];
/// Calls take turns among this many of the last rows, so that no one row is in the caches.
const LATE_ROWS: usize = 100;
const SLOW_ROUNDS: usize = 3;

/// A row's cells, which ZEN reads as we do, and a scope that it fits.
type Row = ([String; 6], Value);

struct Sheet(Vec<Row>);

fn scope(values: [Value; 6]) -> Value {
    FIELDS.into_iter().zip(values).collect()
}

/// Every combination of three codes and three bands, as in a carrier's rates.
fn grid(rows: usize) -> Sheet {
    let row = |n: usize| {
        let [zone, service, tier, weight, total, length] =
            [n / 200, n / 100 % 2, n / 50 % 2, n / 10 % 5, n / 2 % 5, n % 2];
        let [zone, service, tier] =
            [("Z", zone), ("S", service), ("T", tier)].map(|(letter, own)| json!(format!("{letter}{own}")));
        let band = |own: usize, width: usize| format!("[{}..{})", own * width, (own + 1) * width);
        let cells = [
            zone.to_string(),
            service.to_string(),
            tier.to_string(),
            band(weight, 5),
            band(total, 100),
            band(length, 60),
        ];
        (
            cells,
            scope([
                zone,
                service,
                tier,
                json!(weight * 5 + 2),
                json!(total as f64 * 100.0 + 49.95),
                json!(length * 60 + 7),
            ]),
        )
    };
    Sheet((0..rows).map(row).collect())
}

/// Ranges at random places, of which one cell in five takes anything. No order of rows or columns helps.
fn scattered(rows: usize) -> Sheet {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |_| {
        let lows: [u32; 6] = std::array::from_fn(|_| random.u32(..100_000));
        let mut cells = lows.map(|low| format!("[{low}..{})", low + random.u32(1..10_000)));
        // Two of the six can be open, so that no row takes nearly everything.
        (0..2).for_each(|_| cells.get_mut(random.usize(..9)).into_iter().for_each(|cell| cell.clear()));
        (cells, scope(lows.map(Value::from)))
    };
    Sheet((0..rows).map(row).collect())
}

impl Sheet {
    fn tag(&self, row: usize) -> &str {
        if row + LATE_ROWS >= self.0.len() { TAG } else { "approve" }
    }

    fn text(&self) -> String {
        let line = |(row, (cells, _)): (usize, &Row)| {
            let cells = cells.each_ref().map(|cell| format!("\"{}\"", cell.replace('"', "\"\"")));
            format!("{},{},{row}\n", cells.join(","), self.tag(row))
        };
        format!("{},then tags,then fee\n{}", FIELDS.join(","), String::from_iter(self.0.iter().enumerate().map(line)))
    }

    /// The content of ZEN's node.
    fn for_zen(&self) -> String {
        let columns = |names: &[&str]| {
            Value::from_iter(names.iter().map(|name| json!({"id": name, "name": name, "field": name})))
        };
        let rule = |(row, (cells, _)): (usize, &Row)| {
            let outputs =
                [("_id", row.to_string()), ("tags", json!([self.tag(row)]).to_string()), ("fee", row.to_string())];
            Value::from_iter(FIELDS.into_iter().zip(cells.clone()).chain(outputs))
        };
        let rules = Value::from_iter(self.0.iter().enumerate().map(rule));
        json!({"hitPolicy": "first", "inputs": columns(&FIELDS), "outputs": columns(&["tags", "fee"]), "rules": rules})
            .to_string()
    }

    /// The rule, and the scopes of the late rows that no earlier one takes.
    fn load(&self, sandbox: &Sandbox) -> Result<(Rule, Vec<String>)> {
        let rule = sandbox.load(&sandbox.read_table("rates.csv", self.text().as_bytes())?)?;
        let scopes = self.0.iter().rev().take(LATE_ROWS).map(|(_, scope)| scope.to_string());
        let scopes: Vec<_> = scopes.filter(|scope| call(&rule, scope).is_ok()).collect();
        ensure!(scopes.len() > LATE_ROWS / 2, "too few late rows fire");
        Ok((rule, scopes))
    }
}

fn call(rule: &Rule, scope: &str) -> Result<()> {
    check(&rule.tags(&Call::new(scope)).outcome?)
}

fn in_turn((rule, scopes): &(Rule, Vec<String>)) -> impl FnMut() -> Result<()> {
    let mut scopes = scopes.iter().cycle();
    move || call(rule, scopes.next().context("no scope")?)
}

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    for (name, sheet, lead) in [("a grid", grid as fn(usize) -> Sheet, 60.0), ("scattered ranges", scattered, 25.0)] {
        let (small, large) = (sheet(1_000), sheet(10_000));
        let (few, many) = (small.load(sandbox)?, large.load(sandbox)?);
        let content = small.for_zen();
        let peers = [("Node", Script::node()?), ("Python", Script::python()?), ("Rust", Script::native()?)];
        for (host, mut peer) in peers {
            let target = if host == "Rust" { Target::None } else { Target::AtLeast(lead) };
            let row = format!("{name}, 1,000 rows, a late one: ours; ZEN from {host}");
            let mut theirs = || peer.round("ZEN, decision table", &content, &few.1[0], 1);
            compare_rounds(&row, target, ROUNDS, &mut || round(&mut in_turn(&few)), &mut theirs)?;
        }
        let row = format!("{name}, a late row: of 1,000; of 10,000");
        compare(&row, Target::AtMost(3.0), &mut in_turn(&few), &mut in_turn(&many))?;
        once(sandbox, name, &large)?;
    }
    expenses(sandbox)
}

/// The guide's policy, with its three sheets and its formulas.
fn expenses(sandbox: &Sandbox) -> Result<()> {
    let rule =
        sandbox.load(&sandbox.read_table("policy.xlsx", include_bytes!("../../examples/expenses/policy.xlsx"))?)?;
    let scope = include_str!("../../examples/expenses/dinner.json");
    let time = round(&mut || Ok(rule.value(&Call::new(scope)).outcome.map(drop)?))?;
    println!("| the expenses example, for its value | {:.1?} | | | |", Duration::from_secs_f64(time));
    Ok(())
}

/// What is done once for a file.
fn once(sandbox: &Sandbox, name: &str, sheet: &Sheet) -> Result<()> {
    let text = &sheet.text();
    let read = |text: &str| Table::read("rates.csv", text.as_bytes(), pointsman::front_end::files::DOCUMENT);
    let started = Instant::now();
    sandbox.load(&sandbox.read_table("rates.csv", text.as_bytes())?)?;
    println!("| {name}, 10,000 rows: reading and loading | {:.1?} | | | |", started.elapsed());

    let mut check = || {
        let verdict = read(text)?.check(None);
        ensure!(
            !verdict.findings.iter().any(|finding| finding.message.contains("too hard")),
            "{name} is too hard to check"
        );
        Ok(())
    };
    let mut narrowed = Sheet(sheet.0.clone());
    for (cells, _) in narrowed.0.iter_mut().rev().take(LATE_ROWS) {
        cells.iter_mut().rfind(|cell| !cell.is_empty()).into_iter().for_each(|cell| *cell = cell.replace('[', "("));
    }
    // The headings are the first line, and stay.
    let kept = text.split_inclusive('\n').enumerate().filter(|(line, _)| line % (sheet.0.len() / LATE_ROWS) != 1);
    for (what, new) in [
        ("answers changed", text.replace(TAG, "reject")),
        ("ranges changed", narrowed.text()),
        ("rows deleted all over", String::from_iter(kept.map(|(_, line)| line))),
    ] {
        let mut diff = || {
            let difference = read(text)?.diff(&read(&new)?, None);
            ensure!(difference.is_complete && !difference.changes.is_empty(), "{name} is too hard to compare");
            Ok(())
        };
        let row = format!("{name}, 10,000 rows, with reading: `check`; `diff` with {LATE_ROWS} {what}");
        compare_rounds(&row, Target::AtMost(3.0), SLOW_ROUNDS, &mut || timed(&mut check), &mut || timed(&mut diff))?;
    }
    Ok(())
}
