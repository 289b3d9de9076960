//! The named bytes that rules, flows and their tests are read from.

mod json;
mod memory;
mod snapshot;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pointsman_base::files::{self, SizeLimit};
use pointsman_base::lock;

use crate::Error;
use memory::Memory;
pub use snapshot::Snapshot;

type Stream = Box<dyn Read + Send>;

/// Named bytes: the files on this machine, or files that are held in memory. Cloning it is cheap.
///
/// Whatever is loaded from files in memory can reach only those, so they may come from anyone.
#[derive(Clone, Default)]
pub struct Files {
    memory: Arc<Memory>,
    /// Whether a name that is not in memory is looked for on the disk.
    reads_disk: bool,
    /// A file that can be read only once, such as standard input.
    stream: Option<(PathBuf, Arc<Mutex<Option<Stream>>>)>,
    /// What has been read so far. All clones add to the same list.
    used: Arc<Mutex<Used>>,
}

#[derive(Default)]
struct Used {
    files: BTreeSet<PathBuf>,
    /// The real path of each that was reached through a link.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Files {
    /// The files on this machine.
    pub fn on_disk() -> Self {
        Self { reads_disk: true, ..Self::default() }
    }

    /// These files and no others. Each name is a relative path, such as `lib/rates.ts`.
    pub fn in_memory(named: impl IntoIterator<Item = (impl AsRef<Path>, impl Into<Vec<u8>>)>) -> Result<Self, Error> {
        let mut memory = Memory::default();
        named.into_iter().try_for_each(|(name, bytes)| memory.add(name.as_ref(), bytes.into().into()))?;
        Ok(Self::of(memory))
    }

    fn of(memory: Memory) -> Self {
        Self { memory: Arc::new(memory), ..Self::default() }
    }

    /// Whether a file in memory may have this name.
    pub fn can_name(name: impl AsRef<Path>) -> bool {
        memory::checked_name(name.as_ref()).is_ok()
    }

    /// The same files, and one more in memory that takes the place of any with its name.
    pub fn with(mut self, name: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Arc::make_mut(&mut self.memory).put(name.as_ref(), bytes.into().into())?;
        Ok(self)
    }

    /// The same files, and one more that is read as it comes, and only once.
    #[must_use]
    pub fn with_stream(self, name: impl AsRef<Path>, stream: impl Read + Send + 'static) -> Self {
        Self { stream: Some((name.as_ref().to_owned(), Arc::new(Mutex::new(Some(Box::new(stream)))))), ..self }
    }

    /// Whether it reads this machine's disk.
    pub fn is_on_disk(&self) -> bool {
        self.reads_disk
    }

    fn held(&self, path: &Path) -> Option<&Arc<[u8]>> {
        // Beside the disk, `/rule.js` and `../rule.js` are other files than `rule.js`.
        if self.reads_disk { self.memory.files.get(path) } else { self.memory.get(path) }
    }

    fn stream(&self, path: &Path) -> Option<&Mutex<Option<Stream>>> {
        self.stream.as_ref().filter(|(name, _)| name == path).map(|(_, stream)| &**stream)
    }

    /// Whether there is a regular file at this path. A pipe or a device is none, as it could be read for ever.
    pub fn is_file(&self, path: &Path) -> bool {
        self.held(path).is_some() || self.stream(path).is_some() || self.reads_disk && path.is_file()
    }

    /// Whether there is a folder at this path.
    pub fn is_folder(&self, path: &Path) -> bool {
        if self.reads_disk { path.is_dir() } else { self.memory.has_folder(path) }
    }

    /// Whether there is anything at this path.
    pub fn exists(&self, path: &Path) -> bool {
        self.is_file(path) || self.is_folder(path) || self.reads_disk && path.exists()
    }

    /// Opens a file, to read it piece by piece.
    pub fn open(&self, path: &Path) -> Result<Box<dyn Read + Send>, Error> {
        let cannot_read = |why| files::cannot_read(&files::name(path), why);
        if let Some(stream) = self.stream(path) {
            return lock(stream).take().ok_or_else(|| cannot_read("it can be read only once"));
        }
        let held = self.held(path);
        if held.is_none() && self.reads_disk {
            lock(&self.used).files.insert(path.to_owned());
            return Ok(Box::new(files::open(path)?));
        }
        Ok(Box::new(Cursor::new(Arc::clone(
            held.ok_or_else(|| cannot_read("it is not among the files that were given"))?,
        ))))
    }

    /// Reads a file, up to a limit on its size.
    pub fn read(&self, path: &Path, limit: SizeLimit) -> Result<Vec<u8>, Error> {
        limit.read(self.open(path)?, &files::name(path))
    }

    /// Reads a file as UTF-8 text, up to a limit on its size.
    pub fn read_text(&self, path: &Path, limit: SizeLimit) -> Result<String, Error> {
        files::text(&self.read(path, limit)?, files::name(path)).map(str::to_owned)
    }

    /// The absolute path of a file or a folder, without links. Files in memory lie below `/`.
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        if !self.reads_disk {
            return self.exists(path).then(|| Path::new("/").join(self.memory.real_name(path)));
        }
        let real = path.canonicalize().ok()?;
        if std::path::absolute(path).is_ok_and(|absolute| memory::without_dots(&absolute) != real) {
            lock(&self.used).links.insert(path.to_owned(), real.clone());
        }
        Some(real)
    }

    /// A path that goes on leading to the same file after the process has changed its folder.
    pub fn anchored(&self, path: &Path) -> PathBuf {
        let is_on_disk = self.reads_disk && self.held(path).is_none() && self.stream(path).is_none();
        std::path::absolute(path).ok().filter(|_| is_on_disk).unwrap_or_else(|| path.to_owned())
    }

    /// The files on the disk that have been asked for so far, through this or any clone of it.
    pub fn used(&self) -> Vec<PathBuf> {
        lock(&self.used).files.iter().cloned().collect()
    }

    /// The paths on the disk that turned out to lead through a link.
    pub fn used_links(&self) -> Vec<PathBuf> {
        lock(&self.used).links.keys().cloned().collect()
    }

    /// The name and the bytes of each file in memory.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.memory.files.iter().map(|(name, bytes)| (name.as_path(), &**bytes))
    }

    /// Each link among the files in memory, with the name of the file that it stands for.
    pub fn links(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.memory.links.iter().map(|(name, target)| (name.as_path(), target.as_path()))
    }

    /// The same files in memory, without those that `is_wanted` turns down.
    #[must_use]
    pub fn only(&self, is_wanted: impl Fn(&Path) -> bool) -> Self {
        let mut memory = Memory::clone(&self.memory);
        memory.files.retain(|name, _| is_wanted(name));
        Self::of(memory)
    }
}

impl std::fmt::Debug for Files {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names = self.memory.files.keys();
        formatter.debug_struct("Files").field("in_memory", &names).field("reads_disk", &self.reads_disk).finish()
    }
}
