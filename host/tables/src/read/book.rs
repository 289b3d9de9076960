//! Which sheets are tables, and how they feed each other.

use std::collections::BTreeSet;

use pointsman_base::{ErrorKind, Finding};
use pointsman_table_lang::book::{Book, FORMAT, MOST_COLUMNS, MOST_TESTS, Outlet, Spot, Subject};
use pointsman_table_lang::text::bare_name;

use super::cell::CellReader;
use super::headings::Heading;
use super::rows::{self, Mistakes};
use super::words::Names;
use crate::Error;
use crate::file::{Content, Document, MOST_CELLS, Sheet, errors};
use crate::formulas::{Formulas, Head};
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};
use crate::table::place_of;
use crate::values::Notation;

const SHOWN_MISTAKES: usize = 20;
const SHOWN_BYTES: usize = 60;

static INSTRUCTIONS: Pattern =
    Pattern::new(|| pattern(r"^(?:readme|howto.*|instructions?|help|legend|guide|about|changelog|anleitung)$"));

/// Whether a sheet that seems to have headings only explains a table, or holds samples for one. Instructions may have
/// a line that starts with "Then", or one that says what a heading means.
fn is_about_a_table(sheet: &Sheet, top: u32) -> bool {
    let line = Vec::from_iter(sheet.lines[&top].values());
    let is_instruction =
        |own: &&Content| own.text().starts_with("Then ") && own.output_name().is_some_and(|name| name.contains(' '));
    let is_prose = line.iter().copied().filter(|own| own.output_name().is_some()).all(|own| is_instruction(&own));
    let has_rows = sheet.lines.range(top + 1..).next().is_some();
    let is_sentence = |own: &Content| !own.is_formula() && own.text().split_whitespace().count() > 3;
    let is_glossary = matches!(line[..], [heading, meaning] if heading.output_name().is_some() && is_sentence(meaning));
    sheet.is_example()
        || INSTRUCTIONS.is_match(&bare_name(&sheet.name))
        || is_glossary
        || is_prose && (line.len() == 1 || !has_rows)
}

/// The place of each sheet that is a table, with the number of its row of headings.
pub(crate) fn table_tops(document: &Document) -> Vec<(usize, u32)> {
    let mut tops =
        Vec::from_iter(document.sheets.iter().enumerate().filter_map(|(place, own)| Some((place, own.heading_row()?))));
    let is_a_table = |(place, top): &(usize, u32)| !is_about_a_table(&document.sheets[*place], *top);
    if tops.iter().any(|own| is_a_table(own) && !document.sheets[own.0].is_hidden) {
        tops.retain(is_a_table);
    }
    tops
}

pub(super) fn read(file: &str, document: &Document) -> Result<Book, Error> {
    let (mut heads, mut shown, mut cells) = (Vec::new(), Vec::new(), 0);
    for (place, top) in table_tops(document) {
        let sheet = &document.sheets[place];
        let headings = Vec::from_iter(sheet.lines[&top].values().filter_map(Heading::plain));
        let name = |own: &Heading| if let Heading::Output(name) = own { Some(name.clone()) } else { None };
        let (has_tags, outputs) = (headings.contains(&Heading::Tags), headings.iter().filter_map(name).collect());
        heads.push(Head { sheet: place, table: (!sheet.is_hidden).then_some(shown.len()), has_tags, outputs });
        if !sheet.is_hidden {
            shown.push((place, top));
            let width = sheet.lines[&top].len();
            cells += width * sheet.lines.range(top..).count();
            let limits = [(width, MOST_COLUMNS, "columns"), (cells, MOST_CELLS, "cells")];
            if let Some((_, limit, what)) = limits.into_iter().find(|(count, limit, _)| count > limit) {
                return Err(errors::too_many(file, limit, what));
            }
        }
    }
    if shown.is_empty() {
        return Err(errors::no_headings(file));
    }
    let has_semicolons = document.separator == Some(b';');
    let notation = Notation { may_group_with_points: has_semicolons.into() };
    let mut read = tables(document, &notation, &heads, &shown);
    // A decimal comma casts doubt on the points before it too.
    if notation.may_group_with_points.get() != has_semicolons {
        read = tables(document, &notation, &heads, &shown);
    }
    match read {
        Err(mistakes) => Err(error_of(file, document, &mistakes)),
        Ok(book) if book.count_tests() > MOST_TESTS => Err(errors::too_many(file, MOST_TESTS, "values in its cells")),
        Ok(book) => Ok(book),
    }
}

/// `shown` has the sheet and the row of headings of each table that runs.
fn tables(document: &Document, notation: &Notation, heads: &[Head], shown: &[(usize, u32)]) -> Result<Book, Mistakes> {
    let (mut formulas, mut mistakes, mut tables) =
        (Formulas::new(document, notation, heads), Mistakes::default(), Vec::new());
    for (table, (sheet, top)) in shown.iter().copied().enumerate() {
        let cells = CellReader {
            formulas: &mut formulas,
            notation,
            names: Names::default(),
            has_commas: document.separator == Some(b','),
            sheet,
            later: shown[table..].iter().map(|(own, _)| document.sheets[*own].name.clone()).collect(),
            table,
        };
        tables.push(rows::read(cells, &document.sheets[sheet], top, &mut mistakes));
    }
    let nodes = formulas.graph.into_used(&mut tables);
    let book = Book { format: FORMAT, sheets: document.sheet_names(), tables, nodes, is_lenient: false };
    if mistakes.0.is_empty() {
        check_links(&book, document, &mut mistakes);
    }
    if mistakes.0.is_empty() { Ok(book) } else { Err(mistakes) }
}

/// A sheet that nothing reads may be the one that was meant to answer, or last year's copy.
fn check_links(book: &Book, document: &Document, mistakes: &mut Mistakes) {
    let mut read = BTreeSet::from_iter(book.tables_read_by_formulas());
    for (table, column) in book.tables.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)))
    {
        let Subject::Output(outlet) = column.subject else { continue };
        read.insert(outlet.table);
        if book.tables[outlet.table].takes_all {
            mistakes.add(
                Spot { sheet: table.sheet, row: table.top, column: column.at },
                Mistake::ListOutput(book.label_of(outlet)),
            );
        }
    }
    for (place, table) in book.tables.iter().enumerate().rev().skip(1).filter(|(place, _)| !read.contains(place)) {
        let column = document.sheets[table.sheet].lines[&table.top].keys().next().map_or(0, |first| *first);
        let label = book.label_of(Outlet { table: place, output: (!table.outputs.is_empty()).then_some(0) });
        mistakes.add(Spot { sheet: table.sheet, row: table.top, column }, Mistake::UnreadSheet(label));
    }
}

fn error_of(file: &str, document: &Document, Mistakes(mistakes): &Mistakes) -> Error {
    let sheets = document.sheet_names();
    let finding = |(spot, mistake): (&Spot, &Mistake)| {
        let text = document.sheets[spot.sheet].get((spot.row, spot.column)).map_or("", Content::text);
        let shown = match text.floor_char_boundary(SHOWN_BYTES) {
            0 => "it".to_owned(),
            end => format!("`{}{}`", text[..end].replace('\n', "\\n"), if end < text.len() { "…" } else { "" }),
        };
        let mut place = place_of(&sheets, *spot);
        place.file = Some(file.to_owned());
        Finding::error("rule-does-not-compile", format!("{shown} {mistake}"), place)
    };
    let mut error = Error::listing(ErrorKind::Compile, mistakes.iter().take(SHOWN_MISTAKES).map(finding).collect());
    let more = mistakes.len() - error.findings.len();
    error.message.extend((more > 0).then(|| format!("\nand {more} more")));
    error
}
