//! Palettes: kinds of node that are data.

mod entry;
mod fields;
mod mistakes;
mod peers;

use std::collections::BTreeMap;
use std::path::Path;

use pointsman_palette::{FILES, entry_files};
use pointsman_rules::{Files, RuleKind, documents, table, testing};

pub use entry::Entry;
pub(crate) use entry::Port;
pub use fields::form_schema;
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
        let files = Files::in_memory(FILES.files().map(|file| (file.path(), file.contents())))?;
        let mut palette = Self::default();
        entry_files().try_for_each(|file| palette.add(Entry::read(&files, file.path())?))?;
        Ok(palette)
    }

    /// Adds each entry file in a folder, and each package and table there that no entry file names.
    /// The error holds every file that is at fault.
    pub fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        self.add_folder_from(&Files::on_disk(), folder)
    }

    /// Adds a folder as [`Palette::add_folder`] does, from any files.
    pub fn add_folder_from(&mut self, files: &Files, folder: &Path) -> Result<(), Error> {
        // A flow names a package on the disk by this path, from wherever the flow is saved.
        let real = files.real_path(folder).filter(|_| files.is_on_disk());
        let paths = files.list(real.as_deref().unwrap_or(folder)).map_err(|why| why.about("a palette is missing"))?;
        let mut entries: Vec<_> =
            paths.iter().filter(|path| Entry::is_entry_file(path)).map(|path| Entry::read(files, path)).collect();
        let is_named = |path: &Path| entries.iter().flatten().any(|entry| entry.package() == Some(path));
        let packages = paths.iter().filter(|path| RuleKind::Package.names(path) && !is_named(path));
        let is_built = |path: &Path| paths.contains(&path.with_extension("wasm"));
        let tables =
            paths.iter().filter(|path| !is_named(path) && !is_built(path) && table::is_meant_as_one(files, path));
        let unnamed: Vec<_> = packages.chain(tables).collect();
        entries.extend(unnamed.into_iter().map(|path| Entry::read(files, path)));
        let faults: Vec<_> = entries
            .into_iter()
            .filter_map(|entry| entry.and_then(|entry| self.add(entry)).err())
            .map(|fault| fault.to_string())
            .collect();
        if faults.is_empty() { Ok(()) } else { Err(Error::input(faults.join("\n"))) }
    }

    /// An entry never replaces another: canvases that use the type would quietly change their meaning.
    fn add(&mut self, entry: Entry) -> Result<(), Error> {
        let gives_way = |old: &Entry| REPLACEABLE.contains(&old.kind()) && FILES.contains(old.path());
        if self.0.get(entry.kind()).is_some_and(|old| !gives_way(old)) || primitives::TYPES.contains(&entry.kind()) {
            return Err(Error::input(format!("`{}`: the type `{}` is taken", entry.path().display(), entry.kind())));
        }
        self.0.insert(entry.kind().to_owned(), entry);
        Ok(())
    }

    /// The entry of this type.
    pub fn entry(&self, kind: &str) -> Option<&Entry> {
        self.0.get(kind)
    }

    /// The entry whose nodes name the rule at this path.
    pub fn entry_with_rule(&self, path: &Path) -> Option<&Entry> {
        self.entries().find(|entry| entry.package() == Some(path))
    }

    /// All entries, in the order of their types.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }
}

impl Entry {
    /// Whether a file is named like an entry: YAML or JSON, and no test file.
    pub fn is_entry_file(path: &Path) -> bool {
        (documents::is_yaml(path) || documents::is_json(path)) && !testing::is_test_file(path)
    }
}
