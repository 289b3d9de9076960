//! What a change would do to a file of past scopes.

use serde_json::{Value, json};

use crate::support::{Output, Scratch, venv};

fn refunds() -> Scratch {
    let scratch = Scratch::new();
    let rule = |share: &str| format!("({{tags: [input.receipt ? 'pay' : 'ask'], refund: input.amount * {share}}})");
    scratch.write("old.js", rule("0.8")).write("new.js", rule("0.08"));
    scratch
}

fn effects(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("effect {arguments} --json")).expect(1, &[]).json()
}

#[test]
fn a_refund_that_is_cut_to_a_tenth_shows_in_money_however_the_file_was_saved() {
    let scratch = refunds();
    let workbook = "
import openpyxl
book = openpyxl.Workbook()
book.active.append(['Notes'])
sheet = book.create_sheet('March')
for row in [['Claims in March'], [], ['Amount', 'Receipt'], [100, True], [], [1250.5, False], ['Total', '=A4+A6']]:
    sheet.append(row)
book.save('past.xlsx')";
    Output::of(venv("python").args(["-c", workbook]).current_dir(scratch.path(""))).expect(0, &[]);
    let lines = [r#"{"amount": 100, "receipt": true}"#, r#"{"amount": 1250.5, "receipt": false}"#];
    let files = [
        ("past.jsonl", format!("\u{feff}{}\r\n\r\n{}", lines[0], lines[1])),
        ("past.json", format!("[{}]", lines.join(",\n"))),
        ("past.csv", "amount,receipt\n100,true\n1250.5,false\n".to_owned()),
        (
            "german.csv",
            "\u{feff}Claims;;\r\n;;\r\nName;AMOUNT;Receipt\r\nAna;100;TRUE\r\n;;\r\nBen;1250,5;FALSE\r\n".to_owned(),
        ),
        ("past.tsv", "Amount\tReceipt\n100\tYes\nAmount\tReceipt\n1250.50\tno\n".to_owned()),
    ];
    files.iter().for_each(|(name, text)| _ = scratch.write(name, text));
    scratch.write("paid.js", "({tags: ['pay'], refund: input.amount * 0.8})");
    for name in files.iter().map(|(name, _)| *name).chain(["past.xlsx"]) {
        let found = effects(&scratch, &format!("old.js new.js {name}"));
        let refund = &found["outputs"][0];
        let figures = json!([
            found["decisions"],
            found["route_changed"],
            refund["before"],
            refund["after"],
            refund["difference"]
        ]);
        assert_eq!(figures.to_string(), "[2,0,1080.4,108.04,-972.36]", "{name}");
        assert_eq!(effects(&scratch, &format!("old.js paid.js {name}"))["route_changed"], 1, "{name}");
    }
    scratch.run("effect old.js new.js past.csv").expect(1, &["refund: 1080.4 → 108.04 (-972.36)", "past.csv, row 3"]);
    scratch.run("effect old.js old.js past.csv").expect(0, &["1080.4, as before"]);
}

#[test]
fn no_stays_text_among_other_words_and_where_a_rule_looks_for_it() {
    let scratch = Scratch::new();
    scratch.write("old.js", "'none'").write("past.csv", "country,answer\nNO,No\nDE,No");
    scratch.write("new.js", "input.answer === 'No' ? input.country.toLowerCase() : 'other'");
    let routes = effects(&scratch, "old.js new.js past.csv")["routes"].take();
    assert_eq!([&routes[0]["after"][0], &routes[1]["after"][0]], ["de", "no"]);
}

#[test]
fn numbered_columns_are_a_list_unless_they_only_have_numbers_for_names() {
    let scratch = Scratch::new();
    scratch.write("old.js", "'none'").write("new.js", "JSON.stringify(input)");
    for (file, scope) in [
        ("lines[0].price,lines[1].price,lines[2].price\n5,7,", r#"{"lines":[{"price":5},{"price":7}]}"#),
        ("lines.1,lines.0\n7,5", r#"{"lines":[5,7]}"#),
        ("grid[1][1]\n5", r#"{"grid":[null,[null,5]]}"#),
        ("sales.2024,sales.2025\n5,7", r#"{"sales":{"2024":5,"2025":7}}"#),
        ("seat[0],seat.row\n5,7", r#"{"seat":{"0":5,"row":7}}"#),
    ] {
        scratch.write("past.csv", file);
        assert_eq!(effects(&scratch, "old.js new.js past.csv")["routes"][0]["after"][0], scope, "{file}");
    }
    scratch.write("past.csv", "a[60000]\n1").run("effect old.js new.js past.csv").expect(2, &["20000 places"]);
    scratch.write("past.csv", "a[0],b,a\n1,2,3").run("effect old.js new.js past.csv").expect(2, &["the field `a`"]);
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_its_cause() {
    let scratch = refunds();
    for (name, text, cause) in [
        ("a.csv", "amount,receipt\n\n\n1,250,true", "cell C4"),
        ("a.csv", "amount;receipt\n1.250;true", "cell A2"),
        ("a.csv", "amount,Amount\n1,2", "two of its columns"),
        ("a.csv", "price,paid\n1,2", "none of its first rows has a heading"),
        ("a.csv", "amount,receipt\n", "found no past decision"),
        ("a.jsonl", "{}\n{amount: 1}", "a.jsonl:2 is not JSON"),
        ("a.xlsx", "amount,receipt", "a.xlsx"),
    ] {
        scratch.write(name, text).run(&format!("effect old.js new.js {name}")).expect(2, &[cause]);
    }
    scratch.write("a.csv", "amount\n5").run("effect old.js new.js a.csv").expect(1, &["no column is `receipt`"]);
}

#[test]
fn a_rule_that_now_fails_is_a_changed_route_and_records_will_do_as_scopes() {
    let scratch = Scratch::with_copy_of("examples/expenses");
    scratch.run("run flow.json --context dinner.json --record runs.jsonl").expect(0, &[]);
    let found = effects(&scratch, "policy.xlsx new-policy.xlsx runs.jsonl");
    assert_eq!(json!([found["outputs"][0]["name"], found["outputs"][0]["difference"]]), json!(["refund", -20]));
    scratch.write("broken.js", "input.no.such");
    assert_eq!(effects(&scratch, "policy.xlsx broken.js runs.jsonl")["routes"][0]["after"], json!(["_exception"]));
}
