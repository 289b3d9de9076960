use std::path::Path;

use pointsman::canvas::{Compiler, Palette};
use pointsman::record::{Comparison, Lines, Recorder, Replacement, Replayer, Unreplayable};
use pointsman::{ErrorKind, Flow, Manifest, Reply, Sandbox, Source, Value, fresh_settings, json};

use crate::{Folder, risk_check};

fn record(flow: &Flow, recorder: &Recorder, context: Value) {
    let mut ready = flow.start(context, fresh_settings()).unwrap();
    flow.record(&mut ready, recorder).unwrap();
    recorder.append(&flow.finish(ready, drop).1.unwrap()).unwrap();
}

fn replay(file: &Path, replacements: &[&Path]) -> Result<Vec<Comparison>, Unreplayable> {
    let compiler = Compiler::new(Palette::built_in().unwrap());
    let (sandbox, files) = (Sandbox::new().unwrap(), pointsman::Files::on_disk());
    let replacements = replacements.iter().map(|path| Replacement::read(&files, path, &sandbox, &compiler).unwrap());
    let replayer = Replayer::new(&sandbox, replacements.collect());
    let records = Lines::open(file).unwrap().map(|line| line.unwrap().parse().unwrap());
    records.map(|record| Ok(replayer.flow_of(file, &record)?.replay(&record, None).unwrap().1)).collect()
}

fn packaged_flow(folder: &Folder, source: &str) -> Flow {
    let package = Sandbox::new().unwrap().package(&Source::javascript(source), &Manifest::new("gate", "1")).unwrap();
    folder.write("gate.wasm", package);
    let gate = json!({"uuid": "gate", "type": "ruleNodeType", "contract": {"lang": "wasm", "logic_rule": "gate.wasm"},
        "next": [{"nodeId": "end", "tags": ["large"]}]});
    let flow = json!({"nodes": [gate, {"uuid": "end", "type": "voidNodeType"}]});
    Flow::load(folder.write("flow.json", flow.to_string())).unwrap()
}

#[test]
fn a_run_with_functions_replays_without_them() {
    let folder = Folder::new();
    let file = folder.path("runs.jsonl");
    let recorder = Recorder::open(&file, &Sandbox::new().unwrap()).unwrap();
    let flow = folder.flow(risk_check());
    record(&flow.clone().service("svc.risk.eu", |_| Reply::route(["high"])).unwrap(), &recorder, json!({"name": "A"}));
    record(&flow.service("svc.risk.eu", |_| panic!("down")).unwrap(), &recorder, json!({"name": "B"}));
    assert_eq!(Vec::from_iter(replay(&file, &[]).unwrap().iter().map(Comparison::is_same)), [true, true]);
}

#[test]
fn a_replacement_shows_the_runs_that_would_go_elsewhere() {
    let folder = Folder::new();
    let file = folder.path("runs.jsonl");
    let recorder = Recorder::open(&file, &Sandbox::new().unwrap()).unwrap();
    let flow = packaged_flow(&folder, "input.total > 500 ? 'large' : 'small'");
    [100, 900].into_iter().for_each(|total| record(&flow, &recorder, json!({"total": total})));

    let higher = folder.write("gate.js", "input.total > 1000 ? 'large' : 'small'");
    let causes = replay(&file, &[&higher]).unwrap().into_iter().flat_map(|comparison| comparison.rerouted);
    assert_eq!(
        Vec::from_iter(causes.map(|cause| cause.to_string())),
        ["`gate`: was [large] to end; now [small] to no node"]
    );

    let broken = replay(&file, &[&folder.write("gate.js", "1 +")]);
    assert!(matches!(broken, Err(Unreplayable::Replacement(why)) if why.kind == ErrorKind::Compile));
    std::fs::remove_dir_all(folder.path("pointsman-rules")).unwrap();
    assert!(matches!(replay(&file, &[]), Err(Unreplayable::Record(why)) if why.message.contains("keep the folder")));
}

#[test]
fn a_package_that_changed_since_it_was_loaded_is_not_recorded_in_its_place() {
    let folder = Folder::new();
    let recorder = Recorder::open(&folder.path("runs.jsonl"), &Sandbox::new().unwrap()).unwrap();
    let flow = packaged_flow(&folder, "'large'");
    packaged_flow(&folder, "'small'");
    let mut ready = flow.start(json!({}), fresh_settings()).unwrap();
    assert_eq!(flow.record(&mut ready, &recorder).unwrap_err().kind, ErrorKind::Conflict);
}
