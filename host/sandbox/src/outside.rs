//! Which files belong to a rule's project. One that an import or a link brings from elsewhere may be a secret, and must
//! not leave the machine inside a package or a push.

use std::path::{Path, PathBuf};

use pointsman_base::Setting;

use crate::{Error, Source};

const PACKAGES: &str = "node_modules";
const PACKAGE_FILE: &str = "package.json";
/// A project's top is the nearest folder that has one of the first, or else one of the second, or else the rule's own.
const AT_THE_TOP: [&[&str]; 2] = [&[PACKAGE_FILE, ".manifest", ".git"], &["tsconfig.json", "jsconfig.json"]];

/// The real paths of the folders whose files may be in a rule.
pub(crate) struct Bounds(Vec<PathBuf>);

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
    /// The projects of these files and folders, and what the user allows.
    pub(crate) fn around(paths: &[&Path], allowed: &[PathBuf]) -> Self {
        let allowed = allowed.iter().filter_map(|folder| folder.canonicalize().ok());
        Self(paths.iter().filter_map(|path| top_of(path)).chain(allowed).collect())
    }

    /// Adds the package that a path goes through, wherever it is installed or linked to.
    pub(crate) fn admit_package_of(&mut self, path: &Path) {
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
        if is_sound && !self.0.iter().any(|folder| real.starts_with(folder)) {
            self.0.push(real);
        }
    }

    /// The real path of a file that lies outside.
    pub(crate) fn outsider(&self, file: &Path) -> Option<PathBuf> {
        file.canonicalize().ok().filter(|real| !self.0.iter().any(|folder| real.starts_with(folder)))
    }
}

/// Fails if the source has a file from outside its project.
pub fn check(source: &Source) -> Result<(), Error> {
    let Some(file) = &source.outsider else { return Ok(()) };
    Err(Error::input(format!(
        "the rule would take `{}` with it, which lies outside its project; if it is meant to, allow that folder ({})",
        file.display(),
        Setting::ReadableFolders
    )))
}
