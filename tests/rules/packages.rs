use serde_json::json;

use crate::support::Scratch;

#[test]
fn build_sign_inspect_and_trust() {
    let scratch = Scratch::new();
    scratch
        .write("gate.rego", "package gate\ntags := [data.lib.tag]")
        .write("lib.rego", "package lib\ntag := input.tag")
        .write("a", r#"{"tag": "a"}"#);
    let public = scratch.run("keygen -o team.key").expect(0, &["ed25519:"]).out;
    scratch.run("keygen -o team.key").expect(2, &["never overwritten"]);
    scratch.run("keygen -o other.key").expect(0, &[]);
    let build = "build gate.rego lib.rego --tags a,b --version 1.2.0 --field limit:number=5 --fuel 900000";
    for output in ["gate.wasm --sign team.key", "again.wasm --sign team.key", "unsigned.wasm"] {
        scratch.run(&format!("{build} -o {output}")).expect(0, &[]);
    }

    let facts = scratch.run("inspect gate.wasm --json").json();
    let expected = json!({
        "name": "gate", "version": "1.2.0", "language": "rego", "tags": ["a", "b"], "imports": [], "signer": public.trim(),
        "fields": [{"name": "limit", "type": "number", "required": false, "default": 5}], "limits": {"fuel": 900000},
        "digest": scratch.run("inspect again.wasm --json").json()["digest"],
    });
    expected.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&facts[name], value, "{name}"));
    scratch.run("inspect gate.wasm --source --trust team.key.pub").expect(0, &["tags      a, b", "tag := input.tag"]);

    scratch.run(&format!("eval gate.wasm --scope a --trust {public}")).expect(0, &["[\"a\"]"]);
    scratch.run("eval gate.wasm --trust other.key.pub").expect(1, &["not trusted"]);
    scratch.run("eval unsigned.wasm --trust team.key.pub").expect(1, &["unsigned"]);
    scratch.run("eval gate.wasm --trust team.key").expect(2, &["not an Ed25519 public key"]);
    scratch.write("c", r#"{"tag": "c"}"#).run("eval gate.wasm --scope c").expect(1, &["error[result]", "returned `c`"]);

    let mut altered = std::fs::read(scratch.path("gate.wasm")).unwrap();
    altered[1_000_000] ^= 1;
    std::fs::write(scratch.path("altered.wasm"), altered).unwrap();
    assert!(!scratch.run("eval altered.wasm --trust team.key.pub").expect(1, &["altered"]).err.contains("compiling"));
    assert_eq!(scratch.run("inspect altered.wasm --json").expect(1, &[]).json()["signature"], "invalid");
}

#[test]
fn a_stored_package_with_an_older_engine_still_verifies_and_runs() {
    let scratch = Scratch::with_copy_of("tests/stored");
    std::fs::write(
        scratch.path("old.wasm"),
        zstd::decode_all(&include_bytes!("../stored/package-1.wasm.zst")[..]).unwrap(),
    )
    .unwrap();
    scratch.write("scope", r#"{"total": 900}"#).write("data", r#"{"limit": 500}"#);
    scratch.run("inspect old.wasm").expect(0, &["engine    its own", "review, ship"]);
    scratch.run("eval old.wasm --scope scope --data data --trust package-1.pub").expect(0, &["[\"review\"]"]);
    scratch.write("null", "null").run("eval old.wasm --scope null").expect(1, &["gate.js:1:1"]);
}
