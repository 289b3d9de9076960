//! Decision tables, through the real engine.

mod formulas;
mod generated;
mod proofs;
mod reading;
mod rules;
mod words;

use pointsman_rules::{Call, Error, Rule, Sandbox, Source};
use serde_json::Value;

fn source(text: &str) -> Result<Source, Error> {
    Sandbox::new().unwrap().read_table("rates.csv", text.as_bytes())
}

fn load(source: &Source) -> Rule {
    Sandbox::new().unwrap().load(source).unwrap()
}

fn value(rule: &Rule, scope: &str) -> Result<Value, Error> {
    rule.value(&Call::new(scope)).outcome.map(|json| json.unwrap().parse().unwrap())
}

/// As a cell of a CSV file.
fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}
