//! The registry keeps what an author pushed, and gives it back byte for byte.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Nats, Scratch, Tenant, ask, eventually, every_kind, files_in, host_for, jetstream, repository};

fn decides(caller: &Tenant, name: &str) -> [Value; 2] {
    [900, 500]
        .map(|total| caller.must(&format!("POST rules/{name}"), json!({"scope": {"total": total}}))["tags"][0].take())
}

fn names_below(folder: &Path) -> BTreeSet<String> {
    let of_entry = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => names_below(&entry.path()).iter().map(|inner| format!("{name}/{inner}")).collect(),
            false => vec![name],
        }
    };
    std::fs::read_dir(folder).unwrap().flatten().flat_map(of_entry).collect()
}

#[track_caller]
fn assert_is_copy(scratch: &Scratch, copy: &str, original: &str, names: &[&str]) {
    assert_eq!(names_below(&scratch.path(copy)), names.iter().map(|name| (*name).to_owned()).collect());
    assert!(files_in(scratch, copy, names) == files_in(scratch, original, names), "{copy} differs from {original}");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_kind_of_rule_goes_in_by_every_door_and_comes_back_as_it_was() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let samples = every_kind(&scratch);
    std::fs::create_dir(scratch.path("served")).unwrap();
    // A host's folder holds single files, and follows no imports.
    let single = || samples.iter().filter(|sample| sample.files.len() == 1);
    for sample in single() {
        let served = format!("served/{}", sample.path.replace("gate", sample.name));
        std::fs::copy(scratch.path(sample.name).join(sample.path), scratch.path(&served)).unwrap();
    }
    let host = host_for(&nats, &scratch, "[tenants.acme]", "--rules served");
    let acme = host.tenant("acme");
    for sample in single() {
        assert_eq!(decides(&host.tenant(""), sample.name), ["review", "ship"], "{}", sample.name);
    }
    for sample in &samples {
        let (kind, path, files) = (sample.name, sample.path, files_in(&scratch, sample.name, sample.files));
        acme.must(&format!("POST registry/acme.{kind}-json"), json!({"files": files, "paths": path}));
        acme.run(&scratch, &format!("push {kind}/{path} --name acme.{kind}-url")).expect(0, &[]);
        scratch.run(&format!("push {kind}/{path} --name acme.{kind}-nats --nats {}", nats.url)).expect(0, &[]);
        for name in ["json", "url", "nats"].map(|door| format!("acme.{kind}-{door}")) {
            assert_eq!(decides(&acme, &name), ["review", "ship"], "{name}");
            let pulled = acme.run(&scratch, &format!("pull {name}")).expect(0, &[]).json();
            let described = acme.must(&format!("GET registry/{name}/files"), Value::Null);
            assert_eq!(pulled["paths"], described["paths"]);
            let copy = scratch.path(&name).join(pulled["paths"][0].as_str().unwrap());
            // A folder comes back as the top of the copy, and a package under the name that it is served by.
            let (copied, own) = match (kind, name.ends_with("json")) {
                ("policy", false) => (copy.join("limits/data.json"), "gate/limits/data.json"),
                ("policy", true) => (copy.join("main.rego"), "gate/main.rego"),
                _ => (copy, path),
            };
            assert_eq!(std::fs::read(copied).unwrap(), std::fs::read(scratch.path(kind).join(own)).unwrap(), "{name}");
            assert_eq!(names_below(&scratch.path(&name)).len(), sample.files.len(), "{name}");
            // What was pulled is the same version, however it is sent.
            assert_eq!(acme.must(&format!("POST registry/{name}"), described)["changed"], false, "{name}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_keeps_its_schema_its_tests_and_its_packages_and_nothing_else() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new().with_npm_packages());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    for name in ["rates.csv", "rates.test.yaml", "parcel.schema.json", "draft.csv", "parcel.json"] {
        scratch
            .write(&format!("own/{name}"), std::fs::read_to_string(repository("examples/rates").join(name)).unwrap());
    }
    let push = "push own/rates.csv --name acme.rates --version 1 --scope-schema own/parcel.schema.json";
    acme.run(&scratch, push).expect(0, &[]);
    let pulled = scratch.run(&format!("pull acme.rates@1 -o copy --nats {}", nats.url)).expect(0, &[]).json();
    assert_eq!(
        (&pulled["paths"], &pulled["options"]["scope_schema"]),
        (&json!(["rates.csv"]), &json!(["parcel.schema.json"]))
    );
    assert_is_copy(&scratch, "copy", "own", &["parcel.schema.json", "rates.csv", "rates.test.yaml"]);
    scratch.run("test copy").expect(0, &["3 passed"]);
    acme.cannot("POST rules/acme.rates", json!({"scope": {"order": {"total": "many"}}}), (422, "input"));

    // A pull overwrites nothing, and a version's files never change.
    scratch.write("copy/rates.csv", "mine");
    acme.run(&scratch, "pull acme.rates -o copy").expect(2, &["nothing was written"]);
    assert_eq!(scratch.read("copy/rates.csv"), "mine");
    scratch.write("own/rates.test.yaml", scratch.read("own/rates.test.yaml") + "# Reviewed.\n");
    acme.run(&scratch, push).expect(2, &["acme.rates@1"]);
    acme.run(&scratch, "diff acme.rates@1 own/draft.csv").expect(1, &["was", "now"]);

    let source =
        "import Big from 'big.js';\nexport default (order: any) => Big(order.total).gt(500) ? 'review' : 'ship';";
    scratch.write("package.json", "{}").write("money.ts", source).write(".env", "SECRET=1");
    acme.run(&scratch, "push money.ts --name acme.money").expect(0, &[]);
    assert_eq!(decides(&acme, "acme.money"), ["review", "ship"]);
    // No `node_modules` lies above this folder, so the copy can only use its own.
    let elsewhere = Scratch::new();
    let pulled = acme.run(&elsewhere, "pull acme.money -o copy").expect(0, &[]).json();
    let eval = format!("eval copy/{} --scope order.json", pulled["paths"][0].as_str().unwrap());
    elsewhere.write("order.json", r#"{"total": 900}"#).run(&eval).expect(0, &["review"]);
    assert!(!names_below(&elsewhere.path("copy")).iter().any(|name| name.contains("zod") || name.contains(".env")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pushed_canvas_is_compiled_with_the_hosts_palette_and_kept() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let entry = "version: 1\nports: [big, small]\nlang: js\nsource: \"input.total > 500 ? 'big' : 'small'\"";
    let mut canvas = crate::support::fan("size", json!({"key": "size"}), &["big", "small"]);
    canvas["viewport"] = json!({"zoom": 2});
    scratch.write("palette/size.yaml", entry).write("own/canvas.json", format!("{canvas:#}\n"));
    let host = host_for(&nats, &scratch, "[tenants.acme]", "--palette palette");
    let acme = host.tenant("acme");
    acme.must("POST registry/acme.json", json!({"files": files_in(&scratch, "own", &["canvas.json"])}));
    acme.must("POST registry/acme.inline", json!({"flow": canvas}));
    acme.run(&scratch, "push own/canvas.json --name acme.url").expect(0, &[]);
    scratch.run(&format!("push own/canvas.json --name acme.nats --nats {}", nats.url)).expect(0, &[]);
    for name in ["acme.json", "acme.inline", "acme.url", "acme.nats"] {
        assert_eq!(acme.must(&format!("POST flows/{name}"), json!({"total": 900}))["context"]["size"], json!(["big"]));
        let kept = acme.must(&format!("GET registry/{name}/files"), Value::Null);
        let text = kept["files"][kept["paths"][0].as_str().unwrap_or("canvas.json")].as_str().unwrap();
        assert_eq!(text.parse::<Value>().unwrap(), canvas);
        assert!(name == "acme.inline" || text == scratch.read("own/canvas.json"), "{name}");
    }
    canvas["nodes"][0]["type"] = json!("sise");
    let (status, refusal) = acme.ask("POST registry/acme.json", json!({"flow": canvas}));
    assert!(status >= 400 && refusal["error"]["message"].to_string().contains("did you mean `size`?"), "{refusal}");
    assert_eq!(refusal["error"]["findings"][0]["place"]["node"], "n", "{refusal}");
}

#[tokio::test(flavor = "multi_thread")]
async fn signed_content_must_be_what_its_files_build() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    every_kind(&scratch);
    scratch.run("keygen -o team.key").expect(0, &[]);
    let host = host_for(&nats, &scratch, "[tenants.acme]", "--trust team.key.pub");
    let acme = host.tenant("acme");
    acme.run(&scratch, "push workbook/gate.xlsx --name acme.gate --version 1 --sign team.key").expect(0, &[]);
    assert_eq!(decides(&acme, "acme.gate"), ["review", "ship"]);
    acme.run(&scratch, "pull acme.gate -o copy").expect(0, &[]);
    assert_is_copy(&scratch, "copy", "workbook", &["gate.xlsx"]);

    // Otherwise a reviewer could be shown one table while another runs.
    scratch
        .write("lax.csv", "total,then tags\n-,ship")
        .run("build lax.csv --name acme.gate --version 2 --sign team.key -o lax.wasm")
        .expect(0, &[]);
    let package = &files_in(&scratch, "", &["lax.wasm"])["lax.wasm"]["base64"];
    let mismatched = json!({"package": package, "files": files_in(&scratch, "workbook", &["gate.xlsx"])});
    let (status, refusal) = acme.ask("POST registry/acme.gate", mismatched);
    assert!(status >= 400 && refusal["error"]["message"].to_string().contains("`files`"), "{refusal}");
    assert_eq!(decides(&acme, "acme.gate"), ["review", "ship"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_files_count_to_the_tenant_and_are_freed_with_their_version() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nstorage = '1MiB'", "--takeover-after 1s");
    let (acme, client) = (host.tenant("acme"), nats.client().await);
    let stored = async || {
        jetstream(&client, "STREAM.INFO.OBJ_pointsman-objects", Value::Null).await["state"]["bytes"].as_u64().unwrap()
    };
    let with_notes = |bytes| {
        let mut random = fastrand::Rng::with_seed(1);
        let notes = String::from_iter(std::iter::repeat_with(|| random.alphanumeric()).take(bytes));
        json!({"files": {"gate.js": "'ship'", "notes.txt": notes}, "paths": "gate.js"})
    };
    acme.cannot("POST registry/acme.gate", with_notes(2 << 20), (429, "quota"));
    acme.must("POST registry/acme.gate", with_notes(400_000));
    assert!(stored().await > 250_000);
    assert_eq!(ask(&client, "rule.acme.gate", json!({"data": {}})).await["_next_filter"], json!(["ship"]));
    acme.must("DELETE registry/acme.gate", Value::Null);
    eventually("its files are freed", async || stored().await < 10_000).await;
}
