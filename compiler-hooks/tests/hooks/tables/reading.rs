//! Cells and text files as people write them.

use pointsman_rules::table::in_source as table_of;
use pointsman_rules::{ErrorKind, Sandbox};
use pointsman_tables::Table;
use serde_json::json;

use super::{load, quoted, source, value};

const CLEAN: &str = "country,weight,then tags,then fee\n\"DE, FR\",[0..2.5),parcel,4.90\nÖsterreich,-,abroad,1250.50\n";

fn table(bytes: &[u8]) -> Table {
    table_of(&Sandbox::new().unwrap().read_table("rates.csv", bytes).unwrap()).unwrap()
}

fn assert_same(clean: &Table, other: &Table, case: &str) {
    let difference = clean.diff(other, None);
    assert!(difference.is_complete && difference.changes.is_empty(), "{case}: {difference:?}");
}

#[test]
fn a_file_as_it_was_saved_means_what_the_clean_one_does_and_counts_rows_as_a_spreadsheet() {
    let lines: Vec<_> = CLEAN.lines().collect();
    let semicolons = "country;weight;then tags;then fee\nDE, FR;[0..2,5);parcel;4,90\nÖsterreich;;abroad;1.250,50";
    for (text, rows) in [
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")), [2, 3]),
        (CLEAN.replace('\n', "\r"), [2, 3]),
        (semicolons.to_owned(), [2, 3]),
        (format!("sep=;\n{}", semicolons.replace("1.250", "1\u{a0}250")), [3, 4]),
        (semicolons.replace(';', "\t"), [2, 3]),
        (format!("\r\n\r\n{}", lines.join("\r\n\r\n,,,\r\n")), [6, 9]),
        (format!("Then and now: rates; 2030\n\"valid\nfrom May\",,,\n\n{CLEAN}"), [5, 6]),
        (String::from_iter(lines.iter().map(|line| format!(",{},,\n", line.replace(",then t", ",,then t").replace(",par", ",,par").replace(",abr", ",,abr")))), [2, 3]),
        (" country , weight ,THEN Tags, then:  fee\n  \" DE ,FR\" ,\u{a0}[ 0 .. 2.5 [ , parcel , 4.9\nO\u{308}sterreich, – ,abroad,\"1,250.5\"".to_owned(), [2, 3]),
        (format!("# why,{}\nnew,{}\nsee below\n# why,{0}\n,{}", lines[0], lines[1], lines[2]), [2, 5]),
    ] {
        let read = table(text.as_bytes());
        assert_same(&table(CLEAN.as_bytes()), &read, &text);
        assert_eq!(read.rows().next().unwrap().1, rows, "{text}");
    }
    let utf_16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(table(&utf_16), table(CLEAN.as_bytes()));
}

fn of_cell(cell: &str) -> String {
    format!("x,then tags\n{},t", quoted(cell))
}

#[test]
fn a_test_can_be_written_in_several_ways() {
    for alike in [
        ">= 0.15|>=15%|≥ .15|=> 15 %|>= 1.5E-01|not(< 0.15)",
        "(1..2]|]1..2]|(1,0 .. 2,00]|(1…2]",
        "1, 2, 3|1,2,3|3 ,2.0, = 1|1,\n2, 3",
        "not(DE)|!= DE|<> \"DE\"|NOT (DE)|≠ “DE”|not('DE')",
        "007,008|\"007\", \"008\"|=\"007\", 008",
        "\"a, b\"|„a, b“",
        "15\" screen, it's, Congo (DRC), 's-Hertogenbosch|\"15\\\" screen\", \"it's\", \"Congo (DRC)\", \"'s-Hertogenbosch\"",
        "00-950, 1.2.3, 10:30, March|\"00-950\", \"1.2.3\", \"10:30\", \"March\"",
        "< -5|< −5|<-5.",
        "> 2030-01-02|> date(\"2030-01-02\")|> 2030-01-02 01:00+01",
        "true|TRUE|=TRUE",
        ">= 5|≧５|>= 2 + 3 * 1|=\">= \" & 5",
        "-||—",
    ] {
        let mut tables = alike.split('|').map(|cell| (table(of_cell(cell).as_bytes()), cell));
        let (clean, _) = tables.next().unwrap();
        tables.for_each(|(other, cell)| assert_same(&clean, &other, cell));
    }
}

#[test]
fn what_could_be_misread_is_refused_by_its_cell() {
    for (cells, why) in [
        (
            "1,500|1,5|>= 2,5|>= 1,500|100,200,300|1,250.50|7, 1,5|12,5%|$1,500|1.250,50|not(1,500)",
            "could be one number or a list",
        ),
        ("[1,500..2000]", "could have decimals or thousands"),
        ("$5|5 €|1 500|1'500|+49|(5)x|1.23457E+11|'5|EUR 5|> 1.234.567", "is no "),
        ("01/02/2030|> 1.2.2030|2030/01/02|1-Feb-2030|Feb 1, 2030|2030-02-30|2030-1-2|date(\"soon1\")", "is no date"),
        ("1-5|1..5|0.5 – 2|1 to 5|10%-20%", "looks like a range"),
        ("[1..5|[1, 5]|[1..2030-01-01]|[1...5]", "is no range"),
        ("[5..1]|[1..1)", "holds nothing"),
        ("> a b c|> 5 and < 10|>= 5 kg|[01000..01999]|< true", "compares with what is no number"),
        ("\"DE|\"DE\" or \"FR\"|not(DE", "is not closed"),
        ("DE,|DE,,FR|not()|>=", "lacks a value"),
        ("DE, -|DE, not(FR)", "must be the whole cell"),
        ("DE; FR|DE\nFR", "has a semicolon or a line break"),
        ("#N/A|#REF!|#DIV/0!|####|Err:502|NaN", "sign of an error"),
        ("contains(?)|? > 5|x >= 5|$ < 2", "looks like a formula"),
        ("*", "any value"),
        ("WAHR", "true or false"),
    ] {
        for cell in cells.split('|') {
            let error = source(&of_cell(cell)).expect_err(cell);
            assert_eq!(error.kind, ErrorKind::Compile);
            assert!(error.message.starts_with("`rates.csv`, cell A2: ") && error.message.contains(why), "{error}");
        }
    }
}

#[test]
fn an_output_is_a_number_only_where_that_is_sure() {
    let output = |cell: &str| {
        source(&format!("then out\n{}", quoted(cell))).map(|own| value(&load(&own), "{}").unwrap()["out"].clone())
    };
    for (cell, wanted) in [
        ("4,90", json!(4.9)),
        ("1,250,000", json!(1_250_000)),
        ("2.125", json!(2.125)),
        ("7.5%", json!(0.075)),
        ("\"4.90\"", json!("4.90")),
        ("=\"007\"", json!("007")),
        ("3-5", json!("3-5")),
        ("2030-01-02", json!("2030-01-02")),
        ("\"Fast\", they say", json!("\"Fast\", they say")),
    ] {
        assert_eq!(output(cell), Ok(wanted));
    }
    for cell in ["1,500", "€4.90", "01/02/2030", "#VALUE!"] {
        assert!(output(cell).unwrap_err().message.contains("cell A2"), "{cell}");
    }
}

#[test]
fn a_mistake_in_the_layout_is_named_with_its_place() {
    for (text, said) in [
        ("x;then fee\n1;1.500", "cell B2: `1.500` could have decimals or thousands"),
        ("x,then fee\n1,1.500\n2,\"4,90\"", "cell B2: `1.500` could have decimals or thousands"),
        ("x,then fee\nDE,4,90", "cell C2: `90` stands under no heading"),
        ("x,then tags\n1,a\nPrices are net", "cell A3: `Prices are net` is in a row that gives nothing"),
        ("x,then tags,then fee\n,,$\n1,a,2", "cell C2: `$` is in a row with no test and no tags"),
        ("len(name),then tags\n1,a", "cell A1: `len(name)` is no field's name"),
        ("x,then_fee,then tags\n1,2,a", "cell B1: `then_fee` is no field's name"),
        ("x,then tag\n1,a", "cell B1: `then tag` is probably meant to be `then tags`"),
        ("then fee,x,then fee\n1,2,3", "cell C1: `then fee` is the second heading"),
        ("Hit: some\nx,then tags\n1,a", "cell A1: `Hit: some` is no hit policy"),
        ("x,then tags\n", "cell A1: `x` starts the headings, but no row follows"),
        ("x,then tags\n\"> \"\"a\"\"\",a\n5,b", "cell A3: `5` is a number or a date, but A2 orders this field as text"),
        ("x,then tags\n*,a\n\n1-5,b", "cell A2: `*` may be"),
        ("x,then tags\n*,a\n\n1-5,b", "cell A4: `1-5` looks"),
        ("x,then note\n1,\"big\n2,small\n", "line 2 has a cell that starts with a quote"),
        ("x,then note\n1,\"big\n2,\"small\"\n", "line 2 has a cell that starts with a quote"),
        ("x,tags\n1,a", "has no heading like `then tags`"),
        ("", "has no heading like `then tags`"),
    ] {
        let error = source(text).expect_err(text).message;
        assert!(error.contains("`rates.csv`") && error.contains(said), "{error}");
    }
    let latin_1 = Sandbox::new().unwrap().read_table("rates.csv", b"x,then tags\nDE,a\n\xd6,b").unwrap_err();
    assert!(latin_1.message.contains("line 3 is not UTF-8 text"), "{latin_1}");
}

#[test]
fn a_table_past_its_limits_is_refused() {
    let wide = String::from_iter((0..256).map(|column| format!("c{column},"))) + "then tags\n";
    let sparse = wide.replacen("c0,", "", 1) + &"1\n".repeat(4_000);
    for (text, said) in [(wide + "1", "more than 256 columns"), (sparse, "more than 1000000 cells")] {
        let error = source(&text).unwrap_err();
        assert!(error.kind == ErrorKind::Limit && error.message.contains(said), "{error}");
    }
}
