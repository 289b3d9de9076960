//! A table's file, written back by the library and read by another program.

use pointsman::Sandbox;
use pointsman::tables::{Entry, Workbook};
use serde_json::json;

use crate::support::{Output, Scratch, repository, venv};

fn text(text: &str) -> Entry {
    Entry::Text(text.to_owned())
}

fn open(name: &str, bytes: &[u8]) -> Workbook {
    Sandbox::new().unwrap().open_workbook(name, bytes).unwrap()
}

#[test]
fn an_edit_keeps_all_that_a_table_has_no_use_for_and_moves_what_refers_to_its_rows() {
    let scratch = Scratch::new();
    let peer = |file: Option<&str>| {
        let mut python = venv("python");
        Output::of(python.arg(repository("tests/peers/dressed_workbook.py")).args(file).current_dir(scratch.path("")))
            .expect(0, &[])
    };
    peer(None);
    let mut book = open("dressed.xlsx", &std::fs::read(scratch.path("dressed.xlsx")).unwrap());
    assert_eq!(book.sheets(), ["Our rates", "Notes"]);
    assert_eq!(book.cells("Our rates").unwrap()[&(5, 3)], Entry::Formula("=C5*Factor".to_owned()));

    book.remove_rows("Our rates", 3, 1).unwrap();
    book.insert_rows("Our rates", 3, 2).unwrap();
    let new = [
        ((3, 0), text("=1+<b> & _x0041_")),
        ((3, 1), text("pay")),
        ((3, 3), Entry::Formula("=ifs(n>1;0,5;true;2)".into())),
    ];
    book.write(
        "Our rates",
        new.into_iter().chain([((2, 2), Entry::Number("12.5".into())), ((2, 0), text("meal, snack"))]),
    )
    .unwrap();
    std::fs::write(scratch.path("edited.xlsx"), book.bytes()).unwrap();

    let held = peer(Some("edited.xlsx")).json();
    assert_eq!(held["rows"][2], json!(["\"=1+<b> & _x005F_x0041_\"", "pay", null, "=_xlfn.IFS(n>1,0.5,true,2)"]));
    let rows = [1, 3, 4, 5].map(|row| held["rows"][row].clone());
    let expected = json!([
        ["meal, snack", "pay", 12.5, "=C2*Factor"],
        [null, null, null, null],
        ["hotel", "review", 30, "=C5*Factor"],
        ["-", null, 40, "=C6*Factor"]
    ]);
    assert_eq!(json!(rows), expected);
    for (what, expected) in [
        ("formats", json!(["0.00 €", "0.00 €", "0.00 €"])),
        ("merged", json!(["B5:B6"])),
        ("choices", json!(["B2:B6"])),
        ("colours", json!([["C2:C6", "C2>$C$5"]])),
        ("comments", json!({"A5": "Agreed in March"})),
        ("notes", json!([2, "=SUM('Our rates'!C2:C6)", "='Our rates'!#REF!", "=PI()"])),
        ("last", json!("'Our rates'!$C$6")),
        ("chart", json!("'Our rates'!$C$2:$C$6")),
        ("custom", json!("<ledger>kept</ledger>")),
    ] {
        assert_eq!(held[what], expected, "{what}");
    }
    for (kind, gross) in [("snack", json!(25)), ("=1+<b> & _x0041_", json!(0.5)), ("taxi", json!(80))] {
        scratch.write("scope", json!({"kind": kind, "n": 2}));
        assert_eq!(scratch.run("eval edited.xlsx --scope scope --value").json()["gross"], gross, "{kind}");
    }
}

#[test]
fn a_text_file_keeps_its_separator_and_its_notes_and_a_failed_edit_changes_nothing() {
    let before = "\u{feff}Rates for 2030;;\r\nkind;then fee;then gross\r\nmeal;4,90;=B3*2\r\n";
    let mut book = open("rates.csv", before.as_bytes());
    for (row, entry) in
        [(0, text("a")), (3, Entry::Number("4,9".into())), (3, Entry::Formula("B3".into())), (2, Entry::Empty)]
    {
        assert!(book.write("", [((row, 1), entry.clone()), ((row, 2), entry)]).is_err());
    }
    assert!(book.insert_rows("Sheet1", 1, 1).is_err());
    assert_eq!(book.bytes(), before.as_bytes());
    book.insert_rows("", 3, 1).unwrap();
    book.write("", [((3, 0), text("@SUM(1)")), ((3, 1), Entry::Number("1.125".into()))]).unwrap();
    assert_eq!(
        str::from_utf8(book.bytes()).unwrap(),
        before.replace("meal", "\"\"\"@SUM(1)\"\"\";1.1250;\r\nmeal").replace("B3", "B4")
    );
}
