//! Files that are read again when they change, each with what it last held that was good.

use std::collections::{BTreeMap, BTreeSet};

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pointsman_base::Error;

type Stamp = Option<(SystemTime, u64)>;

pub(crate) struct Files<T> {
    files: BTreeMap<PathBuf, (Stamp, Option<T>)>,
    /// The files whose last reading failed in a way that may go away.
    setbacks: BTreeSet<PathBuf>,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|about| Ok((about.modified()?, about.len()))).ok()
}

/// The files in these folders that `is_wanted` accepts, in order, but for hidden ones and tests.
pub(crate) fn list(folders: &[PathBuf], is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    let disk = pointsman_rules::Files::on_disk();
    let mut paths = folders.iter().map(|folder| disk.list(folder)).collect::<Result<Vec<_>, _>>()?.concat();
    paths.retain(|path| is_wanted(path) && !pointsman_rules::testing::is_test_file(path));
    paths.sort();
    Ok(paths)
}

impl<T> Default for Files<T> {
    fn default() -> Self {
        Self { files: BTreeMap::new(), setbacks: BTreeSet::new() }
    }
}

impl<T> Files<T> {
    /// Follows exactly these sorted paths. Returns whether anything changed.
    pub(crate) fn refresh(&mut self, paths: &[PathBuf], mut read: impl FnMut(&Path) -> Result<T, Error>) -> bool {
        let before = self.files.len();
        self.files.retain(|path, _| paths.binary_search(path).is_ok());
        paths.iter().fold(self.files.len() != before, |has_changed, path| self.update(path, &mut read) | has_changed)
    }

    /// Reads one file if it is new or changed, and returns whether it was.
    pub(crate) fn update(&mut self, path: &Path, read: impl FnOnce(&Path) -> Result<T, Error>) -> bool {
        let now = stamp(path);
        if self.files.get(path).is_some_and(|(known, _)| *known == now) {
            return false;
        }
        // A file that changed while it was read may have been caught half written.
        let read = read(path);
        self.setbacks.extend(read.as_ref().is_err_and(Error::is_transient).then(|| path.to_owned()));
        let good = read.ok().filter(|_| stamp(path) == now);
        let last_good = self.files.remove(path).and_then(|(_, last_good)| last_good);
        self.files.insert(path.to_owned(), (now, good.or(last_good)));
        true
    }

    pub(crate) fn has_setback(&self) -> bool {
        !self.setbacks.is_empty()
    }

    /// Has those files read again, or with `all` every file.
    pub(crate) fn forget(&mut self, all: bool) {
        let setbacks = std::mem::take(&mut self.setbacks);
        for (_, (stamp, _)) in self.files.iter_mut().filter(|(path, _)| all || setbacks.contains(*path)) {
            *stamp = Some((SystemTime::UNIX_EPOCH, u64::MAX));
        }
    }

    /// All the files that it follows, whether or not they load.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub(crate) fn good(&self) -> impl Iterator<Item = (&Path, &T)> {
        self.files.iter().filter_map(|(path, (_, good))| Some((path.as_path(), good.as_ref()?)))
    }
}
