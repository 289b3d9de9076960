//! Each workload in JavaScript, against the peers and against QuickJS run natively.
//!
//! The native side is compiled once, keeps its state and has no limits, but parses the whole scope.

use anyhow::Result;
use pointsman::{Sandbox, Source};

use crate::peers::Script;
use crate::timing::{ROUNDS, Target, compare, compare_rounds, round};
use crate::workloads::{self, DATA, Workload, check};

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let mut node = Script::node()?;
    for (index, workload) in workloads::all().iter().enumerate() {
        let target = |target| if index == 0 { target } else { Target::None };
        let Workload { name, scope, javascript, .. } = workload;
        let is_lines = name.ends_with("order lines");
        let rule = sandbox.load(&Source::javascript(javascript))?;

        rquickjs::Context::full(&rquickjs::Runtime::new()?)?.with(|context| {
            let function: rquickjs::Function = context.eval(format!("(input, data) => {{{javascript}}}"))?;
            let mut native = || {
                let arguments = (context.json_parse(scope.as_str())?, context.json_parse(DATA)?);
                check(&function.call::<_, Vec<String>>(arguments)?)
            };
            let row = format!("{name}: native QuickJS; our JavaScript");
            let bound = if *name == "60-line policy" { Target::AtMost(1.5) } else { target(Target::AtMost(9.0)) };
            compare(&row, bound, &mut native, &mut || workload.call(&rule))
        })?;
        for (peer, target) in [
            (
                "quickjs-emscripten, fresh context",
                if is_lines { Target::AtLeast(1.5) } else { target(Target::AtLeast(12.0)) },
            ),
            ("ZEN, function nodes", Target::None),
        ] {
            let mut ours = || round(&mut || workload.call(&rule));
            let mut theirs = || node.round(peer, javascript, scope, 1);
            compare_rounds(&format!("{name}: our JavaScript; {peer}"), target, ROUNDS, &mut ours, &mut theirs)?;
        }
    }
    Ok(())
}
