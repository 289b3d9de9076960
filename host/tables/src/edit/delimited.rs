//! Writes a `.csv` or `.tsv` file anew, with its separator, its line endings and its byte-order mark.

use super::entry::{Entries, Entry};
use super::shift::Shift;
use crate::Error;
use crate::file::{Named, Sheet};

pub(super) fn changed(
    Named { name, bytes: old, limit }: Named,
    separator: u8,
    sheet: &Sheet,
    entries: Entries,
    shift: Shift,
) -> Result<Vec<u8>, Error> {
    let mut all = Entries::new();
    for (row, line) in &sheet.lines {
        let moved = line.iter().filter_map(|(column, own)| Some((shift.place((*row, *column))?, own)));
        all.extend(moved.map(|(place, own)| match Entry::of(own) {
            Entry::Formula(text) => (place, Entry::Formula(shift.formula(&text, "", true))),
            other => (place, other),
        }));
    }
    all.extend(entries);
    let mark = if encoding_rs::Encoding::for_bom(old).is_some() { "\u{feff}" } else { "" };
    let ending = if old.contains(&b'\r') { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
    let mut writer =
        csv::WriterBuilder::new().delimiter(separator).terminator(ending).flexible(true).from_writer(Vec::from(mark));
    let headings = sheet.heading_row().into_iter().flat_map(|top| sheet.lines[&top].keys());
    let width = headings.filter_map(|column| shift.column(*column)).max().map_or(0, |last| last as usize + 1);
    for row in 1..=all.keys().next_back().map_or(0, |(last, _)| *last) {
        let mut record = Vec::new();
        for ((_, column), entry) in all.range((row, 0)..=(row, u32::MAX)) {
            record.resize(*column as usize, String::new());
            record.push(match entry {
                Entry::Empty => String::new(),
                // With one more zero, three decimals cannot be taken for thousands.
                Entry::Number(text) if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) => {
                    format!("{text}0")
                }
                Entry::Text(text) | Entry::Number(text) | Entry::Formula(text) => text.clone(),
            });
        }
        // The line that tells a spreadsheet the separator must have just one.
        let width = if record == ["sep="] { 2 } else { width };
        record.resize(record.len().max(width), String::new());
        writer.write_record(record).map_err(Error::input)?;
        // One far cell makes a line for every row before it, each as wide as the headings.
        limit.check(format_args!("`{name}`"), writer.get_ref().len())?;
    }
    writer.into_inner().map_err(Error::input)
}
