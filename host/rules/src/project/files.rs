//! The files of a folder or a `.tar.gz`. Nothing is ever unpacked to the disk.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use pointsman_base::files::{self, SizeLimit};
use pointsman_base::room;

use crate::testing::is_test_file;
use crate::{Bounds, Error, ErrorKind, Files, Limits, RuleKind, documents};

/// A bundle may hold other things, such as a compiled policy: up to this many times the limit on a project.
const UNPACKED_PER_PROJECT: u64 = 8;

/// A data file's folders become levels of its data.
const DEEPEST_PATH: usize = 64;
const LONGEST_PATH: usize = 4 << 10;
const MOST_FILES: usize = 100_000;
const MANIFEST: &str = ".manifest";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Module,
    Json,
    Yaml,
    Manifest,
}

pub(super) struct File {
    pub(super) kind: Kind,
    /// What messages call it.
    pub(super) name: String,
    /// The file's path from the top of its folder or bundle.
    pub(super) path: Vec<String>,
    pub(super) bytes: Vec<u8>,
    /// Its real path, if a link leads to it out of the project.
    pub(super) outsider: Option<PathBuf>,
}

impl Kind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path {
            _ if is_test_file(path) => None,
            _ if RuleKind::Rego.names(path) => Some(Self::Module),
            _ if documents::is_json(path) => Some(Self::Json),
            _ => documents::is_yaml(path).then_some(Self::Yaml),
        }
    }
}

impl File {
    pub(super) fn text(&self) -> Result<&str, Error> {
        files::text(&self.bytes, format!("`{}`", self.name))
    }

    pub(super) fn is_named_data(&self) -> bool {
        is_named_data(self.name.as_ref())
    }
}

fn is_named_data(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "data")
}

/// `room` is how many more bytes the project may have.
pub(super) fn read(
    given: &Files,
    path: &Path,
    bounds: &Bounds,
    room: &mut usize,
    limits: &Limits,
) -> Result<Vec<File>, Error> {
    let mut reader = Reader { top: path, files: Vec::new(), room, limits };
    let cannot_read = |why: &dyn std::fmt::Display| Error::input(format!("cannot read `{}`: {why}", path.display()));
    if RuleKind::Bundle.names(path) {
        let unpacked = flate2::read::MultiGzDecoder::new(given.open(path)?);
        let mut archive = tar::Archive::new(unpacked.take(UNPACKED_PER_PROJECT.saturating_mul(limits.project as u64)));
        let read = archive.entries().and_then(|mut entries| entries.try_for_each(|entry| reader.unpack(entry?)));
        // Reading to the end checks the checksum.
        let mut rest = archive.into_inner();
        let read = read.and_then(|()| io::copy(&mut rest, &mut io::sink()));
        if rest.limit() == 0 {
            return Err(limits.on_project().exceeded(format_args!("`{}`, unpacked,", path.display())));
        }
        read.map_err(|why| why.downcast::<Error>().unwrap_or_else(|why| cannot_read(&why)))?;
        return Ok(reader.files);
    }
    let is_lone = given.is_file(path);
    if is_lone && Kind::of(path).is_none() {
        return Err(Error::input(format!(
            "`{}` is neither Rego nor data, so it cannot be in a project",
            path.display()
        )));
    }
    let has_manifest = given.is_file(&path.join(MANIFEST));
    for file in given.walk(path, true, |file| Kind::of(file).is_some() || file.ends_with(MANIFEST)) {
        let file = file?;
        // Beside a manifest, other JSON and YAML is no data. It stays unread, and so out of a push.
        if has_manifest && matches!(Kind::of(&file), Some(Kind::Json | Kind::Yaml)) && !is_named_data(&file) {
            continue;
        }
        let top = if is_lone { path.parent().unwrap_or(path) } else { path };
        let (name, within) = (file.strip_prefix(".").unwrap_or(&file), file.strip_prefix(top).unwrap_or(&file));
        if let Some(added) = reader.add(name, within, || given.open(&file))? {
            added.outsider = bounds.outsider(&file);
        }
    }
    Ok(reader.files)
}

struct Reader<'a> {
    top: &'a Path,
    files: Vec<File>,
    room: &'a mut usize,
    limits: &'a Limits,
}

impl Reader<'_> {
    fn unpack(&mut self, entry: tar::Entry<impl Read>) -> io::Result<()> {
        if entry.path_bytes().len() > LONGEST_PATH {
            return Err(io::Error::other(self.too_much(format!("a path of over {LONGEST_PATH} bytes"))));
        }
        let within: PathBuf = entry.path()?.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        if !entry.header().entry_type().is_file() {
            return Ok(());
        }
        self.add(&self.top.join(&within), &within, || Ok(entry)).map(drop).map_err(io::Error::other)
    }

    fn too_much(&self, what: String) -> Error {
        Error::of(ErrorKind::Limit, format!("`{}` has {what}", self.top.display()))
    }

    /// Reads one file. It gives `None` for a file that does not belong in a project.
    fn add<R: Read>(
        &mut self,
        name: &Path,
        within: &Path,
        open: impl FnOnce() -> Result<R, Error>,
    ) -> Result<Option<&mut File>, Error> {
        let path: Vec<_> = within.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        let is_hidden = path.iter().any(|part| part.starts_with('.'));
        let kind = if path == [MANIFEST] { Some(Kind::Manifest) } else { Kind::of(within).filter(|_| !is_hidden) };
        let Some(kind) = kind else { return Ok(None) };
        if path.len() > DEEPEST_PATH {
            return Err(self.too_much(format!("a file that lies over {DEEPEST_PATH} folders deep")));
        } else if self.files.len() == MOST_FILES {
            return Err(self.too_much(format!("over {MOST_FILES} modules and data files")));
        }
        let name = name.display().to_string();
        let too_large = || self.limits.on_project().exceeded(format_args!("the project, with `{name}`,"));
        let read = SizeLimit { bytes: *self.room, setting: None }.read(open()?, &format!("`{name}`"));
        let bytes = read.map_err(|why| if why.kind == ErrorKind::Limit { too_large() } else { why })?;
        // An empty file costs as much as its path is long.
        *self.room = self.room.checked_sub(bytes.len().max(within.as_os_str().len())).ok_or_else(too_large)?;
        room::need(|| 3 * (self.limits.project - *self.room))?;
        self.files.push(File { kind, name, path, bytes, outsider: None });
        Ok(self.files.last_mut())
    }
}
