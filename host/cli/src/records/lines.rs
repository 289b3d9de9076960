//! The lines of several files, one at a time.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pointsman_nats::record::{Record, Unreadable};

use crate::files;

/// Ordered as the lines were read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place<'a> {
    nth_file: usize,
    pub(crate) file: &'a Path,
    pub(crate) line: u64,
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file.display(), self.line)
    }
}

pub(crate) struct Line<'a> {
    pub(crate) place: Place<'a>,
    pub(crate) bytes: Vec<u8>,
}

impl Line<'_> {
    pub(crate) fn parse(&self) -> Result<Record, Unreadable> {
        if self.bytes.len() > files::LARGEST_DOCUMENT {
            return Err(Unreadable::Malformed("it is larger than 512 MiB".to_owned()));
        }
        Record::parse(&self.bytes)
    }
}

pub(crate) struct Lines<'a> {
    paths: std::iter::Enumerate<std::slice::Iter<'a, PathBuf>>,
    open: Option<(Place<'a>, BufReader<Box<dyn Read + Send>>)>,
}

impl<'a> Lines<'a> {
    pub(crate) fn of(paths: &'a [PathBuf]) -> Self {
        Self { paths: paths.iter().enumerate(), open: None }
    }

    /// The next that is not blank.
    pub(crate) fn next(&mut self) -> Result<Option<Line<'a>>> {
        loop {
            let Some((place, reader)) = &mut self.open else {
                let Some((nth_file, file)) = self.paths.next() else { return Ok(None) };
                self.open = Some((Place { nth_file, file, line: 0 }, files::open(file)?));
                continue;
            };
            let mut bytes = Vec::new();
            let most = files::LARGEST_DOCUMENT;
            let mut read = reader.take(most as u64 + 1).read_until(b'\n', &mut bytes);
            if bytes.len() > most && !bytes.ends_with(b"\n") {
                read = reader.skip_until(b'\n');
            }
            read.with_context(|| format!("cannot read {}", files::name(place.file)))?;
            place.line += 1;
            if bytes.is_empty() {
                self.open = None;
            } else if !bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii().is_empty() {
                return Ok(Some(Line { place: *place, bytes }));
            }
        }
    }
}
