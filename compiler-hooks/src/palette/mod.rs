//! Palettes: kinds of node that are data.

mod entry;
mod fields;
mod mistakes;
mod peers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pointsman_palette::{FILES, entry_files};
use pointsman_sandbox::hosting::is_meant_as_a_table;
use pointsman_sandbox::{Package, testing};

pub use entry::Entry;
pub(crate) use entry::Port;
pub(crate) use fields::misspelling;
pub use mistakes::FormChecker;
pub(crate) use mistakes::Judgement;

use crate::{Error, primitives};

/// Built-in types that give way to a folder's, as palettes had their own before there were these.
const REPLACEABLE: [&str; 2] = ["approval", "delay"];

/// Entries by their type.
#[derive(Debug, Clone, Default)]
pub struct Palette(BTreeMap<String, Entry>);

impl Palette {
    /// The operators, `switch`, `decision_table`, `policy_gate`, `delay` and `approval`.
    pub fn built_in() -> Result<Self, Error> {
        let read = |path: &Path| {
            let text = FILES.get_file(path).and_then(|file| file.contents_utf8());
            text.map(str::to_owned).ok_or_else(|| std::io::ErrorKind::NotFound.into())
        };
        let mut palette = Self::default();
        entry_files().try_for_each(|file| palette.add(Entry::from_files(file.path(), &read)?))?;
        Ok(palette)
    }

    /// Adds each entry file in a folder, and each package and table there that no entry file names.
    /// The error holds every file that is at fault.
    pub fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let listed = folder
            .canonicalize()
            .and_then(std::fs::read_dir)
            .and_then(|files| files.map(|file| Ok(file?.path())).collect());
        let mut paths: Vec<PathBuf> =
            listed.map_err(|why| Error::new(format!("cannot read the palette `{}`: {why}", folder.display())))?;
        paths.retain(|path| !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.')));
        paths.sort();
        let mut entries: Vec<_> =
            paths.iter().filter(|path| Entry::is_entry_file(path)).map(|path| Entry::read(path)).collect();
        let is_named = |path: &Path| entries.iter().flatten().any(|entry| entry.package() == Some(path));
        let packages = paths.iter().filter(|path| Package::has_extension(path) && !is_named(path));
        let is_built = |path: &Path| paths.contains(&path.with_extension("wasm"));
        let tables = paths.iter().filter(|path| !is_named(path) && !is_built(path) && is_meant_as_a_table(path));
        let unnamed: Vec<_> = packages.chain(tables).collect();
        entries.extend(unnamed.into_iter().map(|path| Entry::read(path)));
        let faults: Vec<_> = entries
            .into_iter()
            .filter_map(|entry| entry.and_then(|entry| self.add(entry)).err())
            .map(|fault| fault.message)
            .collect();
        if faults.is_empty() { Ok(()) } else { Err(Error::new(faults.join("\n"))) }
    }

    /// An entry never replaces another: canvases that use the type would quietly change their meaning.
    fn add(&mut self, entry: Entry) -> Result<(), Error> {
        let gives_way = |old: &Entry| REPLACEABLE.contains(&old.kind()) && FILES.contains(old.path());
        if self.0.get(entry.kind()).is_some_and(|old| !gives_way(old)) || primitives::TYPES.contains(&entry.kind()) {
            return Err(Error::new(format!("`{}`: the type `{}` is taken", entry.path().display(), entry.kind())));
        }
        self.0.insert(entry.kind().to_owned(), entry);
        Ok(())
    }

    /// The entry of this type.
    pub fn entry(&self, kind: &str) -> Option<&Entry> {
        self.0.get(kind)
    }

    /// All entries, by type.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }
}

impl Entry {
    /// Whether a file is named like an entry: YAML or JSON, and no test file.
    pub fn is_entry_file(path: &Path) -> bool {
        ["yaml", "yml", "json"]
            .iter()
            .any(|extension| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)))
            && !testing::is_test_file(path)
    }
}
