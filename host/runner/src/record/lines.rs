//! A file of records, line by line, in bounded memory.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use pointsman_base::Error;
use pointsman_base::files::{self, DOCUMENT};

use super::format::{Record, Unreadable};

/// The lines of a file of records that are not blank.
pub struct Lines<R> {
    reader: R,
    name: String,
    number: u64,
}

/// One line, not yet parsed, so that threads can share that work.
#[derive(Debug)]
#[non_exhaustive]
pub struct Line {
    /// The line's number, counted from 1.
    pub number: u64,
    /// The line, with its ending.
    pub bytes: Vec<u8>,
}

impl Line {
    /// The record on it.
    pub fn parse(&self) -> Result<Record, Unreadable> {
        DOCUMENT.check("it", self.bytes.len()).map_err(|why| Unreadable::Malformed(why.message))?;
        Record::parse(&self.bytes)
    }
}

impl Lines<BufReader<File>> {
    /// Opens a file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self::new(BufReader::new(files::open(path)?), files::name(path)))
    }
}

impl<R: BufRead> Lines<R> {
    /// Reads any stream. `name` is what messages call it.
    pub fn new(reader: R, name: String) -> Self {
        Self { reader, name, number: 0 }
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = Result<Line, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let bytes = match DOCUMENT.read_line(&mut self.reader) {
                Ok(bytes) if bytes.is_empty() => return None,
                Ok(bytes) => bytes,
                Err(why) => return Some(Err(files::cannot_read(&self.name, why))),
            };
            self.number += 1;
            if !files::bytes_without_mark(&bytes).trim_ascii().is_empty() {
                return Some(Ok(Line { number: self.number, bytes }));
            }
        }
    }
}
