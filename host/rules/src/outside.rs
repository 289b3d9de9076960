//! Which files belong to a rule's project. One that an import or a link brings from elsewhere may be a secret, and must
//! not leave the machine inside a package or a push.

use std::path::{Path, PathBuf};

use crate::Files;

const PACKAGES: &str = "node_modules";
const PACKAGE_FILE: &str = "package.json";
/// A project's top is the nearest folder that has one of the first, or else one of the second, or else the rule's own.
const AT_THE_TOP: [&[&str]; 2] = [&[PACKAGE_FILE, ".manifest", ".git"], &["tsconfig.json", "jsconfig.json"]];

/// The real paths of the folders whose files may be in a rule. Files in memory have no outside, and so no bounds.
pub struct Bounds(Option<Vec<PathBuf>>);

fn top_of(path: &Path) -> Option<PathBuf> {
    let real = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
    let folder = if real.is_dir() { &real } else { real.parent()? };
    // A home folder is no project, though it may be a repository.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let above = || folder.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    let top =
        AT_THE_TOP.iter().find_map(|names| above().find(|folder| names.iter().any(|name| folder.join(name).exists())));
    Some(top.unwrap_or(folder).to_owned())
}

impl Bounds {
    /// The projects that these files and folders lie in, and the folders that the user allows.
    pub fn around(files: &Files, paths: &[impl AsRef<Path>], allowed: &[PathBuf]) -> Self {
        let allowed = allowed.iter().filter_map(|folder| folder.canonicalize().ok());
        Self(files.is_on_disk().then(|| paths.iter().filter_map(|path| top_of(path.as_ref())).chain(allowed).collect()))
    }

    /// Adds the package that a path goes through, wherever it is installed or linked to.
    pub fn admit_package_of(&mut self, path: &Path) {
        let Some(folders) = &mut self.0 else { return };
        let is_named =
            |folder: &Path, name: fn(&str) -> bool| folder.file_name().and_then(|own| own.to_str()).is_some_and(name);
        let holds_packages = |folder: &Path| is_named(folder, |name| name == PACKAGES);
        let is_scope = |folder: &Path| {
            is_named(folder, |name| name.starts_with('@')) && folder.parent().is_some_and(holds_packages)
        };
        let is_package = |folder: &&Path| folder.parent().is_some_and(|above| holds_packages(above) || is_scope(above));
        let Some(package) = path.ancestors().find(is_package).filter(|package| package.file_name().is_some()) else {
            return;
        };
        let Ok(real) = package.canonicalize() else { return };
        // A link could lead to any folder, so its target must say that it is a package.
        let is_sound = real.join(PACKAGE_FILE).is_file() || is_package(&real.as_path());
        if is_sound && !folders.iter().any(|folder| real.starts_with(folder)) {
            folders.push(real);
        }
    }

    /// The real path of a file, if that lies outside the bounds.
    pub fn outsider(&self, file: &Path) -> Option<PathBuf> {
        let folders = self.0.as_ref()?;
        file.canonicalize().ok().filter(|real| !folders.iter().any(|folder| real.starts_with(folder)))
    }
}
