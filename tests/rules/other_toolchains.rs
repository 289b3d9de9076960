use serde_json::json;

use crate::support::{Output, Scratch, repository, venv};

#[test]
fn a_rule_written_in_rust() {
    let scratch = Scratch::with_copy_of("guest-rules/examples");
    scratch.write("scope", r#"{"kilograms": 48}"#).write("data", r#"{"freight_from": 30}"#);
    scratch.run("build shipping.wasm -o packaged.wasm --tags freight,post").expect(0, &[]);
    scratch.run("eval packaged.wasm --scope scope --data data").expect(0, &["[\"freight\"]"]);
    scratch.run("eval shipping.wasm").expect(1, &["missing field `kilograms`", "error[trap]"]);
}

#[test]
fn a_python_component_gets_a_wasi_with_nothing_behind_it() {
    let scratch = Scratch::with_copy_of("tests/peers");
    let mut componentize = venv("componentize-py");
    componentize.arg("-d").arg(repository("wit")).args("-w rule componentize python_rule -o rule.wasm".split(' '));
    Output::of(componentize.current_dir(scratch.path(""))).expect(0, &[]);
    scratch.run("inspect rule.wasm").expect(0, &["wasi:filesystem/types", "wasi:sockets/tcp"]);

    let eval = |seed| {
        let mut command = scratch.command(&format!("eval rule.wasm --json --now 2030-01-02T03:04:05Z --seed {seed}"));
        Output::of(command.env("POINTSMAN_CACHE", scratch.path("cache"))).expect(0, &[]).json()
    };
    let report = eval(1);
    let tags = report["tags"].as_array().unwrap();
    assert_eq!(
        json!([tags[..4], report["logs"]]),
        json!([["time 1893553445", "0 variables", "no file", "no socket"], ["scope {}"]])
    );
    assert_eq!(eval(1), report);
    assert_ne!(eval(2)["tags"][4], tags[4]);
}

#[test]
fn the_manuals_snippet_calls_a_package_from_pythons_wasmtime() {
    let manual = std::fs::read_to_string(repository("docs/packages.md")).unwrap();
    let snippet = manual.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let scratch = Scratch::with_copy_of("examples/orders");
    let policy = r#"tags contains data.names.tag if { input.total > data.limit; regex.match("^l", data.names.tag) }"#;
    scratch.write("policy/gate.rego", policy).write("policy/names/data.yaml", "tag: large");
    for rule in ["large-order.js", "policy"] {
        scratch.write("snippet.py", snippet).run(&format!("build {rule} -o large-order.wasm")).expect(0, &[]);
        let output = Output::of(venv("python").arg("snippet.py").current_dir(scratch.path("")));
        assert_eq!(output.expect(0, &[]).out, "['large']\n");
    }
}
