//! Reading the files that a rule is made of.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pointsman_base::Setting;

use crate::abi::Entry;
use crate::limits::check_size;
use crate::outside::Bounds;
use crate::source::{Module, normalized};
use crate::{Error, Limits};

thread_local! {
    static NOTED: RefCell<Option<Vec<PathBuf>>> = const { RefCell::new(None) };
}

/// Also gives the files of rules that `work` read on this thread, whether or not they were sound.
pub fn noting_files<T>(work: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    NOTED.set(Some(Vec::new()));
    (work(), NOTED.take().unwrap_or_default())
}

pub(crate) fn read(path: &Path, limit: usize, setting: Setting) -> Result<Vec<u8>, Error> {
    NOTED.with_borrow_mut(|noted| noted.iter_mut().for_each(|noted| noted.push(path.to_owned())));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|error| Error::input(format!("cannot read `{}`: {error}", path.display())))?;
    check_size(&format!("`{}`", path.display()), bytes.len(), limit, setting)?;
    Ok(bytes)
}

/// Reads a `.wasm` file, up to the limit on its size.
pub fn read_package(path: &Path, limits: &Limits) -> Result<Vec<u8>, Error> {
    read(path, limits.component, Setting::ComponentSize)
}

pub(crate) fn read_text(path: &Path, limit: usize, setting: Setting) -> Result<String, Error> {
    let text = String::from_utf8(read(path, limit, setting)?);
    text.map_err(|error| Error::input(format!("`{}` is not UTF-8 text: {error}", path.display())))
}

/// The reader's leave to read files, and how much it has used of that.
pub(crate) struct Disk {
    limits: Limits,
    used: usize,
    bounds: Bounds,
    /// Each file that was read beyond those, with its text. Settings such as `tsconfig.json` are read and not kept.
    outsiders: Vec<(PathBuf, String)>,
}

impl Disk {
    pub(crate) fn new(limits: &Limits, bounds: Bounds) -> Self {
        Self { limits: limits.clone(), used: 0, bounds, outsiders: Vec::new() }
    }

    /// The first file from outside the project that has become one of these modules.
    pub(crate) fn outsider_among(self, modules: &[Module]) -> Option<PathBuf> {
        let texts: std::collections::HashSet<_> = modules.iter().map(Module::written).collect();
        let is_kept =
            |(path, text): &(PathBuf, String)| texts.contains(text.as_str()) && self.bounds.outsider(path).is_some();
        self.outsiders.iter().find(|outsider| is_kept(outsider)).map(|(path, _)| path.clone())
    }

    pub(crate) fn look(&self, path: &str) -> Option<Entry> {
        let about = path_for_host(path).metadata().ok()?;
        // A pipe or a device could be read for ever.
        about.is_file().then_some(Entry::File).or(about.is_dir().then_some(Entry::Folder))
    }

    pub(crate) fn real_path(&mut self, path: &str) -> Option<String> {
        self.bounds.admit_package_of(path_for_host(path));
        Some(path_for_guest(&path_for_host(path).canonicalize().ok()?))
    }

    pub(crate) fn read(&mut self, path: &str) -> Result<String, Error> {
        let text = read_text(path_for_host(path), self.limits.source, Setting::SourceSize)?;
        self.used += text.len();
        check_size(&format!("the rule, with `{path}`,"), self.used, self.limits.project, Setting::ProjectSize)?;
        let text = normalized(&text);
        self.bounds.admit_package_of(path_for_host(path));
        self.outsiders.extend(self.bounds.outsider(path_for_host(path)).map(|real| (real, text.clone())));
        Ok(text)
    }
}

/// On Windows, `\\?\C:\rules` is `/C:/rules` to the reader.
pub(crate) fn path_for_guest(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) { format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/")) } else { path.into_owned() }
}

fn path_for_host(path: &str) -> &Path {
    Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { path })
}
