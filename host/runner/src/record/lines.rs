//! A file of records, line by line, in bounded memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use pointsman_base::Error;
use pointsman_base::files::{self, LARGEST_DOCUMENT};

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
    /// From 1.
    pub number: u64,
    /// With its line ending.
    pub bytes: Vec<u8>,
}

impl Line {
    /// The record on it.
    pub fn parse(&self) -> Result<Record, Unreadable> {
        if self.bytes.len() > LARGEST_DOCUMENT {
            return Err(Unreadable::Malformed("it is larger than 512 MiB".to_owned()));
        }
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

    /// Of a line that is too long, it keeps just enough to show that.
    fn read_line(&mut self) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader.by_ref().take(LARGEST_DOCUMENT as u64 + 1).read_until(b'\n', &mut bytes)?;
        if bytes.len() > LARGEST_DOCUMENT && !bytes.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        Ok(bytes)
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = Result<Line, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let bytes = match self.read_line() {
                Ok(bytes) if bytes.is_empty() => return None,
                Ok(bytes) => bytes,
                Err(why) => return Some(Err(files::cannot_read(&self.name, why))),
            };
            self.number += 1;
            if !bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii().is_empty() {
                return Some(Ok(Line { number: self.number, bytes }));
            }
        }
    }
}
