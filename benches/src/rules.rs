//! The threshold rule in the sandbox, against the same engine run natively: JSON text in, tags out.
//!
//! The native side gets every advantage: it is compiled once, keeps its state, and has no limits.

use anyhow::{Result, ensure};
use pointsman_sandbox::{Call, Sandbox, Source};
use serde_json::json;

use crate::{Work, compare};

const JAVASCRIPT: &str = "input.amount > data.threshold ? ['escalate'] : ['approve']";
const REGO: &str =
    "package gate\ndefault tags := [\"approve\"]\ntags := [\"escalate\"] if input.amount > data.threshold";
const DATA: &str = r#"{"threshold":10000}"#;

fn order(lines: usize) -> String {
    let line = |n| json!({"sku": format!("SKU-{n:05}"), "quantity": n % 7, "price": 19.5});
    let customer = json!({"name": "Ada Lovelace", "country": "GB", "tier": "gold", "verified": true});
    let lines: Vec<_> = (0..lines).map(line).collect();
    json!({"id": "ord-000123", "amount": 10001, "currency": "EUR", "customer": customer, "lines": lines}).to_string()
}

fn check(tags: &[impl AsRef<str>]) -> Result<()> {
    ensure!(matches!(tags, [only] if only.as_ref() == "escalate"), "a wrong answer");
    Ok(())
}

pub fn bench(sandbox: &Sandbox) -> Result<Vec<bool>> {
    let mut within = Vec::new();
    for (scope, bound) in [(order(1), Some(9.0)), (order(215), None)] {
        let mut against = |language: &str, source: Source, native: Work| -> Result<()> {
            let rule = sandbox.load(&source)?;
            let name = format!("{language}, {} B: native; isolated and metered", scope.len());
            within.push(compare(&name, bound, native, &mut || {
                check(&rule.tags(&Call::new(&scope).data(DATA)).outcome?)
            })?);
            Ok(())
        };

        rquickjs::Context::full(&rquickjs::Runtime::new()?)?.with(|context| {
            let function: rquickjs::Function = context.eval(format!("(input, data) => {JAVASCRIPT}"))?;
            against("JavaScript", Source::javascript(JAVASCRIPT), &mut || {
                check(
                    &function
                        .call::<_, Vec<String>>((context.json_parse(scope.as_str())?, context.json_parse(DATA)?))?,
                )
            })
        })?;

        let mut engine = regorus::Engine::new();
        engine.add_policy("gate.rego".to_owned(), REGO.to_owned())?;
        engine.add_data_json(DATA)?;
        against("Rego", Source::rego(REGO), &mut || {
            engine.set_input_json(&scope)?;
            let tags = engine.eval_rule("data.gate.tags".to_owned())?;
            check(&tags.as_array()?.iter().map(regorus::Value::as_string).collect::<Result<Vec<_>>>()?)
        })?;
    }
    Ok(within)
}
