//! Files that are held in memory.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use pointsman_base::json::excerpt;

use crate::{Error, ErrorKind};

const MOST_FILES: usize = 100_000;
const LONGEST_NAME: usize = 1 << 10;

#[derive(Clone, Default)]
pub(super) struct Memory {
    pub(super) files: BTreeMap<PathBuf, Arc<[u8]>>,
    /// Package managers install by links, and a module's own imports are looked for around its real path.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
}

/// The path with its `.` and `..` worked out, by its text alone.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}

/// The name under which a path is looked up. One that leads above the top keeps its `..`, and so finds nothing.
fn name_of(path: &Path) -> PathBuf {
    without_dots(path.strip_prefix("/").unwrap_or(path))
}

/// A name is written to the disk when a version is pulled, so it must not be able to lead out of its folder anywhere.
pub(super) fn checked_name(name: &Path) -> Result<PathBuf, Error> {
    let text = name.to_string_lossy();
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let is_odd = |sign: char| sign.is_control() || sign == '\\' && !cfg!(windows);
    if name.components().all(is_plain)
        && name.file_name().is_some()
        && text.len() <= LONGEST_NAME
        && !text.contains(is_odd)
    {
        return Ok(without_dots(name));
    }
    let wanted = format!("a relative path like `lib/rates.ts`, with no `..`, of at most {LONGEST_NAME} bytes");
    Err(Error::input(format!("`{}` cannot name a file: it must be {wanted}", excerpt(&text).escape_debug())))
}

fn has_below<T>(named: &BTreeMap<PathBuf, T>, folder: &Path) -> bool {
    named
        .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded))
        .next()
        .is_some_and(|(name, _)| name.starts_with(folder))
}

impl Memory {
    /// Adds a file whose name is new.
    pub(super) fn add(&mut self, name: &Path, bytes: Arc<[u8]>) -> Result<(), Error> {
        self.check_free(&checked_name(name)?)?;
        self.put(name, bytes)
    }

    pub(super) fn put(&mut self, name: &Path, bytes: Arc<[u8]>) -> Result<(), Error> {
        self.files.insert(checked_name(name)?, bytes);
        Ok(())
    }

    pub(super) fn link(&mut self, name: &Path, target: &Path) -> Result<(), Error> {
        let name = checked_name(name)?;
        self.check_free(&name)?;
        self.links.insert(name, checked_name(target)?);
        Ok(())
    }

    fn check_free(&self, name: &Path) -> Result<(), Error> {
        if self.files.len() + self.links.len() >= MOST_FILES {
            return Err(Error::of(ErrorKind::Limit, format!("there are more than {MOST_FILES} files")));
        }
        let is_taken = |name: &Path| self.files.contains_key(name) || self.links.contains_key(name);
        if name.ancestors().any(is_taken) || self.has_folder(name) {
            return Err(Error::input(format!("`{}` is given twice, or as both a file and a folder", name.display())));
        }
        Ok(())
    }

    pub(super) fn real_name(&self, path: &Path) -> PathBuf {
        let name = name_of(path);
        self.links.get(&name).cloned().unwrap_or(name)
    }

    pub(super) fn get(&self, path: &Path) -> Option<&Arc<[u8]>> {
        self.files.get(&self.real_name(path))
    }

    pub(super) fn has_folder(&self, path: &Path) -> bool {
        let folder = name_of(path);
        has_below(&self.files, &folder) || has_below(&self.links, &folder)
    }

    /// The names of the files below a folder, as paths from that folder, in order.
    pub(super) fn below(&self, path: &Path) -> Vec<PathBuf> {
        let folder = name_of(path);
        let after = self.files.range::<Path, _>((Bound::Excluded(folder.as_path()), Bound::Unbounded));
        after.map_while(|(name, _)| Some(name.strip_prefix(&folder).ok()?.to_owned())).collect()
    }
}
