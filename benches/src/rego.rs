//! Each workload in Rego, against OPA's interpreter and its WebAssembly build.

use anyhow::Result;
use pointsman::{Rule, Sandbox, Source};
use serde_json::{Map, json};

use crate::peers::{Opa, Script};
use crate::timing::{ROUNDS, Target, compare_rounds, report, round};
use crate::workloads::{self, Workload};

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let mut node = Script::node()?;
    for workload in workloads::all() {
        let rule = sandbox.load(&Source::rego(workload.rego))?;
        let opa = Opa::new(&workload, None)?;
        let wasm = opa.wasm()?;
        let lead = match workload.name {
            "60-line policy" => 1.5,
            "threshold, 200 B" => 1.1,
            _ => 0.4,
        };
        for (peer, target) in [("opa-wasm, reused", Target::AtLeast(lead)), ("opa-wasm, fresh", Target::None)] {
            let mut ours = || round(&mut || workload.call(&rule));
            let mut theirs = || node.round(peer, &wasm, &workload.scope, 1);
            compare_rounds(&format!("{}: our Rego; {peer}", workload.name), target, ROUNDS, &mut ours, &mut theirs)?;
        }
        let target = if workload.name == "60-line policy" { Target::AtLeast(4.0) } else { Target::None };
        against_opa_bench(&workload, &rule, &opa, target)?;
    }
    for (workload, data) in [(patterns(), None), (lookup(), Some(accounts()))] {
        let opa = Opa::new(&workload, data.as_deref())?;
        against_opa_bench(&workload, &sandbox.load_file(opa.policy())?, &opa, Target::AtLeast(2.0))?;
    }
    Ok(())
}

/// OPA sets the length of its own rounds, at about a second.
fn against_opa_bench(workload: &Workload, rule: &Rule, opa: &Opa, target: Target) -> Result<()> {
    let mut ours = f64::INFINITY;
    let mut theirs = [f64::INFINITY; 2];
    for _ in 0..3 {
        for _ in 0..ROUNDS {
            ours = ours.min(round(&mut || workload.call(rule))?);
        }
        let means = opa.bench()?;
        theirs = [0, 1].map(|which| theirs[which].min(means[which]));
    }
    for (mean, theirs) in ["ns/op", "evaluation timer"].into_iter().zip(theirs) {
        report(&format!("{}: our Rego; `opa bench`, {mean}", workload.name), target, [ours, theirs]);
    }
    Ok(())
}

/// A pod's settings, of which one holds a secret.
fn patterns() -> Workload {
    let settings = [
        ("LOG_LEVEL", "info"),
        ("REGION", "eu-west-2"),
        ("UPSTREAM", "https://orders.internal.example:8443/v2"),
        ("JAVA_OPTS", "-Xms256m -Xmx1g -XX:+UseG1GC -Dfile.encoding=UTF-8"),
        ("FEATURES", "basket,wishlist,returns"),
        ("DATABASE", "postgres://shop:not-a-real-one@db.internal.example/shop"),
    ];
    let settings = settings.map(|(name, value)| json!({"name": name, "value": value}));
    let scope = json!({"containers": [{"image": "registry.example/shop/orders:1.4.2", "env": settings}]}).to_string();
    Workload { name: "28 constant patterns", javascript: "", rego: include_str!("../workloads/patterns.rego"), scope }
}

fn lookup() -> Workload {
    let scope = json!({"account": "account-007919", "amount": 10_001}).to_string();
    Workload { name: "a lookup in 1 MB of data", javascript: "", rego: include_str!("../workloads/lookup.rego"), scope }
}

fn accounts() -> String {
    let account = |n| (format!("account-{n:06}"), json!({"tier": n % 5, "limit": 1000 + n % 9000, "country": "GB"}));
    json!({"accounts": (0..17_500).map(account).collect::<Map<_, _>>()}).to_string()
}
