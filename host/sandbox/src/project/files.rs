//! The files of a folder or a `.tar.gz`. Nothing is ever unpacked to the disk.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use pointsman_base::Setting;
use walkdir::{DirEntry, WalkDir};

use crate::limits::{check_size, too_large};
use crate::outside::Bounds;
use crate::{Error, ErrorKind, Limits, test_file};

/// A bundle may hold other things, such as a compiled policy: up to this many times the limit on a project.
const UNPACKED_PER_PROJECT: u64 = 8;

/// A data file's folders become levels of its data.
const DEEPEST_PATH: usize = 64;
const LONGEST_PATH: usize = 4 << 10;
const MOST_FILES: usize = 100_000;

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
    /// From the top of its folder or bundle.
    pub(super) path: Vec<String>,
    pub(super) bytes: Vec<u8>,
    /// Its real path, if a link leads to it out of the project.
    pub(super) outsider: Option<PathBuf>,
}

impl Kind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            _ if test_file::is_test_file(path) => None,
            "rego" => Some(Self::Module),
            "json" => Some(Self::Json),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }
}

impl File {
    pub(super) fn text(&self) -> Result<&str, Error> {
        let text = str::from_utf8(&self.bytes).map(|text| text.trim_start_matches('\u{feff}'));
        text.map_err(|why| Error::input(format!("`{}` is not UTF-8 text: {why}", self.name)))
    }

    pub(super) fn is_named_data(&self) -> bool {
        Path::new(&self.name).file_stem().is_some_and(|stem| stem == "data")
    }
}

pub(crate) fn is_bundle(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.ends_with(".tar.gz") || name.ends_with(".tgz")
}

/// The `.rego` files at or below a path.
pub(crate) fn modules_in(path: &Path) -> impl Iterator<Item = PathBuf> {
    walk(path).flatten().map(DirEntry::into_path).filter(|file| Kind::of(file) == Some(Kind::Module))
}

fn walk(path: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        // Cargo's `target` has that tag. The name alone could be a package's.
        let is_foreign = name.starts_with('.') || name == "node_modules" || entry.path().join("CACHEDIR.TAG").exists();
        entry.depth() == 0 || !entry.file_type().is_dir() || !is_foreign
    };
    WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
}

/// `room` is how many more bytes the project may have.
pub(super) fn read(path: &Path, bounds: &Bounds, room: &mut usize, limits: &Limits) -> Result<Vec<File>, Error> {
    let mut reader = Reader { top: path, files: Vec::new(), room, limits };
    let cannot_read = |why: &dyn std::fmt::Display| Error::input(format!("cannot read `{}`: {why}", path.display()));
    if is_bundle(path) {
        let unpacked = flate2::read::MultiGzDecoder::new(std::fs::File::open(path).map_err(|why| cannot_read(&why))?);
        let mut archive = tar::Archive::new(unpacked.take(UNPACKED_PER_PROJECT.saturating_mul(limits.project as u64)));
        let read = archive.entries().and_then(|mut entries| entries.try_for_each(|entry| reader.unpack(entry?)));
        // Reading to the end checks the checksum.
        let mut rest = archive.into_inner();
        let read = read.and_then(|()| io::copy(&mut rest, &mut io::sink()));
        if rest.limit() == 0 {
            return Err(too_large(&format!("`{}`, unpacked,", path.display()), limits.project, Setting::ProjectSize));
        }
        read.map_err(|why| why.downcast::<Error>().unwrap_or_else(|why| cannot_read(&why)))?;
        return Ok(reader.files);
    }
    if path.is_file() && Kind::of(path).is_none() {
        return Err(Error::input(format!(
            "`{}` is neither Rego nor data, so it cannot be in a project",
            path.display()
        )));
    }
    for entry in walk(path) {
        let entry = match entry {
            Ok(entry) => entry,
            // A broken link matters only if it is to a file that we would read.
            Err(why)
                if why.depth() > 0 && why.path().is_some_and(|own| own.is_symlink() && Kind::of(own).is_none()) =>
            {
                continue;
            }
            Err(why) => return Err(cannot_read(&why)),
        };
        if entry.file_type().is_file() {
            let top = if entry.depth() == 0 { path.parent().unwrap_or(path) } else { path };
            let within = entry.path().strip_prefix(top).unwrap_or(entry.path());
            let name = entry.path().strip_prefix(".").unwrap_or(entry.path());
            if let Some(file) = reader.add(name, within, || std::fs::File::open(entry.path()))? {
                file.outsider = bounds.outsider(entry.path());
            }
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
        Error::new(ErrorKind::Limit, format!("`{}` has {what}", self.top.display()))
    }

    /// `None` if it is no file of a project's.
    fn add<R: Read>(
        &mut self,
        name: &Path,
        within: &Path,
        open: impl FnOnce() -> io::Result<R>,
    ) -> Result<Option<&mut File>, Error> {
        let path: Vec<_> = within.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        let is_hidden = path.iter().any(|part| part.starts_with('.'));
        let kind = if path == [".manifest"] { Some(Kind::Manifest) } else { Kind::of(within).filter(|_| !is_hidden) };
        let Some(kind) = kind else { return Ok(None) };
        if path.len() > DEEPEST_PATH {
            return Err(self.too_much(format!("a file that lies over {DEEPEST_PATH} folders deep")));
        } else if self.files.len() == MOST_FILES {
            return Err(self.too_much(format!("over {MOST_FILES} modules and data files")));
        }
        let name = name.display().to_string();
        let mut bytes = Vec::new();
        let read = open().and_then(|file| file.take((*self.room as u64).saturating_add(1)).read_to_end(&mut bytes));
        read.map_err(|why| Error::input(format!("cannot read `{name}`: {why}")))?;
        // An empty file costs as much as its path is long.
        let cost = bytes.len().max(within.as_os_str().len());
        let size = (self.limits.project - *self.room).saturating_add(cost);
        check_size(&format!("the project, with `{name}`,"), size, self.limits.project, Setting::ProjectSize)?;
        *self.room -= cost;
        self.files.push(File { kind, name, path, bytes, outsider: None });
        Ok(self.files.last_mut())
    }
}
