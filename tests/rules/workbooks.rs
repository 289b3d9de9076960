//! Workbooks with formats, formulas, names and several sheets.

use serde_json::{Value, json};

use crate::support::{Nats, Output, Scratch, repository, venv};

/// A folder with these workbooks, each of which is described as `workbook_of.py` has it.
fn with_workbooks(books: impl IntoIterator<Item = (String, Value)>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("books.json", Value::from_iter(books));
    Output::of(venv("python").arg(repository("tests/peers/workbook_of.py")).current_dir(scratch.path("")))
        .expect(0, &[]);
    scratch
}

/// Each case has a workbook, a scope, and either the value that it gives or a text that its refusal holds.
fn check(cases: impl IntoIterator<Item = (Value, Value, Value)>) {
    let cases = Vec::from_iter(cases);
    let scratch =
        with_workbooks(cases.iter().enumerate().map(|(place, (book, ..))| (format!("{place}.xlsx"), book.clone())));
    for (place, (book, scope, right)) in cases.iter().enumerate() {
        let output = scratch.write("scope", scope).run(&format!("eval {place}.xlsx --scope scope --value"));
        match right.as_str() {
            Some(said) => assert!(output.status != 0 && output.err.contains(said), "{book}: {output:?}"),
            None => assert!(output.status == 0 && output.json() == *right, "{book}: {output:?}"),
        }
    }
}

fn one_sheet(rows: Value) -> Value {
    json!({"sheets": [["Sheet", rows]]})
}

#[test]
fn a_test_means_what_its_format_shows() {
    let hit = || json!({"tags": ["hit"]});
    let case = |(value, format, field, right): (Value, &str, Value, Value)| {
        (
            one_sheet(json!([["v", "then tags"], [{"v": value, "format": format}, "hit"], ["-", "miss"]])),
            json!({"v": field}),
            right,
        )
    };
    check(
        [
            (json!(100), "\">= \"0", json!(150), hit()),
            (json!(2500.5), "\"<\"#,##0.00", json!(2000), hit()),
            (json!("=50*2"), "\\>0", json!(150), hit()),
            (json!(2134), "00000;@", json!("02134"), hit()),
            (json!(21340001), "00000\\-0000", json!("02134-0001"), hit()),
            (json!(7), "\"A-\"000", json!("A-007"), hit()),
            (json!(30), "0 \"days\"", json!(30), hit()),
            (json!(30), "0 kg", json!(30), hit()),
            (json!(1500), "[$€-407] #,##0.00", json!(1500), hit()),
            (json!(-5), "#,##0.00 \"zł\";[Red]-#,##0.00 \"zł\"", json!(-5), hit()),
            (json!(-5), "_($* #,##0_);_($* (#,##0);_($* \"-\"_);_(@_)", json!(-5), hit()),
            (json!(5000), "0,\" k\"", json!(5000), hit()),
            (json!(0.15), "0%", json!(0.15), hit()),
            (json!(0.5), "# ?/?", json!(0.5), hit()),
            (json!(0.375), "hh:mm:ss", json!("09:00:00"), hit()),
            (json!(0.375), "h:mm AM/PM", json!("09:00"), hit()),
            (json!(47484), "dd.mm.yy", json!("2030-01-01"), hit()),
            (json!(47484), "d-mmm", json!("1-1"), json!("a date with no year or no day")),
            (json!(47484), "mmm-yy", json!("1-30"), json!("a date with no year or no day")),
            (json!(15), "0\"%\"", json!(0.15), json!("is shown as another number")),
            (json!(5), "0 \"k\"", json!(5000), json!("is shown as another number")),
            (json!(18), "0\"+\"", json!(20), json!("is shown as another number")),
            (json!(18), "\"over \"0", json!(20), json!("is shown as another number")),
            (json!(18), "0 \"or more\"", json!(20), json!("is shown as another number")),
            (json!(5000), "0,", json!(5), json!("is shown as another number")),
            (json!(5), ";;;", json!(6), json!("is shown as another number")),
            (json!("=limit"), "\">= \"0", json!(6), json!("is shown as another number")),
            (json!(0), "0;-0;\"-\"", json!(6), json!("is a zero that is shown as a dash")),
            (json!("> 1.000"), "General", json!(6), json!("could have decimals or thousands")),
        ]
        .map(case),
    );
}

#[test]
fn a_row_that_is_struck_through_is_off_and_one_that_is_no_rule_is_refused() {
    let struck = |value: &str| json!({"v": value, "struck": true});
    let with_row = |row: Value| one_sheet(json!([["v", "then tags", "# why"], row, ["-", "miss"]]));
    let mut note = with_row(json!(["Prices are net"]));
    note["merged"] = json!(["A2:B2"]);
    let formatted = |area: &str, font: Value| {
        let mut book = with_row(json!(["a", "hit", "off"]));
        book["conditional"] = json!({"A2:B9": {"italic": true}, area: font});
        book
    };
    let from_afar = |area: &str| {
        let rows = json!([["v", "then tags", "# why"], ["a", "hit", "off"], ["-", "miss"]]);
        json!({"sheets": [["Sheet", rows], ["Switches", [[true]]]], "struck_from_afar": area})
    };
    check(
        [
            (from_afar("E1 A2:C9"), json!("cell A2: `a` has a conditional format")),
            (from_afar("C2:C9"), json!({"tags": ["hit"]})),
            (formatted("E1 A2:C1048576", json!({"strike": true})), json!("cell A2: `a` has a conditional format")),
            (formatted("C2:C9", json!({"strike": true})), json!({"tags": ["hit"]})),
            (formatted("A1:C9", json!({"strike": false, "bold": true})), json!({"tags": ["hit"]})),
            (with_row(json!([struck("a"), struck("hit"), "until May"])), json!({"tags": ["miss"]})),
            (with_row(json!(["a", "hit", struck("until May")])), json!({"tags": ["hit"]})),
            (with_row(json!([struck("a"), "hit"])), json!("cell A2: `a` is struck through")),
            (with_row(json!(["a", struck("hit")])), json!("cell B2: `hit` is struck through")),
            (note, json!("cell A2: `Prices are net` is in a row that looks like a note")),
            (
                one_sheet(json!([["v", "then fee"], ["a", 1], ["b", 2], ["Total", "=SUM(B2:B3)"]])),
                json!("looks like a sum"),
            ),
        ]
        .map(|(book, right)| (book, json!({"v": "a"}), right)),
    );
}

#[test]
fn a_formula_reads_cells_names_and_fields() {
    let book = |formula: &str| {
        json!({
            "sheets": [
                ["Policy", [["kind", "then rate", "then out"], ["meal", 0.8, formula]]],
                ["Tax rates", [["country", "rate"], ["DE", 0.19], ["AT", "=B2+0.01"], ["loop", "=Policy!C2"]]],
                ["Example", [["amount", 1], ["spare", 2]]],
            ],
            "names": {"VAT": "'Tax rates'!$B$2", "Cap": "120", "amount": "Example!$B$1", "Gross": "amount*(1+VAT)", "Near": "Policy!B2", "Own": "Own+1"},
        })
    };
    let scope = json!({"kind": "meal", "Amount": 100, "country": "AT", "vat": 9, "q1": 3});
    let gives = |out: Value| json!({"rate": 0.8, "out": out});
    check(
        [
            ("=MIN(amount*B2*(1+vat),Cap)", gives(json!(95.2))),
            ("=Gross", gives(json!(119))),
            ("=Example!B1+q1", gives(json!(103))),
            ("=VLOOKUP(country,'Tax rates'!$A$1:$B$3,2,FALSE)", gives(json!(0.2))),
            ("=_xlfn.XLOOKUP(country,'Tax rates'!A:A,'Tax rates'!A:A)", gives(json!("AT"))),
            ("=Example!B2", json!("which is only a sample")),
            ("=V_A_T", json!("defines that name in another spelling")),
            ("=Near", json!("which moves with its cell")),
            ("=Own", json!("refers to itself")),
            ("=C2+1", json!("cell C2: `=C2+1` refers to itself")),
            ("='Tax rates'!B4", json!("refers to itself")),
            ("=Rates!A1", json!("`Rates`, which is no sheet")),
            ("=Q1", json!("which is an empty cell")),
            ("=b2", json!("could be a cell or a field")),
            ("=SUM(Rates[rate])", json!("an Excel table")),
            ("=amount/(q1-3)", json!("sheet `Policy`, cell C2: the formula divides by zero")),
        ]
        .map(|(formula, right)| (book(formula), scope.clone(), right)),
    );
}

fn zones(zone: Value, fee: Value) -> Value {
    let steps = json!([["First this."], ["Then save twice"], ["Done"]]);
    let glossary = json!([["Heading", "Meaning"], ["then tags", "Which way a parcel goes"], ["weight", "In kilos"]]);
    let help = json!([["v", "then tags"], ["like", "this"]]);
    json!({"sheets": [["Zone", zone], ["Steps", steps], ["Fee", fee], ["Words", glossary], ["Read me", help]]})
}

fn zone() -> Value {
    json!([["country", "then name"], ["DE, AT", "near"], ["US", "far"]])
}

fn fee() -> Value {
    json!([["Zone.name", "weight", "then tags"], ["near", "-", "post"], ["far", "< 5", "air"], ["far", ">= 5", "sea"]])
}

#[test]
fn sheets_run_from_left_to_right_and_each_must_be_read() {
    let mut hidden = zones(zone(), fee());
    hidden["hidden"] = json!(["Zone"]);
    let mut every_hit = zone();
    every_hit.as_array_mut().unwrap().insert(0, json!(["hit: all"]));
    let scope = |country: &str| json!({"country": country, "weight": 9, "Zone": {"name": "near"}});
    check([
        (zones(zone(), fee()), scope("US"), json!({"tags": ["sea"]})),
        (zones(zone(), fee()), scope("JP"), json!("cell A2: there is no `Zone.name`, as no row of that sheet fits")),
        (zones(zone(), json!([["zone.Name", "then tags"], ["missing", "ask"]])), scope("JP"), json!({"tags": ["ask"]})),
        (json!({"sheets": [["Fee", fee()], ["Zone", zone()]]}), scope("US"), json!("sheets run from left to right")),
        (hidden, scope("US"), json!("show it if it is hidden")),
        (
            zones(zone(), zone()),
            scope("US"),
            json!("sheet `Zone`, cell A1: `country` starts a table that no later sheet reads"),
        ),
        (zones(every_hit, fee()), scope("US"), json!("write a formula such as `=SUM(Zone.name)`")),
    ]);
}

#[test]
fn proofs_go_through_sheets_with_examples_that_eval_confirms() {
    let mut slips = fee();
    slips[3][1] = json!("> 5");
    slips.as_array_mut().unwrap().push(json!(["moon", "-", "rocket"]));
    let mut moved = zone();
    (moved[1][0], moved[2][0]) = (json!("DE"), json!("US, AT"));
    let flat = json!([
        ["country", "weight", "then tags"],
        ["DE, AT", "-", "post"],
        ["US", "< 5", "air"],
        ["US", ">= 5", "sea"]
    ]);
    let books = [
        ("old", zones(zone(), fee())),
        ("slips", zones(zone(), slips)),
        ("moved", zones(moved, fee())),
        ("flat", one_sheet(flat)),
    ];
    let scratch = with_workbooks(books.map(|(name, book)| (format!("{name}.xlsx"), book)));
    let eval = |file: &str, scope: &Value| scratch.write("scope", scope).run(&format!("eval {file} --scope scope"));

    let found = scratch.run("check slips.xlsx --json").json();
    let places = found
        .as_array()
        .unwrap()
        .iter()
        .map(|own| format!("{} {} {}", own["code"], own["place"]["sheet"], own["row"]).replace('"', ""));
    assert_eq!(Vec::from_iter(places), ["table-gap Zone null", "table-gap Fee null", "row-never-fires Fee 5"]);
    assert_eq!(eval("slips.xlsx", &found[1]["example"]).json(), json!(["default"]));
    scratch
        .run("check slips.xlsx")
        .expect(0, &["`Zone.name` is \"far\"", "`weight` is exactly 5", "the earlier sheets never give"]);

    let changes = scratch.run("diff old.xlsx moved.xlsx --json").expect(1, &[]).json();
    let tags = changes
        .as_array()
        .unwrap()
        .iter()
        .map(|own| json!([own["example"]["country"], own["old"]["tags"][0], own["new"]["tags"][0]]));
    assert_eq!(Value::from_iter(tags), json!([["AT", "post", null], ["AT", "post", "air"], ["AT", "post", "sea"]]));
    assert_eq!(eval("moved.xlsx", &changes[2]["example"]).json(), json!(["sea"]));
    // One sheet says the same as the two, but for a country that has no zone.
    let changes = scratch.run("diff old.xlsx flat.xlsx --json").json();
    assert_eq!(
        json!([changes[0]["old"], changes[0]["new"]["tags"], changes[1]]),
        json!([{"error": "exception"}, ["default"], null])
    );
}

#[test]
fn the_expenses_policy_is_proved_compared_explained_and_covered() {
    let scratch = Scratch::with_copy_of("examples/expenses");
    scratch.run("check policy.xlsx --strict").expect(0, &["the proof stops at `SUM(Risks.points)` in B2"]);
    scratch.run("check flow.json --strict").expect(0, &[]);
    scratch.run("test").expect(0, &["sheet `Risks`: 3 of 3 rows reached", "sheet `Route`: 4 of 4"]);
    let said = [
        "on the sheet `Refund`, when `Kind` is \"meal\"",
        "=MIN(amount * 0.8, 100)",
        "is above 3000 but at most 5000",
        "4 kind(s)",
    ];
    scratch.run("diff policy.xlsx new-policy.xlsx").expect(1, &said);
    scratch.run("build policy.xlsx --scope-schema claim.schema.json -o policy.wasm").expect(0, &[]);
    scratch.run("diff policy.wasm policy.xlsx").expect(0, &[]);

    scratch.write("claim", json!({"kind": "meal", "amount": 99.99, "receipt": true, "claims_this_month": 11}));
    let run = scratch.run("run flow.json --context claim --record runs.jsonl").expect(0, &[]);
    assert_eq!(
        run.json()["decision"],
        json!({"tags": ["pay"], "refund": 79.992, "reason": "80% of a meal, at most 120", "score": 25})
    );
    let said = [
        "row 5 of `Risks`",
        "`Claims this month` is 11, which fits `>= 10`",
        "`then amount` is 79.992, from `=MIN(amount*80%,MealCap)`",
    ];
    assert!(!scratch.run("explain runs.jsonl").expect(0, &said).out.contains("missing"));

    // The workbooks are what their script makes.
    std::fs::rename(scratch.path("policy.xlsx"), scratch.path("kept.xlsx")).unwrap();
    Output::of(venv("python").arg(scratch.path("make_workbooks.py"))).expect(0, &[]);
    scratch.run("diff kept.xlsx policy.xlsx").expect(0, &[]);
}

#[test]
fn a_row_that_can_never_fire_is_neither_built_nor_pushed_and_a_gap_is_shown() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::with_copy_of("examples/rates");
    scratch.write("gap.csv", "n,then tags\n< 5,low\n> 5,high");
    scratch.write("dead.json", scratch.read("shipping.json").replace("rates.csv", "draft.csv"));
    let push = format!("--nats {}", nats.url);
    for command in
        ["build draft.csv -o draft.wasm", &format!("push draft.csv {push}"), &format!("push dead.json {push}")]
    {
        let output = scratch.run(command);
        assert!(output.status != 0 && output.err.contains("row 4 can never fire"), "{command}: {output:?}");
    }
    assert!(!scratch.path("draft.wasm").exists());
    for command in ["build gap.csv -o gap.wasm", &format!("push gap.csv {push}")] {
        scratch.run(command).expect(0, &["no row fits when `n` is exactly 5"]);
    }
}

#[test]
fn a_schema_names_a_field_by_its_title_and_says_what_may_be_left_out() {
    let scratch = Scratch::new();
    let claim = json!({"required": ["amt"], "properties": {"amt": {"type": "number", "title": "Amount (EUR)"}, "cost_centre": {"type": ["string", "null"]}}});
    let lines = json!({"type": "array", "items": {"properties": {"price": {"type": "number"}}}});
    scratch.write("schema.json", json!({"required": ["claim"], "properties": {"claim": claim, "lines": lines}}));
    scratch.write("t.csv", "amount (eur),Claim.Cost Centre,then tags\n> 500,-,review\n-,not(R&D),pay\n-,-,lab");
    for (claim, tag) in
        [(json!({"amt": 900}), "review"), (json!({"amt": 9}), "pay"), (json!({"amt": 9, "cost_centre": null}), "pay")]
    {
        scratch.write("scope", json!({"claim": claim}));
        assert_eq!(scratch.run("eval t.csv --scope-schema schema.json --scope scope").json(), json!([tag]));
    }
    scratch
        .run("eval t.csv --scope scope")
        .expect(1, &["`amount (eur)` as a number, but it is missing", "heading in A1"]);
    scratch
        .write("sum.csv", "then total\n=SUM(Lines.Price)")
        .run("check sum.csv --scope-schema schema.json")
        .expect(0, &[]);
    scratch
        .write("sum.csv", "then total\n=SUM(lines.prize)")
        .run("check sum.csv --scope-schema schema.json")
        .expect(1, &["cell A2", "no `prize`"]);
}
