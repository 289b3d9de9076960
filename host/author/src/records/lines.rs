//! The lines of several files, one at a time.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use pointsman_base::{Error, files};
use pointsman_rules::Files;
use pointsman_runner::{Line, Lines};

/// Where a record stands. Positions are ordered as the lines were read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position<'a> {
    nth_file: usize,
    pub(crate) file: &'a Path,
    pub(crate) line: u64,
}

impl std::fmt::Display for Position<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file.display(), self.line)
    }
}

type OpenFile = Lines<BufReader<Box<dyn Read + Send>>>;

pub(crate) struct RecordFiles<'a> {
    files: &'a Files,
    paths: std::iter::Enumerate<std::slice::Iter<'a, PathBuf>>,
    open: Option<(usize, &'a Path, OpenFile)>,
}

impl<'a> RecordFiles<'a> {
    pub(crate) fn of(files: &'a Files, paths: &'a [PathBuf]) -> Result<Self, Error> {
        if paths.is_empty() {
            return Err(Error::input("name the files of records with `paths`"));
        }
        Ok(Self { files, paths: paths.iter().enumerate(), open: None })
    }

    /// Has it give no more lines.
    pub(crate) fn stop(&mut self) {
        (self.paths, self.open) = ([].iter().enumerate(), None);
    }

    /// The next line that is not blank.
    pub(crate) fn next(&mut self) -> Result<Option<(Position<'a>, Line)>, Error> {
        loop {
            if let Some((nth_file, file, lines)) = &mut self.open
                && let Some(line) = lines.next().transpose()?
            {
                return Ok(Some((Position { nth_file: *nth_file, file, line: line.number }, line)));
            }
            let Some((nth_file, file)) = self.paths.next() else { return Ok(None) };
            self.open = Some((
                nth_file,
                file,
                Lines::new(BufReader::with_capacity(256 << 10, self.files.open(file)?), files::name(file)),
            ));
        }
    }
}
