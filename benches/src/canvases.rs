//! Compiling and checking against the size of the canvas.

use anyhow::{Result, ensure};
use pointsman::author::{Check, Operation, Workbench};
use pointsman::{Files, Sandbox};
use serde_json::json;

use crate::timing::{Target, compare};

/// A chain of operators that all lead to one rejection, with a fork and a join after each.
fn canvas(size: usize) -> String {
    let mut nodes = vec![json!({"id": "reject", "type": "void"})];
    let mut edges = Vec::new();
    for n in 0..size / 4 {
        let [gate, left, right, join] = ["gate", "left", "right", "join"].map(|name| format!("{name}{n}"));
        nodes.push(json!({"id": gate, "type": "op_gte", "data": {"field": "order.total", "value": n.to_string()}}));
        nodes.extend(
            [&left, &right]
                .map(|id| json!({"id": id, "type": "js", "data": {"logic_rule": "1", "key": id, "scope": "$.order"}})),
        );
        nodes.push(json!({"id": join, "type": "promissall"}));
        let mut links = vec![
            (&*gate, "true", &*left),
            (&gate, "true", &right),
            (&gate, "false", "reject"),
            (&left, "", &join),
            (&right, "", &join),
        ];
        let next = format!("gate{}", n + 1);
        links.extend((n + 1 < size / 4).then_some((&*join, "", &*next)));
        edges.extend(
            links
                .iter()
                .map(|(source, handle, target)| json!({"source": source, "sourceHandle": handle, "target": target})),
        );
    }
    json!({"nodes": nodes, "edges": edges}).to_string()
}

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let bench = Workbench::new(sandbox, &Files::on_disk())?;
    let work = |text: &str| {
        let files = Files::in_memory([("canvas.json", text)])?;
        let findings = Check::default().run(&bench.clone().with_files(&files))?.findings;
        ensure!(findings.is_empty(), "a sound canvas got {:?}", findings[0]);
        Ok(())
    };
    let small = canvas(1_000);
    let large = canvas(10_000);
    compare("Compile and check a canvas: 1,000 nodes; 10,000", Target::AtMost(12.0), &mut || work(&small), &mut || {
        work(&large)
    })
}
