//! The host's files, as the resolver wants them.

use std::io;
use std::path::{Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, ResolveError};

use crate::bindings::pointsman::rule::files::{self, Entry};

/// It shows no links: the host follows them, and gives the real path of what was found.
#[derive(Clone)]
pub struct Disk;

impl FileSystem for Disk {
    fn new() -> Self {
        Self
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        self.metadata(path)?;
        files::read(&path.to_string_lossy()).map_err(io::Error::other)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let entry = files::look(&path.to_string_lossy()).ok_or(io::ErrorKind::NotFound)?;
        Ok(FileMetadata::new(entry == Entry::File, entry == Entry::Folder, false))
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        Err(ResolveError::PathNotSupported(path.to_owned()))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(files::real_path(&path.to_string_lossy()).ok_or(io::ErrorKind::NotFound)?.into())
    }
}
