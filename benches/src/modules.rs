//! A module with npm packages, and what a schema and a time zone cost.

use anyhow::Result;
use pointsman::{Sandbox, Schema, Source};
use serde_json::json;

use crate::peers::{Script, installed};
use crate::timing::{ROUNDS, Target, compare, compare_rounds, round};
use crate::workloads::{self, Workload};

const IN_TOKYO: &str =
    "new Date(0).toLocaleString('en-GB', { timeZone: 'Asia/Tokyo', hour: 'numeric' }) < 17 ? ['escalate'] : []";

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    with_packages(sandbox)?;
    let [threshold, ..] = workloads::all();
    let schema = json!({
        "type": "object",
        "required": ["id", "amount", "lines"],
        "properties": {"id": {"type": "string"}, "amount": {"type": "number", "minimum": 0}, "lines": {"type": "array"}},
    });
    let schema = Schema::new("schema", schema)?;
    for (language, source) in threshold.sources() {
        let [plain, checked] = [sandbox.load(&source)?, sandbox.load(&sandbox.with_schema(source, &schema)?)?];
        let row = format!("{}, {language}: with no schema; with one", threshold.name);
        compare(&row, Target::AtMost(1.2), &mut || threshold.call(&plain), &mut || threshold.call(&checked))?;
    }
    let script = sandbox.load(&Source::javascript(threshold.javascript))?;
    for (name, text) in [
        ("the same as a module", format!("export default function (input, data) {{ {} }}", threshold.javascript)),
        ("the hour in a named zone", IN_TOKYO.to_owned()),
    ] {
        let other = sandbox.load(&Source::javascript(&text))?;
        let row = format!("{}: a script; {name}", threshold.name);
        compare(&row, Target::None, &mut || threshold.call(&script), &mut || threshold.call(&other))?;
    }
    Ok(())
}

fn with_packages(sandbox: &Sandbox) -> Result<()> {
    let path = installed("checked.mjs");
    let rule = sandbox.load_file(&path)?;
    let scope = json!({"lines": vec![json!({"price": "199.95", "quantity": 7}); 10]}).to_string();
    let order = Workload { name: "10 lines with zod and big.js", javascript: "", rego: "", scope };
    let mut node = Script::node_without_jit()?;
    let mut theirs = || node.round("Node", &path.to_string_lossy(), &order.scope, 1);
    let row = format!("{}: Node without its JIT; ours", order.name);
    compare_rounds(&row, Target::AtMost(5.0), ROUNDS, &mut theirs, &mut || round(&mut || order.call(&rule)))
}
