//! Listing what a folder holds.

use std::path::{Path, PathBuf};

use pointsman_base::files::{self, cannot_read};
use walkdir::{DirEntry, WalkDir};

use super::Files;
use crate::Error;

/// Hidden folders and installed packages hold nothing of the author's own.
fn is_foreign(folder: &std::ffi::OsStr) -> bool {
    folder.as_encoded_bytes().starts_with(b".") || folder == "node_modules"
}

impl Files {
    /// The files directly in a folder, in order, but for hidden ones.
    pub fn list(&self, folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let mut names: Vec<PathBuf> = match self.reads_disk || !self.is_folder(folder) {
            true => self.list_on_disk(folder).map_err(|why| cannot_read(&files::name(folder), why))?,
            false => self.memory.below(folder).into_iter().filter(|name| name.iter().count() == 1).collect(),
        };
        names.retain(|name| !name.as_os_str().as_encoded_bytes().starts_with(b"."));
        names.sort();
        Ok(names.into_iter().map(|name| folder.join(name)).collect())
    }

    fn list_on_disk(&self, folder: &Path) -> std::io::Result<Vec<PathBuf>> {
        let entries = self.reads_disk.then(|| folder.read_dir()).ok_or(std::io::ErrorKind::NotFound)??;
        entries.map(|entry| Ok(entry?.file_name().into())).collect()
    }

    /// The files at or below a path that `is_wanted` accepts, in order. It leaves out hidden folders, `node_modules`
    /// and caches such as Cargo's `target`.
    pub fn walk(
        &self,
        top: &Path,
        follows_links: bool,
        is_wanted: fn(&Path) -> bool,
    ) -> Box<dyn Iterator<Item = Result<PathBuf, Error>>> {
        let name = files::name(top);
        if self.is_file(top) {
            return Box::new(is_wanted(top).then(|| Ok(top.to_owned())).into_iter());
        } else if !self.reads_disk && !self.is_folder(top) {
            return Box::new([Err(cannot_read(&name, "it is not among the files that were given"))].into_iter());
        } else if !self.reads_disk {
            let own = self.memory.below(top).into_iter().filter(|name| !name.iter().rev().skip(1).any(is_foreign));
            return Box::new(
                Vec::from_iter(own.map(|name| top.join(name)).filter(|path| is_wanted(path)).map(Ok)).into_iter(),
            );
        }
        let is_entered = |entry: &DirEntry| {
            // Cargo's `target` has that tag. Its name alone could be a package's.
            let is_left_out = || is_foreign(entry.file_name()) || entry.path().join("CACHEDIR.TAG").exists();
            entry.depth() == 0 || !entry.file_type().is_dir() || !is_left_out()
        };
        let entries =
            WalkDir::new(top).follow_links(follows_links).sort_by_file_name().into_iter().filter_entry(is_entered);
        Box::new(entries.filter_map(move |entry| match entry {
            Ok(entry) => (is_wanted(entry.path()) && entry.path().is_file()).then(|| Ok(entry.into_path())),
            // A broken link matters only if it is to a file that we would read.
            Err(why) if why.depth() > 0 && why.path().is_some_and(|own| own.is_symlink() && !is_wanted(own)) => None,
            Err(why) => Some(Err(cannot_read(&name, why))),
        }))
    }
}
