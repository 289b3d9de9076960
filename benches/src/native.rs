//! The fastest engines that are written in Rust, run natively. They keep their state and have no limits.

use anyhow::Result;
use pointsman::{Sandbox, Source};

use crate::peers::Script;
use crate::timing::{ROUNDS, Target, compare_rounds, round};
use crate::workloads::{self, THRESHOLD_EXPRESSION, THRESHOLD_TABLE, Workload};

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let mut peers = Script::native()?;
    let mut against = |workload: &Workload, (language, ours): (&str, Source), (peer, theirs): (&str, &str), target| {
        let rule = sandbox.load(&ours)?;
        let row = format!("{}: our {language}; {peer}, native", workload.name);
        let mut theirs = || peers.round(peer, theirs, &workload.scope, 1);
        compare_rounds(&row, target, ROUNDS, &mut || round(&mut || workload.call(&rule)), &mut theirs)
    };
    let rego = |workload: &Workload| ("Rego", Source::rego(workload.rego));
    let [threshold, larger, _, policy, lines] = &workloads::all();
    for (workload, target) in [
        (threshold, Target::AtLeast(1.0)),
        (policy, Target::AtLeast(1.0)),
        (larger, Target::None),
        (lines, Target::None),
    ] {
        against(workload, rego(workload), ("regorus, VM", workload.rego), target)?;
        against(workload, rego(workload), ("regorus, interpreter", workload.rego), target)?;
    }
    against(threshold, rego(threshold), ("Cedar", include_str!("../workloads/threshold.cedar")), Target::None)?;
    against(policy, rego(policy), ("ZEN, expression", include_str!("../workloads/policy.zen")), Target::None)?;
    let table = sandbox.read_table("threshold.csv", THRESHOLD_TABLE.as_bytes())?;
    against(threshold, ("table", table), ("ZEN, expression", THRESHOLD_EXPRESSION), Target::None)
}
