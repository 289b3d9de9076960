//! `.csv` and `.tsv` files.

use super::errors;
use super::sheet::{Content, Sheet, check_next_cell, trim};
use crate::Error;

pub(crate) const SEPARATORS: [u8; 4] = *b",;\t|";
/// The headings must be among these.
const FIRST_ROWS: u32 = 1_000;

/// Reads the file's one sheet, and gives its separator too.
pub(crate) fn read(file: &str, bytes: &[u8], needs_headings: bool) -> Result<(Sheet, u8), Error> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    // With no headings to go by, the separator is the one that gives the most cells.
    let headings = |separator: &u8| {
        let sheet = parse(file, &unpadded(&text, *separator).0, *separator, FIRST_ROWS).ok()?;
        let by_headings = sheet.heading_row().map(|top| (true, sheet.lines[&top].len()));
        by_headings.or((!needs_headings).then_some((false, sheet.cells)))
    };
    // Of equals this takes the last.
    let separator =
        SEPARATORS.iter().rev().filter_map(|own| Some((headings(own)?, *own))).max_by_key(|(count, _)| *count);
    let Some((_, separator)) = separator else { return Err(errors::no_headings(file)) };

    let on_line = |offset: usize, text: &[u8], why: &str| {
        let line = text[..offset].iter().filter(|byte| **byte == b'\n').count() + 1;
        errors::unreadable(file, format!("line {line} {why}"))
    };
    if let Some(offset) = text.find('\u{fffd}').filter(|_| is_damaged) {
        return Err(on_line(
            offset,
            text.as_bytes(),
            "is not UTF-8 text; save the file as \"CSV UTF-8\", or as a workbook",
        ));
    }
    let (text, stray_quote) = unpadded(&text, separator);
    if let Some(offset) = stray_quote {
        let why = "has a cell that starts with a quote, but does not end with one; in a CSV file, such a cell is put \
                   in further quotes, and its own are doubled";
        return Err(on_line(offset, &text, why));
    }
    Ok((parse(file, &text, separator, u32::MAX)?, separator))
}

/// The text without the spaces before a cell's opening quote, which would make the quote a part of the cell. Also gives
/// where the first quoted cell starts that does not end at its closing quote: the parser would let that swallow rows.
fn unpadded(text: &str, separator: u8) -> (Vec<u8>, Option<usize>) {
    let ends_cell = |byte: &u8| [separator, b'\n', b'\r'].contains(byte);
    let mut kept = Vec::with_capacity(text.len());
    let mut stray = None;
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        rest = &rest[rest.iter().take_while(|byte| byte.is_ascii_whitespace() && !ends_cell(byte)).count()..];
        let quoted = quoted_length(rest);
        let after = &rest[quoted.unwrap_or(rest.len())..];
        let bare = after.iter().position(ends_cell).unwrap_or(after.len());
        if quoted.is_none_or(|quoted| quoted > 0 && !trim(&String::from_utf8_lossy(&after[..bare])).is_empty()) {
            stray = stray.or(Some(kept.len()));
        }
        let (cell, later) = rest.split_at((rest.len() - after.len() + bare + 1).min(rest.len()));
        kept.extend(cell);
        rest = later;
    }
    (kept, stray)
}

/// The length of a cell's quoted part. That is 0 if it has none, and `None` if it never ends.
fn quoted_length(cell: &[u8]) -> Option<usize> {
    let mut length = 0;
    while cell.get(length) == Some(&b'"') {
        length += 2 + cell[length + 1..].iter().position(|byte| *byte == b'"')?;
    }
    Some(length)
}

fn parse(file: &str, text: &[u8], separator: u8, most_rows: u32) -> Result<Sheet, Error> {
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
    let mut sheet = Sheet::default();
    let mut row = 0;
    let mut record = csv::StringRecord::new();
    let unreadable = |why: csv::Error| errors::unreadable(file, why.to_string());
    while row < most_rows && reader.read_record(&mut record).map_err(unreadable)? {
        let offset = record.position().map_or(0, |position| position.byte() as usize);
        // The parser passes over empty lines, which a spreadsheet counts.
        row += line_breaks_around(text, offset) + u32::from(row == 0);
        let cells = (0..).zip(&record).filter_map(|(column, text)| Some((column, Content::of_text(text)?)));
        for (column, content) in cells {
            sheet.put((row, column), content);
            check_next_cell(file, sheet.cells)?;
        }
    }
    Ok(sheet)
}

fn line_breaks_around(text: &[u8], offset: usize) -> u32 {
    let is_break = |byte: &&u8| b"\r\n".contains(byte);
    let start = offset - text[..offset].iter().rev().take_while(is_break).count();
    let breaks = &text[start..offset + text[offset..].iter().take_while(is_break).count()];
    (breaks.len() - breaks.windows(2).filter(|pair| pair == b"\r\n").count()) as u32
}
