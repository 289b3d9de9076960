//! A spreadsheet of plain data, in which each row is a scope and each heading names a field.

mod columns;
mod lines;
mod nesting;

use std::io::{self, Read};
use std::path::Path;

use pointsman_base::files::{SizeLimit, cannot_read, has_extension};

use columns::Columns;
pub use columns::Wanted;

use lines::lines_in;

use crate::Error;
use crate::file::delimited::SEPARATORS;
use crate::file::errors::unreadable;
use crate::file::{Document, Line};

/// The headings must be among these rows, and within these bytes of a text file.
const FIRST_ROWS: usize = 50;
const FIRST_BYTES: u64 = 256 << 10;

type Take<'a> = &'a mut dyn FnMut(u32, &str) -> Result<(), Error>;

/// Gives `take` each row's number, and its scope as JSON. Returns sentences on what was left out.
///
/// A text file may have any length. A workbook is read whole, and `limit` is that on its size.
pub fn for_each_scope(
    file: &str,
    source: impl Read,
    limit: SizeLimit,
    wanted: &Wanted,
    take: Take,
) -> Result<Vec<String>, Error> {
    if !has_extension(Path::new(file), &["xlsx"]) {
        return read_text(
            file,
            encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(source),
            wanted,
            take,
        );
    }
    let document = Document::read(file, &limit.read(source, file)?, limit)?;
    let sheets = document.sheets.iter().filter(|sheet| !sheet.is_hidden);
    let mut found = Vec::from_iter(sheets.filter_map(|sheet| {
        let (fit, top) = headings_among(sheet.lines.iter().map(|(row, line)| (*row, line)), wanted)?;
        Some((fit.0, top, sheet))
    }));
    found.sort_by_key(|(known_fields, ..)| std::cmp::Reverse(*known_fields));
    let (top, sheet) = match found[..] {
        [] => return Err(no_headings(file, wanted)),
        [(best, _, first), (next, _, second), ..] if best == next => {
            let why = format!(
                "the scopes could be on the sheet `{}` or on `{}`; leave one, or hide the other",
                first.name, second.name
            );
            return Err(unreadable(file, why));
        }
        [(_, top, sheet), ..] => (top, sheet),
    };
    let first = Vec::from_iter(sheet.lines.range(top..).map(|(_, line)| line).take(FIRST_ROWS));
    let mut columns = Columns::new(file, &first, wanted, false)?;
    sheet.lines.range(top + 1..).try_for_each(|(row, line)| columns.read(*row, line, take))?;
    Ok(columns.notes)
}

fn no_headings(file: &str, wanted: &Wanted) -> Error {
    let example = wanted.fields.first().map(|field| format!(", such as `{}`", field.join("."))).unwrap_or_default();
    unreadable(file, format!("none of its first rows has a heading that names a field of the rule{example}"))
}

/// The row that is most like a row of headings, after how many known fields it names and how many cells it has.
fn headings_among<'a>(lines: impl Iterator<Item = (u32, &'a Line)>, wanted: &Wanted) -> Option<((usize, usize), u32)> {
    let fit = |line: &Line| (line.values().filter(|cell| wanted.field_for(cell.text()).is_some()).count(), line.len());
    let fits = lines.take(FIRST_ROWS).map(|(row, line)| (fit(line), row));
    let may_do = |(known_fields, cells): (usize, usize)| known_fields > 0 || !wanted.is_known() && cells > 0;
    fits.filter(|(fit, _)| may_do(*fit)).max_by_key(|(fit, row)| (*fit, std::cmp::Reverse(*row)))
}

fn read_text(file: &str, mut source: impl Read, wanted: &Wanted, take: Take) -> Result<Vec<String>, Error> {
    let mut start = Vec::new();
    source.by_ref().take(FIRST_BYTES).read_to_end(&mut start).map_err(|why| cannot_read(file, why))?;
    let headings = |separator: &u8| {
        let lines = Vec::from_iter(lines_in(&start[..], *separator).take(FIRST_ROWS).flatten());
        let (fit, nth) = headings_among((0..).zip(lines.iter().map(|(_, line)| line)), wanted)?;
        Some((fit, *separator, nth as usize))
    };
    // Of equals this takes the last.
    let best = SEPARATORS.iter().rev().filter_map(headings).max_by_key(|(fit, ..)| *fit);
    let (_, separator, before_headings) = best.ok_or_else(|| no_headings(file, wanted))?;
    let malformed = |why: csv::Error| match why.kind() {
        csv::ErrorKind::Utf8 { pos: Some(position), .. } => unreadable(
            file,
            format!("line {} is not UTF-8 text; save the file as \"CSV UTF-8\", or as a workbook", position.line()),
        ),
        _ => unreadable(file, why),
    };
    let mut lines = lines_in(io::Cursor::new(start).chain(source), separator).map(|line| line.map_err(malformed));
    let first = lines.by_ref().take(before_headings + FIRST_ROWS).collect::<Result<Vec<_>, _>>()?;
    let from_headings = first.get(before_headings..).unwrap_or_default();
    let mut columns =
        Columns::new(file, &Vec::from_iter(from_headings.iter().map(|(_, line)| line)), wanted, separator == b';')?;
    from_headings.iter().skip(1).try_for_each(|(row, line)| columns.read(*row, line, take))?;
    lines.try_for_each(|line| line.and_then(|(row, line)| columns.read(row, &line, take)))?;
    Ok(columns.notes)
}
