//! Each workload in the sandbox, against the peers and against our engines run natively.
//!
//! The native side is compiled once, keeps its state and has no limits, but parses the whole scope.

use anyhow::Result;
use pointsman_sandbox::Sandbox;

use crate::peers::{Node, Opa};
use crate::timing::{ROUNDS, Target, compare, compare_rounds, report, round};
use crate::workloads::{self, DATA, Workload, check};

pub fn bench(sandbox: &Sandbox) -> Result<()> {
    let mut node = Node::start()?;
    for (index, workload) in workloads::all().iter().enumerate() {
        let target = |target| if index == 0 { target } else { Target::None };
        let (Workload { name, scope, .. }, opa) = (workload, Opa::new(workload)?);
        let [javascript, rego] = workload.sources().map(|(_, source)| sandbox.load(&source));
        let (javascript, rego, wasm) = (javascript?, rego?, opa.wasm()?);

        rquickjs::Context::full(&rquickjs::Runtime::new()?)?.with(|context| {
            let function: rquickjs::Function = context.eval(format!("(input, data) => {{{}}}", workload.javascript))?;
            let mut native = || {
                check(
                    &function
                        .call::<_, Vec<String>>((context.json_parse(scope.as_str())?, context.json_parse(DATA)?))?,
                )
            };
            compare(
                &format!("{name}: native QuickJS; our JavaScript"),
                target(Target::AtMost(9.0)),
                &mut native,
                &mut || workload.call(&javascript),
            )
        })?;
        let mut engine = regorus::Engine::new();
        engine.add_policy("gate.rego".to_owned(), workload.rego.to_owned())?;
        engine.add_data_json(DATA)?;
        let mut native = || {
            engine.set_input_json(scope)?;
            let tags = engine.eval_rule("data.gate.tags".to_owned())?;
            let tags: Vec<_> = tags
                .as_array()
                .map(|array| array.iter().collect())
                .or_else(|_| tags.as_set().map(|set| set.iter().collect()))?;
            check(&tags.into_iter().map(regorus::Value::as_string).collect::<Result<Vec<_>>>()?)
        };
        compare(&format!("{name}: native regorus; our Rego"), target(Target::AtMost(9.0)), &mut native, &mut || {
            workload.call(&rego)
        })?;

        for (language, rule, peer, source, target) in [
            (
                "JavaScript",
                &javascript,
                "quickjs-emscripten, fresh context",
                workload.javascript,
                target(Target::AtLeast(12.0)),
            ),
            ("JavaScript", &javascript, "ZEN, function nodes", workload.javascript, Target::None),
            ("Rego", &rego, "opa-wasm, reused", &wasm, Target::None),
            ("Rego", &rego, "opa-wasm, fresh", &wasm, Target::None),
        ] {
            let mut ours = || round(&mut || workload.call(rule));
            compare_rounds(&format!("{name}: our {language}; {peer}"), target, ROUNDS, &mut ours, &mut || {
                node.round(peer, source, scope, 1)
            })?;
        }
        // OPA sets the length of its own rounds, at about a second.
        let (mut ours, mut theirs) = (f64::INFINITY, [f64::INFINITY; 2]);
        for _ in 0..3 {
            ours =
                (0..ROUNDS).try_fold(ours, |best, _| round(&mut || workload.call(&rego)).map(|time| best.min(time)))?;
            let means = opa.bench()?;
            theirs = [0, 1].map(|which| theirs[which].min(means[which]));
        }
        for (mean, theirs) in ["ns/op", "evaluation timer"].into_iter().zip(theirs) {
            report(&format!("{name}: our Rego; `opa bench`, {mean}"), target(Target::AtLeast(1.3)), [ours, theirs]);
        }
    }
    Ok(())
}
