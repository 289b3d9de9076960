//! The threshold rule from Python and from Node, against the same from Rust and against ZEN in that language.

use anyhow::Result;
use pointsman::{Sandbox, Source};

use crate::peers::Script;
use crate::timing::{ROUNDS, Target, compare_rounds, round};
use crate::workloads::{self, THRESHOLD_EXPRESSION, THRESHOLD_TABLE};

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let [workload, ..] = workloads::all();
    let rule = sandbox.load(&Source::javascript(workload.javascript))?;
    for (language, start) in [("Python", Script::python as fn() -> Result<Script>), ("Node", Script::node)] {
        let mut our_process = start()?;
        let mut their_process = start()?;
        let mut rust = || round(&mut || workload.call(&rule));
        let mut ours = || our_process.round("Pointsman, from objects", workload.javascript, &workload.scope, 1);
        let mut theirs = || their_process.round("ZEN, from objects", workload.javascript, &workload.scope, 1);
        let name = workload.name;
        compare_rounds(
            &format!("{name}: from Rust; from {language}"),
            Target::AtMost(3.0),
            ROUNDS,
            &mut rust,
            &mut ours,
        )?;
        let row = format!("{name}, from {language}: ours; ZEN, function nodes");
        compare_rounds(&row, Target::AtLeast(10.0), ROUNDS, &mut ours, &mut theirs)?;
    }
    let (mut our_process, mut their_process) = (Script::python()?, Script::python()?);
    let mut ours = || our_process.round("Pointsman, a table", THRESHOLD_TABLE, &workload.scope, 1);
    let mut theirs = || their_process.round("ZEN, expression", THRESHOLD_EXPRESSION, &workload.scope, 1);
    compare_rounds(
        "from Python: ZEN's compiled expression; a table of one row",
        Target::AtMost(2.0),
        ROUNDS,
        &mut theirs,
        &mut ours,
    )
}
