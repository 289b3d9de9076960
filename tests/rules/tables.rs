//! Spreadsheets, wherever a rule can stand.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Output, Scratch, ask, eventually, fan, in_stock_wasmtime, repository, venv};

fn rates() -> Scratch {
    Scratch::with_copy_of("examples/rates")
}

/// Each finding's level, code and row.
fn found(output: &Output) -> Vec<String> {
    let line = |own: &Value| format!("{} {} {}", own["level"], own["code"], own["row"]).replace('"', "");
    output.json().as_array().unwrap().iter().map(line).collect()
}

#[test]
fn check_names_the_gap_and_the_dead_row_with_examples_that_eval_confirms() {
    let scratch = rates();
    scratch
        .run("check rates.csv --strict")
        .expect(0, &["no mistake found", "`order.total` or `order.weight` is missing"]);
    scratch
        .run("check draft.csv --strict")
        .expect(1, &["`order.weight` is exactly 2.5", "row 4 can never fire: row 2"]);
    let check = scratch.run("check draft.csv --json").expect(0, &[]);
    assert_eq!(found(&check), ["warning table-gap null", "warning row-never-fires 4"]);
    for (finding, tag) in check.json().as_array().unwrap().iter().zip(["default", "free"]) {
        assert_eq!(
            scratch.write("example", &finding["example"]).run("eval draft.csv --scope example").json(),
            json!([tag])
        );
    }
    let bad = scratch.write("bad.csv", "n,then tags\n1-5,a\n*,b").run("check bad.csv --json").expect(1, &["A2", "A3"]);
    assert_eq!(found(&bad), ["error rule-does-not-compile 2", "error rule-does-not-compile 3"]);
    assert_eq!(bad.json()[1]["place"], json!({"file": "bad.csv", "cell": "A3", "row": 3}));
    scratch.write("last.csv", "n,then tags\n1,one\n-,other");
    assert_eq!(found(&scratch.run("check last.csv --json --strict").expect(0, &[])), ["info rows-overlap 3"]);
    assert_eq!(scratch.run("check last.csv --json --hit all").json(), json!([]));
}

#[test]
fn a_schema_narrows_the_proof_and_holds_in_the_package() {
    let scratch = Scratch::new();
    scratch.write("size.csv", "n,then tags\n[1..2],small\n>= 3,large\n0,none");
    scratch.write("schema.json", json!({"required": ["n"], "properties": {"n": {"type": "integer", "minimum": 1}}}));
    scratch.run("check size.csv").expect(0, &["above 2 but below 3"]);
    let build = "build size.csv -o size.wasm --scope-schema schema.json";
    scratch.run(build).expect(1, &["row 4 can never fire: the schema allows no"]);
    scratch.write("size.csv", scratch.read("size.csv").replace("0,none", "")).run(build).expect(0, &[]);
    for table in ["size.csv --scope-schema schema.json", "size.wasm"] {
        let check = scratch.run(&format!("check {table}")).expect(0, &["no mistake found"]);
        assert!(!check.out.contains("gap") && !check.err.contains("can fail"), "{check:?}");
        scratch
            .write("scope", r#"{"n": 2.5}"#)
            .run(&format!("eval {table} --scope scope"))
            .expect(2, &["`n` is a number"]);
    }
    scratch.write("typo.csv", "nn,then tags\n1,a");
    for command in ["check", "eval"] {
        scratch
            .run(&format!("{command} typo.csv --scope-schema schema.json"))
            .expect(1, &["the heading `nn`", "no `nn` in the scope"]);
    }
}

#[test]
fn diff_lists_what_changes_and_nothing_for_a_table_that_is_only_rewritten() {
    let scratch = rates();
    scratch.run("build rates.csv -o live.wasm").expect(0, &[]);
    let changes = scratch.run("diff live.wasm new-rates.csv --json").expect(1, &[]).json();
    let rows = changes.as_array().unwrap().iter().map(|change| json!([change["old"]["rows"], change["new"]["rows"]]));
    assert_eq!(Value::from_iter(rows), json!([[[2], [3]], [[2], [4]]]));
    for (side, table) in [("old", "live.wasm"), ("new", "new-rates.csv")] {
        scratch.write("example", &changes[1]["example"]);
        assert_eq!(scratch.run(&format!("eval {table} --scope example --value")).json(), changes[1][side]["value"]);
    }
    scratch
        .run("diff rates.csv new-rates.csv")
        .expect(1, &["`order.total` is at least 100 but below 120", "2 kind(s)"]);

    scratch.write("a.csv", "n,then tags,then fee\n< 5,\"x, y\",1\n>= 5,z,2.50");
    scratch.write("b.TSV", "then fee\tthen tags\tn\n2.5\tz\t> 9\n1\ty, x\t< 5\n2.5\tz\t-");
    scratch.run("diff a.csv b.TSV").expect(0, &["every scope gets the same answer"]);
    scratch.write("bad.csv", "n,then tags\n1-5,a").run("diff a.csv bad.csv").expect(2, &["`bad.csv`, cell A2"]);
    scratch.run("diff a.csv parcel.json").expect(2, &["`parcel.json` is no table"]);
}

#[test]
fn a_test_names_the_rows_that_no_case_reached() {
    let scratch = rates();
    scratch
        .run("test rates.csv")
        .expect(0, &["3 passed", "rates.csv: 2 of 5 rows reached; no case reached rows 4 to 6"]);
    scratch.write("ALL.CSV", "n,then tags\n> 1,a\n\n> 2,b\n> 9,c");
    scratch.write("ALL.test.yaml", "hit: all\ncases: [{name: both, scope: {n: 3}, tags: [a, b]}]");
    scratch.run("test ALL.test.yaml").expect(0, &["1 passed", "no case reached row 5"]);
    scratch.write("ALL.tsv", "then tags\nx").run("test ALL.test.yaml").expect(2, &["two rules of the same name"]);
}

#[test]
fn a_spreadsheet_that_is_only_data_is_passed_over() {
    let scratch = Scratch::new();
    scratch.run("init").expect(0, &[]);
    for name in ["flow.csv", "gate.csv", "palette/countries.csv", "palette/~$rates.xlsx"] {
        scratch.write(name, "code,name\nDE,Germany");
    }
    scratch.run("test --palette palette").expect(0, &["8 passed"]);
}

#[test]
fn a_package_keeps_its_hit_policy_and_answers_alike_in_a_stock_wasmtime() {
    let scratch = Scratch::new();
    scratch
        .write("perks.csv", "total,then tags\n> 100,gift\n> 9007199254740992,call")
        .write("scope", r#"{"total": 9007199254740993}"#);
    scratch.run("build perks.csv --hit all -o perks.wasm").expect(0, &[]);
    assert_eq!(scratch.run("inspect perks.wasm --json").json()["tags"], json!(["call", "default", "gift"]));
    assert_eq!(scratch.run("eval perks.wasm --scope scope").json(), json!(["gift", "call"]));
    let calls = [&scratch.read("scope"), r#"{"total": 5}"#, "{}"].map(|scope| (scope.to_owned(), "{}".to_owned()));
    assert_eq!(in_stock_wasmtime(&scratch.path("perks.wasm"), &calls), ["gift call", "default", "trap"]);
    scratch.run("eval perks.wasm --hit first").expect(2, &["fixed when a package is built"]);
    scratch.write("gate.js", "'a'").run("eval gate.js --hit all").expect(2, &["only a table has a hit policy"]);
    let mut piped = scratch.command("eval - --lang csv --scope scope");
    piped.stdin(std::fs::File::open(scratch.path("perks.csv")).unwrap());
    assert_eq!(Output::of(&mut piped).json(), json!(["gift"]));
}

#[test]
fn a_flow_routes_by_a_table_writes_its_outputs_and_explains_its_row() {
    let scratch = rates();
    scratch.run("check shipping.json --strict").expect(0, &["no mistake found"]);
    let run = scratch.run("run shipping.json --context parcel.json --record runs.jsonl --events events.jsonl");
    assert_eq!(run.expect(0, &[]).json()["shipping"], json!({"tags": ["parcel"], "fee": 4.9}));
    assert_eq!(scratch.events().entered(), ["post", "rates"]);
    scratch.run("explain runs.jsonl").expect(0, &["decided  row 3", "input.order.weight"]);
    scratch.run("replay runs.jsonl").expect(0, &[]);
    scratch.run("replay runs.jsonl --with rates=draft.csv").expect(1, &["default"]);
    scratch.run("explain runs.jsonl --with rates=draft.csv").expect(0, &["decided  no row"]);
    scratch.run("to-test runs.jsonl -o kept/run.test.json").expect(0, &[]);
    scratch.run("test kept").expect(0, &["1 passed"]);

    let table = || Logic::package("rates.csv");
    scratch.write_flow([
        Node::contract("route", table()).key("tags").to("price"),
        Node::code("price", table()).key("price"),
    ]);
    let context = scratch.run("run flow.json --context parcel.json").expect(0, &[]).json();
    assert_eq!((&context["tags"], &context["price"]["fee"]), (&json!(["parcel"]), &json!(4.9)));
}

#[test]
fn a_flows_edges_are_held_against_its_tables_tags_and_gaps() {
    let scratch = rates();
    let flow = scratch.read("shipping.json");
    let check = |flow: String| found(&scratch.write("flow.json", flow).run("check flow.json --json"));
    assert_eq!(
        check(flow.replace("freight", "frieght")),
        ["warning tag-without-edge null", "warning edge-never-fires null"]
    );
    scratch.run("check flow.json").expect(0, &["did you mean `freight`?"]);
    assert_eq!(check(flow.replace("\"freight\"", "\"freight\", \"default\"")), [""; 0]);

    let draft = flow.replace("rates.csv", "draft.csv").replace("\"free\"", "\"free\", \"express\"");
    assert_eq!(
        check(draft.clone()),
        ["warning table-gap null", "warning row-never-fires 4", "warning tag-without-edge null"]
    );
    assert_eq!(
        check(draft.replace("\"freight\"", "\"freight\", \"default\"")),
        ["warning row-never-fires 4", "info table-gap null"]
    );

    // The context's schema says that a weight is above 0, if there is an order at all.
    let scoped = flow.replace("\"key\"", "\"scope\": \"$.order\", \"key\"").replace("rates.csv", "weights.csv");
    scratch.write("weights.csv", "weight,then tags\n(0..30],\"free, parcel, abroad\"\n> 30,freight");
    assert_eq!(check(scoped.clone()), [""; 0]);
    scratch.write("weights.csv", scratch.read("weights.csv").replace("weight,", "wieght,"));
    assert_eq!(check(scoped)[0], "error unknown-member null");
}

#[test]
fn a_table_in_a_palette_is_a_kind_of_node() {
    let scratch = rates();
    scratch.write("palette/post.csv", scratch.read("rates.csv")).write("palette/a.tsv", scratch.read("draft.csv"));
    scratch.write("palette/trial.yaml", "title: A trial\nlang: table\nfiles: [a.tsv]");
    let listed = scratch.run("palette --palette palette --json").json();
    let ours = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| ["post", "trial", "a"].contains(&entry["type"].as_str().unwrap()));
    assert_eq!(Vec::from_iter(ours.map(|entry| entry["ports"].as_array().unwrap().len())), [5, 6]);
    scratch.write("canvas.json", fan("post", json!({"key": "rate"}), &["free", "parcel", "abroad", "freight"]));
    scratch.run("check canvas.json --palette palette --strict").expect(0, &[]);
    scratch.run("compile canvas.json --palette palette -o flow.json").expect(0, &[]);
    let run = scratch.run("run flow.json --context parcel.json --events events.jsonl").expect(0, &[]);
    assert_eq!((&run.json()["rate"]["fee"], scratch.events().entered()), (&json!(4.9), vec!["n", "parcel"]));
    scratch
        .write("palette/post.csv", "x,then tags\n1-5,a")
        .run("palette --palette palette")
        .expect(2, &["post.csv`, cell A2"]);
}

#[test]
fn the_palettes_own_table_gets_the_same_proofs_and_outputs() {
    let scratch = Scratch::new();
    let row = |op: &str, value: Value, tag: &str| json!({"when": [{"op": op, "field": "kg", "value": value}], "tags": [tag], "outputs": {"fee": value}});
    let mut rows = vec![row("lt", json!(2.5), "light"), row("gt", json!(2.5), "heavy"), row("gte", json!(9), "heavy")];
    let check = |rows: &[Value]| {
        scratch.write("canvas.json", fan("decision_table", json!({"key": "rate", "rows": rows}), &["light", "heavy"]));
        scratch.run("check canvas.json --json")
    };
    let findings = check(&rows);
    assert_eq!(
        found(&findings),
        ["warning table-gap null", "warning row-never-fires 3", "warning tag-without-edge null"]
    );
    assert_eq!([0, 1].map(|nth| findings.json()[nth]["example"].clone()), [json!({"kg": 2.5}), json!({"kg": 9})]);
    let run = scratch.write("context", r#"{"kg": 12}"#).run("run canvas.json --context context --record runs.jsonl");
    assert_eq!(run.expect(0, &[]).json()["rate"], json!({"fee": 2.5, "tags": ["heavy"]}));
    scratch.run("explain runs.jsonl").expect(0, &["decided  row 2"]);

    rows[2] = row("eq", json!(2.5), "heavy");
    assert_eq!(found(&check(&rows)), [""; 0]);
    rows[2] = row("starts_with", json!("2"), "heavy");
    assert_eq!(found(&check(&rows)), ["warning tag-without-edge null", "info table-unchecked 3"]);
}

#[tokio::test]
async fn a_host_serves_tables_that_are_pushed_or_lie_in_its_folder() {
    let nats = Nats::with_jetstream();
    let scratch = rates();
    scratch.write("rules/size.csv", "n,then tags\n> 5,large").write("rules/data.csv", "a,b\n1,2");
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    let tags = async |name: &str, scope: &str| {
        ask(&client, &format!("rule.{name}"), format!("{{\"data\": {scope}}}")).await["_next_filter"].take()
    };
    assert_eq!(tags("size", r#"{"n": 6}"#).await, json!(["large"]));
    scratch.write("rules/size.csv", "n,then tags\n> 5,very large");
    eventually("the edit is served", async || tags("size", r#"{"n": 6}"#).await == json!(["very large"])).await;

    // Its rule is larger than a message, and than any one file of source may be.
    let rows = (0..20_000).map(|code| format!("{},zone{},{code}\n", code + 10_000, code % 9));
    scratch.write("zones.csv", format!("postcode,then tags,then fee\n{}", String::from_iter(rows)));
    for file in ["zones.csv", "shipping.json"] {
        scratch.run(&format!("push {file} --nats {}", nats.url)).expect(0, &[]);
    }
    assert_eq!(tags("zones", r#"{"postcode": "29999"}"#).await, json!(["zone1"]));
    let run = ask(&client, "flow.shipping", scratch.read("parcel.json")).await;
    assert_eq!(run["context"]["shipping"]["fee"], json!(4.9), "{run}");
}

#[test]
fn workbooks_of_other_programs_mean_what_they_show() {
    let scratch = Scratch::new();
    Output::of(venv("python").arg(repository("tests/peers/workbooks.py")).current_dir(scratch.path(""))).expect(0, &[]);
    let clean = "country,postcode,day,gift,then tags,then discount,then fee,then until,then at
        DE,01067,2030-01-02,true,parcel,0.15,0.3,2030-06-30T12:00:00,09:30
        DE,80331,>= 2030-01-02,-,\"parcel, fast\",0.05,4.9,2030-12-31,
        not(DE),,,false,abroad,0,1500.125,,";
    scratch
        .write("clean.csv", clean)
        .write("scope", r#"{"country": "DE", "postcode": "01067", "day": "2030-01-02", "gift": true}"#);
    for name in [
        "openpyxl.xlsx",
        "mac.XLSX",
        "iso-dates.xlsx",
        "hidden-copy.xlsx",
        "xlsxwriter.xlsx",
        "inline-text.xlsx",
        "calculated.xlsx",
    ] {
        scratch.run(&format!("diff clean.csv {name}")).expect(0, &["the same answer"]);
    }
    scratch.run("eval mac.XLSX --scope scope --value").expect(0, &[r#""discount":0.15,"fee":0.3,"#]);
    scratch.write(
        "t.test.yaml",
        "rule: openpyxl.xlsx\ncases: [{name: none, scope: {country: US, gift: true}, tags: [default]}]",
    );
    scratch.run("test t.test.yaml").expect(0, &["no case reached rows 4 to 6"]);

    scratch.write("text.xlsx", clean);
    for (name, status, said) in [
        ("two-tables", 1, "sheet `Rates`, cell B3: `country` starts a table that no later sheet reads"),
        ("no-result", 1, "cell B6: `=CHAR(70)` has the function `CHAR`"),
        ("zero-result", 1, "cell H5: `=LOG(16,2)+0.9` has the function `LOG`"),
        ("spill", 1, "cell H6: `1500.125` is one of several cells that one formula fills"),
        ("long-number", 1, "is a number of over 15 digits"),
        ("error", 1, "cell H6: `#REF!` is the spreadsheet's sign of an error"),
        ("far-cell", 1, "cell XFD1048576: `x` stands under no heading"),
        ("bomb", 1, "unpacks to more than 8 MiB (8 times --max-project)"),
        ("lying-bomb", 2, "larger than its declared"),
        ("text", 2, "it is no `.xlsx` workbook"),
    ] {
        scratch.run(&format!("check {name}.xlsx --max-project 1MiB")).expect(status, &[said, name]);
    }
}

#[test]
fn generated_tables_answer_as_they_do_in_zen() {
    let scratch = Scratch::new();
    let count = std::env::var("TABLE_SEEDS").map_or(24, |count| count.parse().unwrap());
    let mut zen = venv("python");
    zen.arg(repository("tests/peers/zen_tables.py")).arg(format!("{count}")).current_dir(scratch.path(""));
    Output::of(&mut zen).expect(0, &[]);
    let parsed = |text: &str| Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
    for seed in 0..count {
        let ours = scratch.run(&format!("eval {seed}.csv --each {seed}.scopes --value")).expect(0, &[]);
        assert_eq!(parsed(&ours.out), parsed(&scratch.read(&format!("{seed}.answers"))), "seed {seed}");
    }
}
