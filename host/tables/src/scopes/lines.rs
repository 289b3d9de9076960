//! The rows of a text file of any length, with the numbers that a spreadsheet would show.

use std::io::{self, BufRead, BufReader, Read};

use crate::file::{Content, Line};

/// The CSV reader passes over empty lines in silence, so it is given one line at a time, and those are counted here.
struct ByLine<R> {
    source: BufReader<R>,
    begun: u32,
    is_within_one: bool,
}

impl<R: Read> Read for ByLine<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut line = self.source.fill_buf()?.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let length = line.read(into)?;
        self.source.consume(length);
        self.begun = self.begun.saturating_add(u32::from(length > 0 && !self.is_within_one));
        self.is_within_one = !into[..length].ends_with(b"\n");
        Ok(length)
    }
}

pub(super) fn lines_in(source: impl Read, separator: u8) -> impl Iterator<Item = csv::Result<(u32, Line)>> {
    let source = ByLine { source: BufReader::new(source), begun: 0, is_within_one: false };
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source);
    let (mut row, mut breaks_in_cells) = (0_u32, 0_u32);
    std::iter::from_fn(move || {
        let record = reader.records().next()?;
        Some(record.map(|record| {
            breaks_in_cells = breaks_in_cells.saturating_add(record.as_slice().matches('\n').count() as u32);
            row = reader.get_ref().begun.saturating_sub(breaks_in_cells).max(row.saturating_add(1));
            (row, (0..).zip(&record).filter_map(|(column, text)| Some((column, Content::of_text(text)?))).collect())
        }))
    })
}
