//! Edits to a table's file, read back by the host and by another program.

use serde_json::{Value, json};

use super::{Desk, write};
use crate::support::{Output, repository, venv};

const RATES: &str = "Our rates";

fn moving(sheet: &str, lines: &str, (at, count): (usize, usize), before: usize) -> Value {
    json!({"move": {"sheet": sheet, "lines": lines, "at": at, "count": count, "before": before}})
}

fn shift(how: &str, sheet: &str, lines: &str, (at, count): (usize, usize)) -> Value {
    json!({how: {"sheet": sheet, "lines": lines, "at": at, "count": count}})
}

impl Desk {
    fn python(&self, arguments: &[&str]) -> Output {
        Output::of(venv("python").args(arguments).current_dir(self.scratch.path(""))).expect(0, &[])
    }

    fn peer(&self, script: &str, arguments: &[&str]) -> Output {
        self.python(&[&[repository("tests/peers").join(script).to_str().unwrap()], arguments].concat())
    }

    fn value(&self, file: &str, scope: Value) -> Value {
        self.ask("evaluate", &[file], json!({"scope": scope, "want": "value"}))["value"].take()
    }
}

#[test]
fn a_moved_row_takes_along_its_formats_its_comment_and_the_value_that_it_shared() {
    let desk = Desk::new();
    desk.peer("dressed_workbook.py", &[]);
    desk.edit("dressed.xlsx", json!([moving(RATES, "rows", (4, 1), 2)]));
    let held = desk.peer("dressed_workbook.py", &["dressed.xlsx"]).json();
    assert_eq!(
        [&held["rows"][1], &held["rows"][4]],
        [&json!(["hotel", "review", 30, "=C2*Factor"]), &json!(["-", "review", 40, "=C5*Factor"])]
    );
    for (what, expected) in [
        ("formats", json!(vec!["0.00 €"; 4])),
        ("merged", json!([])),
        ("choices", json!(["B2:B5", "A4"])),
        ("comments", json!({"A2": "Agreed in March"})),
        ("notes", json!([2, "=SUM('Our rates'!C2:C5)", "='Our rates'!C4", "=PI()"])),
        ("chart", json!("'Our rates'!$C$2:$C$5")),
        ("custom", json!("<ledger>kept</ledger>")),
    ] {
        assert_eq!(held[what], expected, "{what}");
    }
}

#[test]
fn columns_and_sheets_move_with_all_that_refers_to_them() {
    let desk = Desk::new();
    desk.peer("dressed_workbook.py", &[]);
    let own = "import openpyxl; b = openpyxl.load_workbook('dressed.xlsx'); s = b['Our rates']";
    let widen = "s.column_dimensions['B'].width = 44; s.print_area = 'A1:D5'; b.save('dressed.xlsx')";
    desk.python(&["-c", &format!("{own}; {widen}")]);
    let edits = json!([
        moving(RATES, "columns", (1, 1), 4),
        shift("insert", RATES, "columns", (0, 2)),
        shift("remove", RATES, "columns", (0, 1)),
        {"place_sheet": {"sheet": "A & <B>", "place": 0}},
        {"place_sheet": {"sheet": "Gone", "place": 1}},
        {"place_sheet": {"sheet": "Notes", "place": 0}},
        {"remove_sheet": {"sheet": "Gone"}},
        write("A & <B>", (2, 1), json!([["7"]])),
    ]);
    desk.edit("dressed.xlsx", edits);
    let facts = "b.sheetnames, list(s.values)[3], s.column_dimensions['E'].width, s.print_area, s['B4'].comment.text, b['A & <B>']['B2'].value";
    let held = desk.python(&["-c", &format!("{own}; import json; print(json.dumps([{facts}]))")]).json();
    let row = json!([null, "hotel", 30, "=C4*Factor", "review"]);
    assert_eq!(held, json!([["Notes", "A & <B>", RATES], row, 44.0, "'Our rates'!$B$1:$E$5", "Agreed in March", 7]));
    assert_eq!(desk.value("dressed.xlsx", json!({"kind": "bus"})), json!({"tags": ["review"], "fee": 40, "gross": 80}));
}

#[test]
fn a_cell_says_what_was_typed_whatever_its_format_and_its_neighbours() {
    let desk = Desk::new();
    let rows = json!([
        ["day", "size", "then tags", "then fee"],
        [{"date": "2030-01-31"}, {"v": 5, "format": "\">= \"0"}, "pay", {"v": 0.5, "format": "0%"}],
        ["-", "-", null, 2],
    ]);
    desk.scratch.write("books.json", json!({"own.xlsx": {"sheets": [["S", rows]], "merged": ["C2:C3"]}}));
    desk.peer("workbook_of.py", &[]);
    let edits = json!([write("S", (2, 0), json!([["7", "9"]])), write("S", (3, 2), json!([["ask", "1.500"]]))]);
    let reply = desk.edit("own.xlsx", edits);
    assert_eq!(
        reply["sheets"][0]["cells"].as_array().unwrap()[1..],
        [json!(["7", "9", "pay", "0.5"]), json!(["-", "-", "ask", "1.500"])]
    );
    assert!(reply["findings"][0]["message"].as_str().unwrap().contains("`1.500` could have decimals or thousands"));
    // The cells come unasked only if they are not as they were typed.
    let has_cells = |text: &str| {
        desk.ask("sheets", &["own.xlsx"], json!({"edits": [write("S", (3, 3), json!([[text]]))]}))["sheets"][0]["cells"]
            .is_array()
    };
    assert_eq!(["4.5", "4.50", " x ", "@x"].map(has_cells), [false, true, true, true]);
}

#[test]
fn an_excel_table_keeps_its_headings_and_is_never_left_with_other_columns() {
    let desk = Desk::new();
    let make = "import xlsxwriter; b = xlsxwriter.Workbook('own.xlsx'); \
                b.add_worksheet('S').add_table('A1:B2', {'data': [['x', 1]], 'columns': [{'header': 'a'}, {'header': 'fee'}]}); b.close()";
    desk.python(&["-c", make]);
    desk.edit("own.xlsx", json!([write("S", (1, 1), json!([["then fee"]])), shift("insert", "S", "columns", (0, 1))]));
    let show =
        "import openpyxl; t = openpyxl.load_workbook('own.xlsx')['S'].tables['Table1']; print(t.ref, t.column_names)";
    desk.python(&["-c", show]).expect(0, &["B1:C2 ['a', 'then fee']"]);
    let refusal = desk.ask("sheets", &["own.xlsx"], json!({"edits": [moving("S", "columns", (1, 1), 3)]}));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("Excel table"), "{refusal}");
}

#[test]
fn no_order_of_moves_and_insertions_changes_an_answer() {
    let desk = Desk::new();
    for seed in 0..12 {
        let (mut random, (file, sheet)) =
            (fastrand::Rng::with_seed(seed), [("own.xlsx", "Rules"), ("own.csv", "")][seed as usize % 2]);
        let line = |row: usize| {
            json!([format!("k{row}"), row.to_string(), format!("=B{row}*10+$B$3"), format!("=SUM(B$2:B$7)+C{row}")])
        };
        let cells = Vec::from_iter([json!(["key", "then a", "then b", "then c"])].into_iter().chain((2..8).map(line)));
        desk.scratch.write(file, "");
        let mut edits = vec![write(sheet, (1, 0), json!(cells))];
        let mut size = [("rows", 2, 8), ("columns", 0, 4)];
        for _ in 0..10 {
            let (lines, first, end) = &mut size[random.usize(..2)];
            let at = random.usize(*first..*end);
            if *lines == "rows" && at > *first && random.bool() {
                *end += 1;
                edits.push(shift("insert", sheet, lines, (at, 1)));
            } else {
                edits.push(moving(sheet, lines, (at, random.usize(1..=*end - at)), random.usize(*first..=*end)));
            }
        }
        desk.edit(file, json!(edits));
        for row in 2..8 {
            let expected = json!({"a": row, "b": row * 10 + 3, "c": row * 10 + 30});
            let mut given = desk.value(file, json!({"key": format!("k{row}")}));
            given.as_object_mut().unwrap_or_else(|| panic!("seed {seed}")).remove("tags");
            assert_eq!(given, expected, "seed {seed}: {edits:?}");
        }
    }
}

#[test]
fn an_edit_beyond_a_sheet_is_refused() {
    let desk = Desk::new();
    desk.scratch.write("own.csv", format!("a{}then b\n1,2", ",".repeat(10_000)));
    for (edit, cause) in [
        (write("", (1_000_000, 0), json!([["x"]])), "larger than"),
        (write("", (0, 0), json!([["x"]])), "no row 0"),
        (write("Other", (1, 0), json!([["x"]])), "no sheet `Other`"),
        (shift("insert", "", "columns", (0, 16_383)), "at most"),
        (moving("", "rows", (1, 4_000_000_000), 2), "rows are 1 to"),
        (json!({"place_sheet": {"sheet": "More", "place": 0}}), "only one sheet"),
    ] {
        let reply = desk.ask("sheets", &["own.csv"], json!({"edits": [edit]}));
        assert!(reply["error"]["message"].as_str().is_some_and(|own| own.contains(cause)), "{cause}: {reply}");
    }
}
