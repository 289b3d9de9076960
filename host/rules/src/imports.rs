//! What the reader of modules may see of the files around a rule.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use pointsman_base::lock;
use pointsman_sandbox::{FileKind, Imports, Module};

use crate::{Bounds, Error, Files, Limits};

/// The files that one rule's imports are followed through, and what has been read of them.
pub(crate) struct Importable {
    files: Files,
    limits: Limits,
    read: Mutex<Read>,
}

struct Read {
    bytes: usize,
    bounds: Bounds,
    /// Each file from outside the bounds, with its text. Settings such as `tsconfig.json` are read and not kept.
    outsiders: Vec<(PathBuf, String)>,
}

impl Importable {
    pub(crate) fn new(files: &Files, limits: &Limits, bounds: Bounds) -> Self {
        let read = Mutex::new(Read { bytes: 0, bounds, outsiders: Vec::new() });
        Self { files: files.clone(), limits: limits.clone(), read }
    }

    /// The first file from outside the project that has become one of these modules.
    pub(crate) fn outsider_among(&self, modules: &[Module]) -> Option<PathBuf> {
        let Read { bounds, outsiders, .. } = &*lock(&self.read);
        let texts: HashSet<_> = modules.iter().map(Module::written).collect();
        let is_kept =
            |(path, text): &&(PathBuf, String)| texts.contains(text.as_str()) && bounds.outsider(path).is_some();
        outsiders.iter().find(is_kept).map(|(path, _)| path.clone())
    }
}

impl Imports for Importable {
    fn look(&self, path: &str) -> Option<FileKind> {
        let path = path_for_host(path);
        if self.files.is_file(path) {
            Some(FileKind::File)
        } else {
            self.files.is_folder(path).then_some(FileKind::Folder)
        }
    }

    fn real_path(&self, path: &str) -> Option<String> {
        lock(&self.read).bounds.admit_package_of(path_for_host(path));
        Some(path_for_guest(&self.files.real_path(path_for_host(path))?))
    }

    fn read(&self, path: &str) -> Result<String, Error> {
        let file = path_for_host(path);
        let text = self.files.read_text(file, self.limits.on_source())?;
        let Read { bytes, bounds, outsiders } = &mut *lock(&self.read);
        *bytes += text.len();
        self.limits.on_project().check(format_args!("the rule, with `{path}`,"), *bytes)?;
        let text = Module::normalized(&text);
        bounds.admit_package_of(file);
        outsiders.extend(bounds.outsider(file).map(|real| (real, text.clone())));
        Ok(text)
    }
}

/// A path as the reader of modules takes it. On Windows, `\\?\C:\rules` becomes `/C:/rules`.
pub(crate) fn path_for_guest(path: &Path) -> String {
    let path = path.to_string_lossy();
    if !cfg!(windows) {
        return path.into_owned();
    }
    format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/").trim_start_matches('/'))
}

fn path_for_host(path: &str) -> &Path {
    Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { path })
}
