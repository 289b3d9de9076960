//! An author's operations over HTTP, on a host that has no NATS.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Scratch, every_kind, fan, files_in};

fn standalone(scratch: &Scratch, tenants: &str, arguments: &str) -> Host {
    scratch.write("tenants.toml", format!("version = 1\n{tenants}"));
    let secret = "a-secret-of-32-bytes-or-more-for-tests";
    Host::start(scratch, &format!("--standalone --jwt-secret {secret} --tenants tenants.toml {arguments}"))
}

#[test]
fn every_kind_of_rule_is_evaluated_and_checked_as_the_command_does_it() {
    let scratch = Scratch::new();
    let host = standalone(&scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    scratch.write("order.json", r#"{"total": 900}"#);
    for sample in every_kind(&scratch) {
        let (kind, path, files) = (sample.name, sample.path, files_in(&scratch, sample.name, sample.files));
        let request = json!({"files": files, "paths": path, "scope": {"total": 900}, "seed": 0});
        let evaluated = acme.must("POST author/evaluate", request);
        assert_eq!(evaluated["tags"], json!(["review"]), "{kind}: {evaluated}");
        let own = scratch.run(&format!("eval {kind}/{path} --scope order.json --seed 0 --json")).expect(0, &[]).json();
        assert_eq!(own["tags"], evaluated["tags"]);
        assert!(evaluated["fuel"].as_u64().unwrap().abs_diff(own["fuel"].as_u64().unwrap()) < 500, "{own} {evaluated}");
        assert_eq!(acme.must("POST author/check", json!({"files": files, "paths": path}))["findings"], json!([]));
    }
}

#[test]
fn a_finding_names_its_line_its_cell_or_its_node() {
    let scratch = Scratch::new();
    let host = standalone(&scratch, "[tenants.acme]", "");
    let flow = json!({"uuid": "f", "nodes": [Node::void("start").to("nowhere")]}).to_string();
    for (files, code, place) in [
        (json!({"a.js": "1;\n  let = = 2"}), "rule-does-not-compile", json!({"file": "a.js", "line": 2, "column": 9})),
        (
            json!({"a.csv": "n,then tags\n1-5,a"}),
            "rule-does-not-compile",
            json!({"file": "a.csv", "cell": "A2", "row": 2}),
        ),
        (json!({"a.csv": "n,then tags\n-,a\n1,b"}), "row-never-fires", json!({"file": "a.csv", "row": 3})),
        (json!({"f.json": flow}), "dangling-edge", json!({"file": "f.json", "flow": "f", "node": "start"})),
    ] {
        let finding = host.tenant("acme").must("POST author/check", json!({"files": files}))["findings"][0].take();
        assert_eq!((&finding["code"], &finding["place"]), (&json!(code), &place), "{finding}");
        assert!(finding["message"].as_str().unwrap().len() > 10);
    }
}

#[test]
fn tables_are_compared_and_tested_and_canvases_compiled_with_the_hosts_palette() {
    let scratch = Scratch::with_copy_of("examples/rates");
    scratch.write("palette/size.yaml", "version: 1\nports: [big]\nlang: js\nsource: \"'big'\"");
    let host = standalone(&scratch, "[tenants.acme]", "--palette palette");
    let acme = host.tenant("acme");
    let files = files_in(&scratch, "", &["rates.csv", "new-rates.csv", "rates.test.yaml"]);
    let difference = acme.must("POST author/diff", json!({"files": files, "old": "rates.csv", "new": "new-rates.csv"}));
    assert_eq!(difference["changes"], scratch.run("diff rates.csv new-rates.csv --json").expect(1, &[]).json());
    let tested = acme.must("POST author/test", json!({"files": files}));
    assert_eq!((&tested["ok"], &tested["passed"]), (&json!(true), &json!(3)), "{tested}");
    let edited = json!({"rates.csv": files["new-rates.csv"], "rates.test.yaml": files["rates.test.yaml"]});
    let tested = acme.must("POST author/test", json!({"files": edited}));
    assert_eq!((&tested["ok"], &tested["failed"]), (&json!(false), &json!(1)), "{tested}");

    let entries = acme.must("POST author/palette", Value::Null)["entries"].take();
    assert!(entries.as_array().unwrap().iter().any(|entry| entry["type"] == "size"));
    let compile = |kind| {
        acme.must("POST author/compile", json!({"files": {"c.json": fan(kind, json!({}), &["big"]).to_string()}}))
    };
    assert_eq!(compile("size")["flow"]["nodes"][0]["type"], "ruleNodeType");
    let refused = compile("sise");
    assert_eq!((&refused["flow"], &refused["findings"][0]["code"]), (&Value::Null, &json!("unknown-node-type")));
}

#[test]
fn records_are_explained_and_replayed() {
    let scratch = Scratch::new();
    scratch.run("init").expect(0, &[]);
    scratch.run("run flow.json --context context.json --mock mocks.json --record runs.jsonl").expect(0, &[]);
    scratch.write("gate.js", "'ship'");
    let kept = std::fs::read_dir(scratch.path("pointsman-rules")).unwrap().flatten();
    let kept = Vec::from_iter(kept.map(|file| format!("pointsman-rules/{}", file.file_name().display())));
    let names = Vec::from_iter(kept.iter().map(String::as_str).chain(["runs.jsonl", "gate.js"]));
    let files = files_in(&scratch, "", &names);
    let host = standalone(&scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    let explained = acme.must("POST author/explain", json!({"files": files, "paths": "runs.jsonl"}));
    assert_eq!(explained, scratch.run("explain runs.jsonl --json").expect(0, &[]).json());
    assert_eq!(explained["steps"][0]["tags"], json!(["review"]));
    let replayed =
        acme.must("POST author/replay", json!({"files": files, "paths": "runs.jsonl", "changes": "gate.js"}));
    assert_eq!(replayed, scratch.run("replay runs.jsonl --with gate.js --json").expect(1, &[]).json());
    assert_eq!(replayed["counts"]["route_changed"], 1);
}

#[test]
fn a_draft_reaches_no_file_of_the_hosts() {
    let scratch = Scratch::new();
    scratch.write("secret.json", r#""hushhush""#).write("secret.js", "'hushhush'");
    let host = standalone(&scratch, "[tenants.acme]", "");
    let absolute = scratch.path("").display().to_string();
    for folder in ["./", "../", &absolute] {
        let [json, script] = ["secret.json", "secret.js"].map(|name| format!("{folder}{name}"));
        let flow = json!({"nodes": [Node::code("a", Logic::package(&script))]}).to_string();
        let test = json!({"rule": script, "cases": [{"name": "a", "tags": ["other"]}]}).to_string();
        for (operation, request) in [
            ("evaluate", json!({"paths": script})),
            ("evaluate", json!({"files": {"a.mjs": format!("import s from '{json}'; export default () => s;")}})),
            ("evaluate", json!({"files": {"a.js": {"link": script}}, "paths": "a.js"})),
            ("evaluate", json!({"files": {"a.js": "'a'"}, "paths": "a.js", "options": {"scope_schema": json}})),
            ("check", json!({"files": {"f.json": flow}})),
            ("test", json!({"files": {"a.test.json": test}})),
            ("explain", json!({"paths": json})),
        ] {
            let (status, reply) = host.tenant("").ask(&format!("POST author/{operation}"), request.clone());
            let is_refused = status >= 400 || reply["ok"] == false || reply["findings"][0]["level"] == "error";
            assert!(is_refused || reply["error"].is_object(), "{request}: {reply}");
            assert!(!reply.to_string().contains("hushhush"), "{request}: {reply}");
        }
    }
}

#[test]
fn a_draft_runs_under_its_tenants_limits_and_at_its_cost() {
    let scratch = Scratch::new();
    let tenants = "[tenants.acme]\nfuel = 2_000_000\npush-fuel = 200_000_000\n[tenants.poor]\nfuel-per-second = 1000";
    let host = standalone(&scratch, tenants, "");
    let endless = json!({"files": {"a.js": "for (;;);"}});
    let evaluated = host.tenant("acme").must("POST author/evaluate", endless.clone());
    assert_eq!((&evaluated["error"]["kind"], &evaluated["fuel"]), (&json!("fuel"), &json!(2_000_000)));

    // Each case is within the limit on one call, and all of them together are not.
    let cases = Vec::from_iter((0..500).map(|nth| json!({"name": format!("case {nth}"), "error": "fuel"})));
    let files = json!({"a.js": "for (;;);", "a.test.json": json!({"cases": cases}).to_string()});
    let (status, refusal) = host.tenant("acme").ask("POST author/test", json!({"files": files}));
    assert!(status >= 400 && refusal["error"]["message"].to_string().contains("push-fuel"), "{status} {refusal}");

    host.tenant("poor").must("POST author/evaluate", endless.clone());
    host.tenant("poor").cannot("POST author/evaluate", endless, (429, "quota"));
    assert_eq!(host.request("POST /v1/author/check", "", "{}").0, 401);
}
