//! Formulas, where they differ from a spreadsheet's or go beyond them. `tests/differential` compares the rest.

use pointsman_rules::table::in_source as table_of;
use pointsman_rules::{Call, ErrorKind, parse_instant};
use pointsman_tables::Code;
use serde_json::{Value, json};

use super::{load, quoted, source, value};

const SCOPE: &str = r#"{"a": 0.1, "b": 0.2, "n": "12", "id": 9007199254740993, "none": null, "ok": "Yes", "kind": "meal",
    "sly": "=1+1", "star": "*", "above": ">0", "day": "2030-01-31", "at": "2030-01-31T23:30:00-02:00", "empty": [],
    "cost_centre": "R&D", "data": {"x": 1}, "a_b": 1, "aB": 2, "odd key": [5, 6],
    "lines": [{"price": 19.99, "kind": "meal", "tax": 1}, {"price": "0.01", "kind": "taxi"}]}"#;

/// The JSON of a formula's result, or the message of its error.
fn result(formula: &str) -> Result<String, String> {
    let rule = load(&source(&format!("then out\n{}", quoted(formula))).map_err(|why| why.message)?);
    let call = Call::new(SCOPE).data(r#"{"limit": 7}"#).instant(parse_instant("2030-02-03T04:05:06Z").unwrap());
    let json = rule.value(&call).outcome.map_err(|why| why.message)?.unwrap();
    Ok(json["{\"out\":".len()..json.len() - 1].to_owned())
}

#[test]
fn arithmetic_is_exact_and_a_scope_gives_only_values() {
    for (formula, json) in [
        ("=a+b", "0.3"),
        ("=a+b=0.3", "true"),
        ("=INT(a/3*30)", "1"),
        ("=b/3", "0.0666666666666667"),
        ("=ROUND(1.005+a-a, 2)", "1.01"),
        ("=id+1", "9007199254740994"),
        ("=n*2 & \"\"", "\"24\""),
        ("=n>9", "true"),
        ("=-2^2+a*10%", "4.01"),
        ("=1.03^(n*30)", "41821.6240683002"),
        ("=ROUND(a*0,5; 2)", "0.05"),
        ("=a*0,5", "0.05"),
        ("=IF(ok, “in”, “out”)", "\"in\""),
        ("=sly", "\"=1+1\""),
        ("=COUNTIF(lines.kind, star) + COUNTIF(lines.price, above) + COUNTIF(lines.kind, LEFT(star) & \"l\")", "0"),
        ("=COUNTIF(lines.kind, \"*\" & RIGHT(kind)) + COUNTIF(lines.price, \">\" & a)", "2"),
        ("=ISNUMBER(SEARCH(star, kind))", "false"),
        ("=SUM(lines.price) + SUM(empty)", "20"),
        ("=lines.price*2", "[39.98,0.02]"),
        ("=SUM(IF(lines.kind=\"meal\", lines.price))", "19.99"),
        ("=SUM(IFERROR(1/(lines.price-0.01), 0)*0)+lines[0].tax", "1"),
        ("=scope[\"odd key\"][1] & CostCentre & a_b", "\"6R&D1\""),
        ("=data.limit + scope.data.x", "8"),
        ("=IF(ISBLANK(tip), 0, tip) + ISBLANK(none) + IFERROR(tip, 1)", "2"),
        ("=IF(OR(ISBLANK(lines), ISBLANK(empty)), 0, WEEKNUM(day) + WEEKNUM(DATE(2030, 1, 6), 2))", "6"),
        ("=EDATE(day, 1)", "\"2030-02-28\""),
        ("=at+0", "\"2030-02-01T01:30:00Z\""),
        ("=TODAY()-day", "3"),
        ("=NOW()", "\"2030-02-03T04:05:06Z\""),
        (
            "=XLOOKUP(n, {20,10,15}, {\"a\",\"b\",\"c\"}, \"no\", -1) & XLOOKUP(n, {20,10,15}, {\"a\",\"b\",\"c\"}, \"no\", 1)",
            "\"bc\"",
        ),
        ("=XLOOKUP(\"bus\", lines.kind, lines.price, 0) + XLOOKUP(\"T*\", lines.kind, lines.price, , 2)", "0.01"),
    ] {
        assert_eq!(result(formula).as_deref(), Ok(json), "{formula}");
    }
}

#[test]
fn what_a_spreadsheet_would_guess_is_an_error_that_names_its_cell() {
    let deep = format!("={}a{}", "(".repeat(70), ")".repeat(70));
    let long = format!("=a{}", "+a".repeat(300));
    for (formula, said) in [
        ("=a+tip", "`tip` is missing from the scope"),
        ("=ISNUMBER(tip+1)", "`tip` is missing"),
        ("=SUM(lines.tax)", "`lines.tax` is missing from an item"),
        ("=data.cap", "`cap` is missing from the rule's data"),
        ("=AB", "several fields of the scope could be `AB`"),
        ("=none+1", "needs a number, but gets null"),
        ("=SUM(lines.kind)", "needs a number, but gets text"),
        ("=kind>5", "compares text with a number"),
        ("=day>\"31.01.2030\"", "with other text"),
        ("=IF(kind, 1, 2)", "needs true or false"),
        ("=a/(b-b)", "divides by zero"),
        ("=1/0", "cannot be worked out: the formula divides by zero"),
        ("=n^1000", "too large"),
        ("=REPT(kind, id/10^9)", "too long"),
        ("=lines.price*{1,2,3}", "of different sizes"),
        ("=VLOOKUP(n, {20,1;10,2}, 2)", "not sorted"),
        ("=MINN(a, b)", "the function `MINN`, which is not known; did you mean `MIN`?"),
        ("=PI()", "the function `PI`"),
        ("=ROUND()", "gives `ROUND` too few or too many arguments"),
        ("=day>2030-01-01", "write a date like `DATE(2030, 1, 31)`"),
        ("=a*1.000", "decimals or thousands"),
        ("=cost centre", "two values follow each other"),
        ("=MIN(a, b", "lacks a `)`"),
        ("=A2", "refers to itself"),
        (&deep, "nests too deeply"),
        (&long, "nests too deeply"),
    ] {
        let why = result(formula).expect_err(formula);
        assert!(why.starts_with("`rates.csv`, cell A2: ") && why.contains(said), "{formula}: {why}");
        assert!(!why.contains("meal"), "{why}");
    }
}

#[test]
fn cells_that_refer_to_each_other_cost_no_more_than_their_number() {
    let doubling = |start: &str, rows: u32| {
        let cells = (2..rows + 2).map(|row| format!("=A{row}+A{row}-A{row}+1\n"));
        source(&format!("hit: all\nthen n\n{start}\n{}", String::from_iter(cells.skip(1))))
    };
    let last = |rule| value(&load(&rule), r#"{"x": 1}"#).unwrap().as_array().unwrap().last().unwrap()["n"].clone();
    assert_eq!((last(doubling("=x", 45).unwrap()), last(doubling("1", 5_000).unwrap())), (json!(45), json!(5_000)));
    assert!(doubling("=x", 100).unwrap_err().message.contains("nests too deeply"));
    let upwards = (3..5_000).map(|row| format!("=A{row}+1\n"));
    assert!(
        source(&format!("then n\n{}1", String::from_iter(upwards))).unwrap_err().message.contains("nests too deeply")
    );

    // The host leaves a constant that is too much work to the sandbox.
    let heavy = load(&source("then n\n\"=SEARCH(REPT(\"\"?\"\",9000)&\"\"b\"\",REPT(\"\"a\"\",30000))\"").unwrap());
    assert_eq!(value(&heavy, "{}").unwrap_err().kind, ErrorKind::Fuel);
}

#[test]
fn a_test_a_heading_and_a_tag_may_be_a_formula() {
    let text = "kind,spent,=LEN(note) >=,then tags,then share\n\
        meal,<= budget * 110%,,pay,=spent/budget\n\
        =wanted,-,3,\"=IF(spent > 500, \"\"cfo\"\", \"\"manager\"\")\"\n\
        != =wanted,-,,other";
    let rule = load(&source(text).unwrap());
    assert_eq!(rule.possible_tags().unwrap(), ["cfo", "default", "manager", "other", "pay"]);
    for (scope, right) in [
        (json!({"kind": "meal", "spent": 110, "budget": 100}), Ok("pay")),
        (json!({"kind": "meal", "spent": 900, "budget": 100, "wanted": "Meal", "note": "abc"}), Ok("cfo")),
        (json!({"kind": "taxi", "spent": 9, "wanted": "taxi", "note": "abc"}), Ok("manager")),
        (json!({"kind": "taxi", "wanted": "taxi", "note": "ab"}), Ok("default")),
        (json!({"kind": "taxi", "wanted": "bus"}), Ok("other")),
        (json!({"kind": "meal", "spent": 1}), Err("cell B2: `budget` is missing")),
        (json!({"kind": "meal", "budget": 1}), Err("cell B2: row 2 tests `spent`, but it is missing")),
        (json!({"kind": "taxi", "wanted": "taxi"}), Err("cell C1: `note` is missing")),
        // No route is taken whose value cannot be worked out.
        (json!({"kind": "meal", "spent": 0, "budget": 0}), Err("cell E2: the formula divides by zero")),
    ] {
        match (rule.tags_for(&scope, &()), right) {
            (Ok(tags), Ok(tag)) => assert_eq!(tags, [tag], "{scope}"),
            (Err(why), Err(said)) => assert!(why.message.contains(said), "{scope}: {why}"),
            (other, _) => panic!("{scope}: {other:?}"),
        }
    }
    assert!(source("then tags\n=kind").unwrap_err().message.contains("must choose among tags that it spells out"));
}

#[test]
fn a_proof_takes_a_formula_to_come_to_anything_and_says_so() {
    let table = |cells: &str| {
        table_of(&source(&format!("spent,then tags\n{}", cells.replace('|', ",t\n") + ",u")).unwrap()).unwrap()
    };
    let found = |cells: &str| {
        Vec::from_iter(table(cells).check(None).findings.into_iter().map(|own| (own.code, own.message, own.example)))
    };
    let stop = (
        Code::Formula,
        "the proof stops at `budget * 1.1` in A2, and takes it that a formula can come to anything".to_owned(),
        None::<Value>,
    );
    assert_eq!(found("<= budget*110%|> Budget * 1.1"), std::slice::from_ref(&stop));
    let gap = (Code::Gap, "no row fits when `spent` is exactly `budget * 1.1`".to_owned(), None);
    assert_eq!(found("< budget*110%|> budget*110%"), [gap, stop]);
    assert_eq!(found("<= budget|< budget|> budget")[0].0, Code::NeverFires);
    assert_eq!(found("<= 2*50|> 100"), []);
    assert!(found("<= budget|> budget|missing").iter().all(|(code, ..)| *code == Code::Formula));

    assert_eq!(table("<= budget*110%|-").diff(&table("<= (budget * 1.1)|-"), None).changes, []);
    let changes = table("<= budget*110%|-").diff(&table("<= budget*120%|-"), None).changes;
    assert_eq!(changes[1].scopes, "when `spent` is above `budget * 1.1` and `spent` is at most `budget * 1.2`");
}
