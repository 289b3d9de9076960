//! The lines of several files, one at a time.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use pointsman::record::{Line, Lines};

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

type OpenFile = Lines<BufReader<Box<dyn Read + Send>>>;

pub(crate) struct RecordFiles<'a> {
    paths: std::iter::Enumerate<std::slice::Iter<'a, PathBuf>>,
    open: Option<(usize, &'a Path, OpenFile)>,
}

impl<'a> RecordFiles<'a> {
    pub(crate) fn of(paths: &'a [PathBuf]) -> Self {
        Self { paths: paths.iter().enumerate(), open: None }
    }

    /// The next line that is not blank.
    pub(crate) fn next(&mut self) -> Result<Option<(Place<'a>, Line)>> {
        loop {
            if let Some((nth_file, file, lines)) = &mut self.open
                && let Some(line) = lines.next().transpose()?
            {
                return Ok(Some((Place { nth_file: *nth_file, file, line: line.number }, line)));
            }
            let Some((nth_file, file)) = self.paths.next() else { return Ok(None) };
            self.open = Some((nth_file, file, Lines::new(files::open(file)?, files::name(file))));
        }
    }
}
