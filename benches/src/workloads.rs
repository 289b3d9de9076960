use anyhow::{Result, ensure};
use pointsman::{Call, Rule, Source};
use serde_json::json;

pub(crate) const DATA: &str = r#"{"threshold":10000}"#;
/// Every workload's right answer.
pub(crate) const TAG: &str = "escalate";
/// The threshold, for ZEN and as a table of one row.
pub(crate) const THRESHOLD_EXPRESSION: &str = include_str!("../workloads/threshold.zen");
pub(crate) const THRESHOLD_TABLE: &str = include_str!("../workloads/threshold.csv");

/// One decision, in both languages.
pub(crate) struct Workload {
    pub name: &'static str,
    pub javascript: &'static str,
    pub rego: &'static str,
    pub scope: String,
}

macro_rules! workload {
    ($name:literal, $file:literal, $lines:literal) => {
        Workload {
            name: $name,
            javascript: include_str!(concat!("../workloads/", $file, ".js")),
            rego: include_str!(concat!("../workloads/", $file, ".rego")),
            scope: order($lines),
        }
    };
}

pub(crate) fn all() -> [Workload; 5] {
    [
        workload!("threshold, 200 B", "threshold", 1),
        workload!("threshold, 10 KB", "threshold", 215),
        workload!("threshold, 1 MB", "threshold", 22_000),
        workload!("60-line policy", "policy", 10),
        workload!("1,000 order lines", "lines", 1_000),
    ]
}

fn order(lines: usize) -> String {
    let line = |n| json!({"sku": format!("SKU-{n:05}"), "quantity": n % 7, "price": 19.5});
    let customer = json!({"name": "Ada Lovelace", "country": "GB", "tier": "gold", "verified": true});
    let lines: Vec<_> = (0..lines).map(line).collect();
    json!({"id": "ord-000123-000456-000789", "amount": 10001, "currency": "EUR", "customer": customer, "lines": lines})
        .to_string()
}

pub(crate) fn check(tags: &[impl AsRef<str>]) -> Result<()> {
    ensure!(matches!(tags, [only] if only.as_ref() == TAG), "a wrong answer");
    Ok(())
}

impl Workload {
    pub(crate) fn sources(&self) -> [(&'static str, Source); 2] {
        [("JavaScript", Source::javascript(self.javascript)), ("Rego", Source::rego(self.rego))]
    }

    /// The same decision as a rule that shares nothing with those of other numbers.
    pub(crate) fn variant(&self, language: &str, number: usize) -> Source {
        let distinct = |text: &str| text.replace("approve", &format!("approve-{number}"));
        if language == "Rego" {
            Source::rego(&distinct(self.rego))
        } else {
            Source::javascript(&distinct(self.javascript))
        }
    }

    pub(crate) fn call(&self, rule: &Rule) -> Result<()> {
        check(&rule.tags(&Call::new(&self.scope).data(DATA)).outcome?)
    }
}
