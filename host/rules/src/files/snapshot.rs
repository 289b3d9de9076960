//! Copying into memory the files that were read from the disk, so that they can go with a push.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pointsman_base::{files, lock};

use super::Files;
use super::memory::{Memory, without_dots};
use crate::Error;

/// A copy of the files that something was loaded from.
pub struct Snapshot {
    /// The files, named by their paths from the nearest folder that holds them all.
    pub files: Files,
    top: PathBuf,
}

fn absolute(path: &Path) -> PathBuf {
    without_dots(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

impl Snapshot {
    /// What a file or a folder on the disk is called in the copy. One that lies outside it keeps its path.
    pub fn name_of(&self, path: &Path) -> PathBuf {
        let name = absolute(path).strip_prefix(&self.top).unwrap_or(path).to_owned();
        if name.as_os_str().is_empty() { ".".into() } else { name }
    }
}

impl Files {
    /// Copies the files in memory, and those that were read from the disk and that `may_keep` allows. The copy has
    /// names for all of `also`, which may be folders.
    pub fn snapshot(&self, also: &[PathBuf], may_keep: impl Fn(&Path) -> bool) -> Result<Snapshot, Error> {
        let used = lock(&self.used);
        let mut kept = BTreeSet::from_iter(
            used.files.iter().filter(|path| path.is_file() && may_keep(path)).map(|path| absolute(path)),
        );
        let links = used.links.iter().filter(|(_, real)| kept.contains(*real));
        let links = Vec::from_iter(BTreeSet::from_iter(links.map(|(link, real)| (absolute(link), real.clone()))));
        links.iter().for_each(|(link, _)| _ = kept.remove(link));

        let held = Vec::from_iter(self.memory.files.iter().map(|(name, bytes)| (absolute(name), bytes)));
        let named = kept.iter().chain(links.iter().map(|(link, _)| link)).chain(held.iter().map(|(path, _)| path));
        let folders = named.filter_map(|path| Some(path.parent()?.to_owned()));
        let folders = folders.chain(also.iter().filter(|path| path.is_dir()).map(|path| absolute(path)));
        let shared = |top: PathBuf, folder: PathBuf| {
            top.iter().zip(&folder).take_while(|(left, right)| left == right).map(|(part, _)| part).collect()
        };
        let mut snapshot = Snapshot { files: Self::default(), top: folders.reduce(shared).unwrap_or_default() };

        let mut memory = Memory::default();
        for path in &kept {
            memory
                .add(&snapshot.name_of(path), files::DOCUMENT.read(files::open(path)?, &files::name(path))?.into())?;
        }
        held.into_iter().try_for_each(|(path, bytes)| memory.put(&snapshot.name_of(&path), bytes.clone()))?;
        links.iter().try_for_each(|(link, real)| memory.link(&snapshot.name_of(link), &snapshot.name_of(real)))?;
        snapshot.files = Self::of(memory);
        Ok(snapshot)
    }
}
