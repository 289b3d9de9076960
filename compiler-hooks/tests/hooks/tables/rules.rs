//! A table as a rule.

use fastrand::Rng;
use pointsman_rules::RuleCode;
use pointsman_rules::table::in_source as table_of;
use pointsman_rules::{Call, ErrorKind, Hit, Options, Sandbox};
use serde_json::{Value, json};

use super::{load, quoted, source, value};

#[test]
fn numbers_compare_exactly_and_quoted_text_by_its_characters() {
    for (cell, fitting, others, failing) in [
        ("2.5", r#"2.5 2.50 25e-1 "2.5" "2.500""#, "2.5000000000000000001", r#""02.5" "2,5" [2.5] true null"#),
        ("9007199254740993", r#"9007199254740993 "9007199254740993" 9.007199254740993E+15"#, "9007199254740992", "{}"),
        ("> 0.1", r#"0.10000000000000000001 1e300 "0.2""#, "0.1 0.09999999999999999999 -0", "1e999"),
        ("0", r#"0 -0 "-0" 0.0"#, "1e-300", r#"false "" null"#),
        ("\"2.10\"", r#""2.10""#, r#"2.10 "2.1""#, "true"),
        ("007", r#""007""#, r#""7""#, "7"),
        ("1e3", r#""1e3""#, r#""true""#, "1000"),
        ("TRUE", r#"true "true""#, "false", r#"1 "TRUE""#),
        ("Yes", r#"true "Yes" "yes" "YES""#, r#"false "No""#, "1"),
        ("not(no)", r#"true "Yes""#, r#"false "No""#, "0 null"),
        ("null", "null", r#""null" 0 []"#, "1e999"),
        ("not(missing)", r#""" 0 []"#, "", "null"),
        ("\"null\"", r#""null""#, r#""NULL""#, "null"),
        (
            "2030-01-02",
            r#""2030-01-02" "2030-01-02T01:00+01:00" "2030-01-01T24:00Z""#,
            r#""2030-01-02T00:00:00.0001Z""#,
            r#""now" "02.01.2030" 20300102"#,
        ),
        ("[\"01000\"..\"01999\"]", r#""01000" "01500""#, r#""02000""#, "1500"),
        ("AB–12, 100", r#""AB-12" "AB\u201112" "ＡＢ-12\u200b" 100"#, r#""ab-12" "\u0410B-12" 12"#, "true"),
        ("\"AB-12\"", r#""AB-12""#, r#""AB\u201112""#, "12"),
        ("Köln, O’Neil", r#""Ko\u0308ln" "O'Neil" "Köln\u00a0""#, r#""Koln""#, r#"["Köln"]"#),
    ] {
        let rule = load(&source(&format!("x,then tags\n{},yes", quoted(cell))).unwrap());
        for (values, tag) in [(fitting, Ok("yes")), (others, Ok("default")), (failing, Err(ErrorKind::Exception))] {
            for value in values.split_terminator(' ') {
                let tags = rule.tags(&Call::new(&format!("{{\"x\": {value}}}"))).outcome.map_err(|why| why.kind);
                assert_eq!(tags, tag.map(|tag| vec![tag.to_owned()]), "{value} for {cell}");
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
        (r#","weight":"s3cret""#, "text"),
        (r#","weight":1e999"#, "too large"),
    ] {
        let error = value(&rule, &format!(r#"{{"kind":"parcel"{weight}}}"#)).unwrap_err();
        let (message, place) = (error.to_string(), error.place.unwrap());
        assert!(message.starts_with("`rates.csv`, cell A2: ") && message.contains("`weight`"), "{message}");
        assert!(message.contains(&format!(" is {said}")) && !message.contains("s3cret"), "{message}");
        assert_eq!((error.kind, place.cell.as_deref(), place.row), (ErrorKind::Exception, Some("A2"), Some(2)));
    }
}

#[test]
fn a_field_is_only_ever_the_scopes_own() {
    let rule = load(
        &source("a.length,constructor.name,__proto__,b[1],then tags\n2,,,,length\n,Object,,,name\n,,x,,own\n,,,y,item\nmissing,missing,missing,missing,none")
            .unwrap(),
    );
    let tags = |scope: &str| rule.tags(&Call::new(scope)).outcome.unwrap().concat();
    assert_eq!(tags(r#"{"a": "xy", "b": "xy"}"#), "none");
    assert!(value(&rule, r#"{"a": [1, 2]}"#).unwrap_err().message.contains("`=COUNTA(…)`"));
    assert_eq!(
        [r#"{"a": {"length": 2}}"#, r#"{"__proto__": "x"}"#, r#"{"b": ["x", "y"]}"#, "7"].map(tags),
        ["length", "own", "item", "none"]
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
fn under_hit_all_fuel_is_linear_in_the_rows_that_fit() {
    let text = format!(
        "hit: all\nv,then tags,then fee\n{}",
        String::from_iter((0..8_000).map(|n| format!(">= {n},t{},{n}\n", n % 200)))
    );
    let rule = load(&source(&text).unwrap());
    let fuel = |rows: u64| {
        let scope = json!({"v": rows - 1}).to_string();
        let (tags, value) = (rule.tags(&Call::new(&scope)), rule.value(&Call::new(&scope)));
        assert_eq!(value.outcome.unwrap().unwrap().matches("fee").count() as u64, rows);
        assert_eq!(tags.outcome.unwrap().len(), 200);
        [tags.fuel / rows, value.fuel / rows]
    };
    let (few, many) = (fuel(1_000), fuel(8_000));
    assert!(many[0] <= few[0] && many[1] < few[1] * 11 / 10, "{few:?} {many:?}");
}

#[test]
fn a_stored_table_that_is_damaged_is_neither_run_nor_proved() {
    let code = RuleCode::Source(source("x,then tags,then y\n> 5,review,=x+1").unwrap());
    let stored = String::from_utf8(code.into_stored().unwrap()).unwrap();
    let opened = |stored: &str| RuleCode::from_stored(stored.into()).unwrap().source().unwrap().unwrap();
    assert!(table_of(&opened(&stored)).is_some());
    for (old, new) in [
        (r#"\"format\":2"#, r#"\"format\":3"#),
        (r#"\"when\":[0]"#, r#"\"when\":[9]"#),
        (r#"[\"+\",[0,1]]"#, r#"[\"+\",[0,2]]"#),
        (r#"[\"+\",[0,1]]"#, r#"[\"+\",[0]]"#),
        (r#"[\"+\",[0,1]]"#, r#"[\"EVAL\",[0,1]]"#),
        (r#"{\"value\":{\"number\":\"1\"}}"#, r#"{\"output\":{\"table\":0,\"output\":0}}"#),
    ] {
        let damaged = opened(&stored.replace(old, new));
        assert!(stored.contains(old) && table_of(&damaged).is_none(), "{old}");
        assert!(Sandbox::new().unwrap().load(&damaged).unwrap_err().message.contains("is damaged"), "{old}");
    }
}

fn with_hit(text: &str, hit: Hit) -> pointsman_rules::Source {
    source(text).unwrap().hit(hit).unwrap()
}
