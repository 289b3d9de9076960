//! The row that closes a gap.

use serde_json::{Value, json};

use super::{Desk, write};

fn closing_rows(reply: &Value) -> Vec<Vec<&str>> {
    let rows = reply["findings"].as_array().unwrap().iter().filter_map(|own| own["closing_row"].as_object());
    rows.filter(|row| !row.is_empty()).map(|row| row.values().map(|cell| cell.as_str().unwrap()).collect()).collect()
}

#[test]
fn it_says_just_what_the_gap_has() {
    let desk = Desk::new();
    for (table, expected) in [
        ("n|then x\n< 1.125|a\n> 5|b", vec!["[1.1250..5]"]),
        ("day|then x\n< 2030-01-01|a\n>= 2030-02-01|b", vec!["[2030-01-01..2030-02-01)"]),
        ("kind|then x\nmeal, \"2.10\", \"any\"|a", vec!["not(meal, \"2.10\", \"any\")"]),
        ("paid|then x\ntrue|a", vec!["false"]),
        ("n from|n to|then x\n|2|a\n5||b", vec!["2", "5"]),
        ("n|then x\n<= budget|a", vec!["> budget"]),
    ] {
        desk.scratch.write("own.csv", table);
        assert_eq!(closing_rows(&desk.edit("own.csv", json!([])))[0], expected, "{table}");
    }
}

#[test]
fn adding_such_rows_completes_any_table_and_none_of_them_is_refused_or_dead() {
    let cells = [
        &["-", "< 3", ">= 7", "[2..5)", "4", "(6..9]", "1, 8"][..],
        &["-", "DE", "AT, CH", "not(DE, FR)", "\"de\"", "missing"],
        &["-", "Yes", "No"],
        &["-", "< 2030-01-01", ">= 2031-06-01", "[2030-03-01..2030-04-01)"],
    ];
    let (desk, mut added) = (Desk::new(), 0);
    for seed in 0..25 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rows = vec![vec!["n", "land", "paid", "day", "then x"]];
        rows.extend((0..4).map(|_| cells.iter().map(|own| own[random.usize(..own.len())]).chain(["a"]).collect()));
        desk.scratch.write("own.csv", "");
        let mut reply = desk.edit("own.csv", json!([write("", (1, 0), json!(rows))]));
        let count = |reply: &Value, code: &str| {
            reply["findings"].as_array().unwrap().iter().filter(|own| own["code"] == code).count()
        };
        let dead = count(&reply, "row-never-fires");
        for row in rows.len() + 1.. {
            let Some(closing) = closing_rows(&reply).into_iter().next() else { break };
            let closing = json!([([closing, vec!["b"]].concat())]);
            reply = desk.edit("own.csv", json!([write("", (row, 0), closing.clone())]));
            assert_eq!(
                [count(&reply, "row-never-fires"), count(&reply, "rule-does-not-compile")],
                [dead, 0],
                "seed {seed}: {closing}"
            );
            added += 1;
        }
        assert_eq!(count(&reply, "table-gap") + count(&reply, "rule-does-not-compile"), 0, "seed {seed}: {reply}");
    }
    assert!(added > 50, "{added}");
}
