//! Appends records to a file, which any number of processes may share.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind};
use pointsman_rules::{Limits, Sandbox};

use crate::record::{Archive, Packages, Record, Setup};
use crate::stepper::ReadyRun;

/// Keeps records in one file, and their rules beside it.
pub struct Recorder {
    path: PathBuf,
    archive: Archive,
    limits: Limits,
    engine: String,
}

impl Recorder {
    /// Fails now if the file cannot be written, or holds something else.
    pub fn open(path: &Path, sandbox: &Sandbox) -> Result<Self, Error> {
        // A long-lived process may change its folder.
        let path = &std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let archive = Archive::beside(path);
        let limits = sandbox.limits().clone();
        let engine = sandbox.engine_id();
        let recorder = Self { path: path.to_owned(), archive, limits, engine };
        let mut start = Vec::new();
        recorder
            .file()
            .and_then(|file| file.take(64).read_to_end(&mut start))
            .map_err(|why| recorder.error(ErrorKind::Input, why))?;
        let start = String::from_utf8_lossy(pointsman_base::files::bytes_without_mark(&start)).replace(' ', "");
        let start = start.trim_start().lines().next().unwrap_or_default();
        let ours = r#"{"format":"#;
        if start.starts_with(ours) || ours.starts_with(start) && start != "{" {
            Ok(recorder)
        } else {
            Err(recorder.error(ErrorKind::Input, "it holds something other than records"))
        }
    }

    /// Stores the rules of a run that has not begun, and has it recorded.
    pub fn begin(&self, ready: &mut ReadyRun, packages: Packages) -> Result<(), Error> {
        let rules = self.keep_rules(ready, packages)?;
        ready.begin_record(rules);
        Ok(())
    }

    fn keep_rules(&self, ready: &ReadyRun, packages: Packages) -> Result<String, Error> {
        self.keep_rules_under(&self.engine, ready, packages)
    }

    /// Keeps the rules of a run that began under the setup with this digest. If that had another engine, the run's fuel
    /// is partly that one's, and no replay could give it.
    #[cfg(feature = "live")]
    pub(crate) fn keep_rules_again(
        &self,
        earlier: &str,
        ready: &ReadyRun,
        packages: Packages,
    ) -> Result<String, Error> {
        let own = self.keep_rules(ready, packages)?;
        if own == earlier || self.archive.setup(earlier).is_ok_and(|setup| setup.engine == self.engine) {
            return Ok(own);
        }
        self.keep_rules_under(crate::record::SEVERAL_ENGINES, ready, packages)
    }

    fn keep_rules_under(&self, engine: &str, ready: &ReadyRun, packages: Packages) -> Result<String, Error> {
        let limits = ready.flow.limits.as_deref().unwrap_or(&self.limits);
        let setup = Setup::new(ready.plan().flows(), limits.clone(), engine.to_owned());
        self.archive.keep(setup, |node| ready.flow.rule(node), packages)
    }

    /// Stores the rule of a direct call, as the one node of this flow.
    #[cfg(feature = "live")]
    pub(crate) fn keep_rule(
        &self,
        flow: pointsman_flow::Flow,
        rule: &pointsman_rules::Rule,
        limits: &Limits,
        packages: Packages,
    ) -> Result<String, Error> {
        self.archive.keep(Setup::new(&[flow], limits.clone(), self.engine.clone()), |_| Some(rule), packages)
    }

    /// Adds one line.
    pub fn append(&self, record: &Record) -> Result<(), Error> {
        self.append_all(std::slice::from_ref(record))
    }

    pub(crate) fn append_all(&self, records: &[Record]) -> Result<(), Error> {
        let append = || {
            let mut lines = Vec::new();
            for record in records {
                serde_json::to_writer(&mut lines, record)?;
                lines.push(b'\n');
            }
            let mut file = self.file()?;
            let mut last = [b'\n'];
            file.lock()?;
            if file.metadata()?.len() > 0 {
                file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last))?;
            }
            // A line that was cut must not take this one with it.
            if last != [b'\n'] {
                lines.insert(0, b'\n');
            }
            file.write_all(&lines)
        };
        append().map_err(|why| self.error(ErrorKind::Unavailable, why))
    }

    /// Opened anew each time, so that the file can be rotated by moving it.
    fn file(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let file = options.read(true).append(true).create(true).open(&self.path)?;
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is no regular file")) }
    }

    fn error(&self, kind: ErrorKind, why: impl std::fmt::Display) -> Error {
        Error::of(kind, format!("cannot record to `{}`: {why}", self.path.display()))
    }
}
