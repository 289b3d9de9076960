//! Rego as OPA's users keep it: folders, bundles, data files, the older syntax and YAML.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Host, Nats, Output, Scratch, ask};

const MAIN: &str = r#"package main
import data.lib
tags contains "blocked" if lib.is_listed(input.country)
tags contains "large" if input.total > data.limits.total
"#;
const LIBRARY: &str = "package lib\nis_listed(country) if country in data.lists.countries\n";
const OLDER: &str = "package main\ntags[tag] { input.total > 5; tag := \"large\" }\n";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policy/main.rego", MAIN).write("policy/lib/countries.rego", LIBRARY);
    scratch
        .write("policy/lists/data.yaml", "countries: [AQ, BV]\n")
        .write("policy/data.json", r#"{"limits": {"total": 500}}"#);
    scratch.write("scope.json", r#"{"country": "AQ", "total": 900}"#);
    scratch
}

fn bundle(scratch: &Scratch) {
    let mut tar = Command::new("tar");
    Output::of(tar.args(["-czf", "policy.tar.gz", "-C", "policy", "."]).current_dir(scratch.path(""))).expect(0, &[]);
}

#[track_caller]
fn answer(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("eval {arguments} --scope scope.json")).expect(0, &[]).json()
}

#[test]
fn a_folder_a_bundle_and_their_packages_answer_alike() {
    let scratch = project();
    scratch.write("policy/.git/broken.rego", "{").write("policy/notes.txt", "{");
    bundle(&scratch);
    scratch.run("build policy -o folder.wasm").expect(0, &[]);
    scratch.run("build policy.tar.gz --result data.main.tags -o bundle.wasm").expect(0, &[]);
    assert_eq!(scratch.run("inspect bundle.wasm --json").json()["name"], "policy");
    assert_eq!(answer(&scratch, "policy"), json!(["blocked", "large"]));
    std::fs::remove_dir_all(scratch.path("policy")).unwrap();
    for rule in ["policy.tar.gz", "policy.tar.gz --result main/tags", "folder.wasm", "bundle.wasm"] {
        assert_eq!(answer(&scratch, rule), json!(["blocked", "large"]), "{rule}");
    }
}

#[test]
fn files_as_windows_saves_them_answer_alike() {
    let scratch = project();
    for name in ["policy/main.rego", "policy/lists/data.yaml", "policy/data.json", "scope.json"] {
        scratch.write(name, format!("\u{feff}{}\r\n", scratch.read(name).replace('\n', "\r\n")));
    }
    std::fs::rename(scratch.path("policy/lists/data.yaml"), scratch.path("policy/lists/data.YML")).unwrap();
    assert_eq!(answer(&scratch, "policy"), json!(["blocked", "large"]));
}

#[test]
fn a_calls_data_adds_to_the_files_and_cannot_change_them() {
    let scratch = project();
    scratch.write("policy/all.rego", "package all\nlimits := data.limits");
    scratch.write("more.yaml", "limits: {weight: 2}").write("other.json", r#"{"limits": {"total": 9999}}"#);
    assert_eq!(
        answer(&scratch, "policy --result all.limits --value --data more.yaml"),
        json!({"total": 500, "weight": 2})
    );
    scratch.run("eval policy --data other.json").expect(1, &["`data.limits.total`"]);
}

#[test]
fn a_data_file_that_cannot_be_used_is_named() {
    for (name, text, words) in [
        ("policy/lists/data.yaml", "countries: [AQ\nother: 1", "line 2"),
        ("policy/lists/data.yaml", "a: 1\n---\na: 2", "document"),
        ("policy/data.json", "{\n\"limits\": }", "line 2"),
        ("policy/data.json", "[1]", "must hold an object"),
        ("policy/limits/data.json", r#"{"total": 1}"#, "`data.limits.total`"),
    ] {
        project().write(name, text).run("eval policy").expect(2, &[name, words]);
    }
    project().write("policy/main/data.json", r#"{"tags": []}"#).run("eval policy").expect(1, &["`data.main.tags`"]);
}

#[test]
fn other_names_are_data_only_in_a_plain_folder_and_a_stray_one_matters_only_where_it_is_read() {
    let scratch = project();
    std::fs::rename(scratch.path("policy/lists/data.yaml"), scratch.path("policy/lists/embargo.yaml")).unwrap();
    scratch.write("policy/samples/pods.yaml", "a: 1\n---\na: 2");
    assert_eq!(answer(&scratch, "policy"), json!(["blocked", "large"]));
    scratch
        .write("policy/lists/embargo.yaml", "countries: [")
        .run("eval policy")
        .expect(1, &["lists/embargo.yaml", "countries.rego:2"]);
    scratch.write("policy/.manifest", "{}");
    assert_eq!(answer(&scratch, "policy"), json!(["large"]));
}

#[test]
fn the_older_syntax_needs_its_flag_or_a_manifest() {
    let scratch = project();
    scratch
        .write("policy/main.rego", OLDER)
        .write("policy/lib/countries.rego", LIBRARY.replace("\nis", "\nimport rego.v1\nis"));
    scratch.run("eval policy").expect(1, &["policy/main.rego:2", "--v0-compatible"]);
    scratch.run("build policy --v0-compatible --result data.main.tags -o r.wasm").expect(0, &[]);
    for rule in ["policy --v0-compatible", "policy/main.rego --v0-compatible", "r.wasm"] {
        assert_eq!(answer(&scratch, rule), json!(["large"]), "{rule}");
    }
    scratch.write("policy/lib/countries.rego", LIBRARY);
    scratch.write("policy/.manifest", r#"{"rego_version": 0, "file_rego_versions": {"/lib/*": 1}}"#);
    bundle(&scratch);
    assert_eq!(answer(&scratch, "policy.tar.gz"), json!(["large"]));
}

#[test]
fn an_error_points_into_its_own_module_in_a_package_too() {
    let scratch = project();
    scratch.write("policy/lib/countries.rego", "package lib\n\nis_listed(_) := x if some x in [1, 2]");
    scratch.run("build policy -o r.wasm").expect(0, &[]);
    for rule in ["policy", "r.wasm"] {
        scratch.run(&format!("eval {rule} --scope scope.json")).expect(1, &["conflict", "lib/countries.rego:3:1"]);
    }
    scratch.write("policy/other.rego", "package other\ntags := []").run("eval policy").expect(1, &["`data.main.tags`"]);
}

#[test]
fn a_project_past_its_limit_or_a_damaged_bundle_is_refused() {
    let scratch = project();
    scratch.write("policy/large/data.json", json!("x".repeat(5_000)));
    bundle(&scratch);
    for rule in ["policy", "policy.tar.gz"] {
        scratch.run(&format!("eval {rule} --max-project 4KB")).expect(1, &["large/data.json", "--max-project"]);
    }
    let whole = std::fs::read(scratch.path("policy.tar.gz")).unwrap();
    std::fs::write(scratch.path("cut.tar.gz"), &whole[..whole.len() - 9]).unwrap();
    scratch.run("eval cut.tar.gz").expect(2, &["cannot read `cut.tar.gz`"]);
    scratch.write("policy/padding.bin", "0".repeat(900_000));
    bundle(&scratch);
    scratch.run("eval policy.tar.gz --max-project 100KB").expect(1, &["unpacked", "--max-project"]);
    scratch
        .write("policy/.manifest", r#"{"wasm": [{"entrypoint": "lib"}]}"#)
        .run("eval policy")
        .expect(2, &["-t wasm"]);
    scratch.write("empty/a.txt", "").run("eval empty").expect(2, &["no `.rego` file"]);
}

#[test]
fn a_scope_may_be_yaml() {
    let scratch = Scratch::new();
    scratch.write("echo.rego", "tags := input");
    scratch.write("pod.yaml", "---\nbase: &b {id: 9007199254740993, mode: 0644}\npod:\n  <<: *b\n  safe: yes\n");
    let pod = &scratch.run("eval echo.rego --value --scope pod.yaml").expect(0, &[]).json()["pod"];
    assert_eq!(pod.to_string(), r#"{"id":9007199254740993,"mode":420,"safe":true}"#);
    scratch
        .write("two.yaml", "a: 1\n---\na: 2\n")
        .run("eval echo.rego --scope two.yaml")
        .expect(2, &["two.yaml", "document"]);
    let levels: String = (1..30).map(|n| format!("l{n}: &l{n} [*l{0}, *l{0}, *l{0}]\n", n - 1)).collect();
    scratch
        .write("bomb.yaml", format!("l0: &l0 x\n{levels}"))
        .run("eval echo.rego --scope bomb.yaml")
        .expect(1, &["--max-input"]);
}

#[tokio::test]
async fn a_pushed_folder_is_served_with_its_data() {
    let scratch = project();
    let nats = Nats::with_jetstream();
    scratch.write("old/main.rego", OLDER);
    scratch.run(&format!("push policy --nats {}", nats.url)).expect(0, &["policy"]);
    scratch.run(&format!("push old --v0-compatible --nats {}", nats.url)).expect(0, &["old"]);
    let _host = Host::start(&scratch, &format!("--nats {} --allow-source", nats.url));
    let client = nats.client().await;
    let question = json!({"data": {"country": "BV", "total": 9}});
    assert_eq!(ask(&client, "rule.policy", &question).await["_next_filter"], json!(["blocked"]));
    assert_eq!(ask(&client, "rule.old", &question).await["_next_filter"], json!(["large"]));
}
