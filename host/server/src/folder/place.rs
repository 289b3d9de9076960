//! Which paths lie in the folder.

use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use pointsman_base::{Error, ErrorKind, files, json};
use pointsman_rules::{Files, RuleKind};

pub(crate) struct Folder {
    /// It has no link in it.
    pub(crate) path: PathBuf,
    /// A save holds this from its look at the files until it has written them.
    pub(super) saving: Mutex<()>,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let real = path.canonicalize().map_err(|why| files::cannot_read(&files::name(path), why))?;
        if !real.is_dir() {
            return Err(Error::input(format!("{} is no folder", files::name(path))));
        }
        Ok(Self { path: real, saving: Mutex::default() })
    }

    /// Where a file with this name is, or would be. It must be of a kind that belongs to rules, and not be hidden.
    pub(crate) fn place_of(&self, name: &Path) -> Result<PathBuf, Error> {
        let is_shown = |part| matches!(part, Component::Normal(own) if !own.as_encoded_bytes().starts_with(b"."));
        let is_ours = |name: &Path| {
            RuleKind::of(name).is_some() || files::has_extension(name, &["json", "jsonl", "ndjson", "yaml", "yml"])
        };
        let path = self.path.join(name);
        // A link that leads nowhere counts as there, so that nothing is written through it.
        let real = path.ancestors().find(|own| own.symlink_metadata().is_ok()).and_then(|own| own.canonicalize().ok());
        let is_within = real.as_ref().is_some_and(|real| real.starts_with(&self.path));
        if !(Files::can_name(name) && name.components().all(is_shown) && is_ours(name) && is_within) {
            let name = json::excerpt(&name.to_string_lossy());
            return Err(Error::of(
                ErrorKind::Forbidden,
                format!("`{name}` is no file of a rule within the studio's folder"),
            ));
        }
        Ok(real.filter(|_| path.exists()).unwrap_or(path))
    }
}
