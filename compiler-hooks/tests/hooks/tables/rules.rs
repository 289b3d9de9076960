//! A table as a rule.

use fastrand::Rng;
use pointsman_rules::RuleCode;
use pointsman_rules::table::{in_source as table_of, source_of};
use pointsman_rules::{Call, ErrorKind, Hit, Options, Sandbox};
use serde_json::{Value, json};

use super::{load, quoted, source, value};

#[test]
fn numbers_compare_exactly_and_quoted_text_by_its_characters() {
    for (cell, fitting, others) in [
        ("2.5", r#"2.5 2.50 25e-1 "2.5" "2.500""#, r#"2.5000000000000000001 "02.5" "2,5" [2.5] true null"#),
        ("9007199254740993", r#"9007199254740993 "9007199254740993""#, "9007199254740992 9007199254740994"),
        ("> 0.1", r#"0.10000000000000000001 1e300 "0.2""#, "0.1 0.09999999999999999999 -0"),
        ("0", r#"0 -0 "-0" 0.0"#, r#"false "" null"#),
        ("\"2.10\"", r#""2.10""#, r#"2.10 "2.1""#),
        ("007", r#""007""#, r#"7 "7""#),
        ("1e3", r#""1e3""#, "1000"),
        ("TRUE", r#"true "true""#, r#"1 "TRUE""#),
        ("null", "null", r#""null" 0"#),
        ("\"null\"", r#""null""#, "null"),
        (
            "2030-01-02",
            r#""2030-01-02" "2030-01-02T01:00+01:00" "2030-01-01T24:00Z""#,
            r#""2030-01-02T00:00:00.0001Z" "now""#,
        ),
        ("[\"01000\"..\"01999\"]", r#""01000" "01500""#, r#""02000" 1500"#),
    ] {
        let rule = load(&source(&format!("x,then tags\n{},yes", quoted(cell))).unwrap());
        for (values, tag) in [(fitting, "yes"), (others, "default")] {
            for value in values.split(' ') {
                let tags = rule.tags(&Call::new(&format!("{{\"x\": {value}}}"))).outcome;
                assert_eq!(tags, Ok(vec![tag.to_owned()]), "{value} for {cell}");
            }
        }
    }
}

#[test]
fn ordering_what_is_no_number_fails_only_if_the_row_could_fit() {
    let rule = load(&source("weight,kind,then tags\n< 5,parcel,small\n-,letter,post\n").unwrap());
    assert_eq!(rule.tags_for(&json!({"kind": "letter"}), &()).unwrap(), ["post"]);
    for (weight, said) in [
        ("", "missing"),
        (r#","weight":null"#, "null"),
        (r#","weight":"s3cret""#, "other text"),
        (r#","weight":1e999"#, "too large"),
    ] {
        let error = value(&rule, &format!(r#"{{"kind":"parcel"{weight}}}"#)).unwrap_err();
        let message = format!("`rates.csv`: row 2 compares `weight` as a number, but it is {said}");
        assert_eq!((error.kind, error.to_string()), (ErrorKind::Exception, message));
    }
}

#[test]
fn a_field_is_only_ever_the_scopes_own() {
    let rule = load(
        &source("a.length,constructor.name,__proto__,b[1],then tags\n2,,,,length\n,Object,,,name\n,,x,,own\n,,,y,item")
            .unwrap(),
    );
    let tags = |scope: &str| rule.tags(&Call::new(scope)).outcome.unwrap().concat();
    assert_eq!(tags(r#"{"a": [1, 2], "b": "xy"}"#), "default");
    assert_eq!(
        [r#"{"a": {"length": 2}}"#, r#"{"__proto__": "x"}"#, r#"{"b": ["x", "y"]}"#, "7"].map(tags),
        ["length", "own", "item", "default"]
    );
}

#[test]
fn every_row_that_fits_gives_its_tags_and_outputs() {
    let text = "n,then tags,then fee,then note\n> 1,\"a, b\",4.90,\n> 2,\"b, c\",-,\"1, or 2\"\n> 3,-,12345678901234567890,TRUE\n";
    let [first, all] = [Hit::First, Hit::All].map(|hit| load(&with_hit(text, hit)));
    assert_eq!(value(&first, r#"{"n": 4}"#).unwrap(), json!({"tags": ["a", "b"], "fee": 4.9}));
    assert_eq!(value(&first, r#"{"n": 0}"#).unwrap(), json!({"tags": ["default"]}));
    let each = json!([{"tags": ["a", "b"], "fee": 4.9}, {"tags": ["b", "c"], "note": "1, or 2"}, {"tags": [], "fee": "12345678901234567890", "note": true}]);
    assert_eq!((value(&all, r#"{"n": 4}"#).unwrap(), value(&all, r#"{"n": 0}"#).unwrap()), (each, json!([])));
    assert_eq!([4, 0].map(|n| all.tags_for(&json!({"n": n}), &()).unwrap().concat()), ["abc", "default"]);
    assert_eq!(all.possible_tags().unwrap(), ["a", "b", "c", "default"]);
}

#[test]
fn a_cells_text_stays_text() {
    let text = "`${x}`\"]); throw 1; // </script> \\ \u{2028} \0 😀";
    let cell = quoted(&format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")));
    let source = source(&format!("\"[\"\"a');b\"\"]\",then tags,then __proto__\n{cell},{cell},{cell}")).unwrap();
    assert_eq!(
        value(&load(&source), &json!({"a');b": text}).to_string()).unwrap(),
        json!({"tags": [text], "__proto__": text})
    );
    assert_eq!(source.modules().next(), super::source("x,then y\n1,2").unwrap().modules().next());
}

/// For each cell, the numbers that it lists, or none for any.
type Row = [Vec<(u32, u32)>; 3];

fn random_rows(count: usize, random: &mut Rng) -> (Vec<Row>, String) {
    let mut cell = || {
        let width = [1, 1, 20, 300][random.usize(..4)];
        Vec::from_iter(
            (0..[0, 1, 1, 1, 1, 3][random.usize(..6)]).map(|_| random.u32(..1_000)).map(|low| (low, low + width)),
        )
    };
    let rows: Vec<Row> = (0..count)
        .map(|_| [cell(), cell(), cell()])
        .filter(|row| row.iter().filter(|own| own.is_empty()).count() < 2)
        .collect();
    let text = |cell: &Vec<(u32, u32)>| {
        quoted(&Vec::from_iter(cell.iter().map(|(low, high)| format!("[{low}..{high})"))).join(", "))
    };
    let lines = rows.iter().map(|row| row.each_ref().map(text).join(",") + ",t\n");
    (rows.clone(), format!("a,b,c,then tags\n{}", String::from_iter(lines)))
}

#[test]
fn the_index_finds_the_rows_that_going_through_them_all_does() {
    let random = &mut Rng::with_seed(7);
    let (rows, text) = random_rows(600, random);
    let mut plain = Options::default();
    plain.fast_paths = false;
    let [first, all] = [Hit::First, Hit::All].map(|hit| with_hit(&text, hit));
    let (unprojected, first, all) =
        (Sandbox::with_options(plain).unwrap().load(&first).unwrap(), load(&first), load(&all));
    let mut counts = [0; 3];
    for _ in 0..1_500 {
        let values = [(); 3].map(|()| Some(random.u32(..1_100)).filter(|_| random.u8(..12) > 0));
        let scope = Value::from_iter(["a", "b", "c"].into_iter().zip(values)).to_string();
        let cells = |row: &Row| {
            row.iter()
                .zip(values)
                .filter(|(cell, _)| !cell.is_empty())
                .map(|(cell, value)| value.map(|value| cell.iter().any(|(low, high)| (*low..*high).contains(&value))))
                .collect::<Vec<_>>()
        };
        let left = (2..).zip(rows.iter().map(cells)).filter(|(_, cells)| !cells.contains(&Some(false)));
        let left: Vec<_> = left.map(|(row, cells)| (!cells.contains(&None)).then_some(row)).collect();
        assert_eq!(all.rows_for(&scope, "{}"), left.iter().copied().collect(), "{scope}");
        for rule in [&first, &unprojected] {
            assert_eq!(rule.rows_for(&scope, "{}"), left.iter().take(1).copied().collect(), "{scope}");
        }
        counts[left.len().min(2)] += 1;
    }
    assert!(counts.iter().all(|count| *count > 100), "{counts:?}");
}

#[test]
fn fuel_hardly_grows_with_the_rows_or_with_what_else_the_scope_holds() {
    let fuel = |rows: usize, padding: usize| {
        let line = |n: usize| format!("Z{},[{}..{}),t{n},{n}\n", n / 50, n % 50, n % 50 + 1);
        let rule = load(
            &source(&format!("zone,weight,then tags,then fee\n{}", String::from_iter((0..rows).map(line)))).unwrap(),
        );
        let scope = json!({"zone": format!("Z{}", rows / 50 - 1), "weight": 49.5, "lines": vec![1; padding]});
        let evaluation = rule.tags(&Call::new(&scope.to_string()));
        assert_eq!(evaluation.outcome.unwrap(), [format!("t{}", rows - 1)]);
        evaluation.fuel
    };
    assert!(fuel(30_000, 0) < fuel(1_000, 0) * 5 / 4);
    assert_eq!(fuel(1_000, 10_000), fuel(1_000, 0));
}

#[test]
fn a_source_is_a_table_only_if_what_runs_is_what_the_table_says() {
    let stored =
        String::from_utf8(RuleCode::Source(source("x,then tags\n> 5,review").unwrap()).into_stored().unwrap()).unwrap();
    let table = |stored: &str| table_of(&RuleCode::from_stored(stored.into()).unwrap().source().unwrap().unwrap());
    assert!(table(&stored).is_some());
    for (old, new) in [
        (r#"\"points\":[\"5\"]"#, r#"\"points\":[\"6\"]"#),
        (r#"\"when\":[0]"#, r#"\"when\":[9]"#),
        ("search(1)", "search(0)"),
        (r#""module":1"#, r#""module":2"#),
    ] {
        assert!(stored.contains(old) && table(&stored.replace(old, new)).is_none(), "{old}");
    }
}

fn with_hit(text: &str, hit: Hit) -> pointsman_rules::Source {
    let mut table = table_of(&source(text).unwrap()).unwrap();
    table.hit = hit;
    source_of("rates.csv", &table)
}
