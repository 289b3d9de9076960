//! Writing files into the folder, unless someone else has changed them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind, files, lock};
use pointsman_rules::{Files, testing};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use utoipa::ToSchema;

use super::place::Folder;

/// Files to write, with what they are to replace.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Save {
    /// The files as they are to be.
    #[schema(value_type = Object)]
    files: Files,
    /// The files as they were read. One that is not here must not exist yet. A test file that is only here is deleted.
    #[serde(default)]
    #[schema(value_type = Object, required = false)]
    was: Files,
}

/// What a save did.
#[derive(Serialize, ToSchema)]
pub(crate) struct Saved {
    /// The files that were written or deleted.
    #[schema(value_type = Vec<String>)]
    changed: Vec<PathBuf>,
}

/// Writes a file beside its place, so that it can take that place whole.
fn prepare(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".saving").make_in(folder, create)?;
    match path.metadata().map(|old| old.permissions()) {
        Ok(own) if own.readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Ok(own) => file.as_file().set_permissions(own)?,
        Err(_) => {}
    }
    file.write_all(bytes)?;
    file.as_file().sync_all().map(|()| file)
}

impl Folder {
    /// Nothing is replaced until every file has been found unchanged, and its successor is on the disk.
    pub(crate) fn save(&self, Save { files, was }: &Save) -> Result<Saved, Error> {
        let mut changes = BTreeMap::<_, [Option<&[u8]>; 2]>::new();
        was.iter().for_each(|(name, bytes)| changes.entry(name).or_default()[0] = Some(bytes));
        files.iter().for_each(|(name, bytes)| changes.entry(name).or_default()[1] = Some(bytes));
        changes.retain(|name, [old, new]| old != new && (new.is_some() || testing::is_test_file(name)));
        let failed = |name: &Path, why: io::Error| Error::input(format!("cannot save {}: {why}", files::name(name)));

        let (_turn, mut ready) = (lock(&self.saving), Vec::new());
        for (name, [old, new]) in changes {
            let path = self.place_of(name)?;
            let now = path.exists().then(|| Files::on_disk().read(&path, files::DOCUMENT)).transpose()?;
            // A save whose reply was lost may be repeated.
            if now.as_deref() == new {
                continue;
            } else if now.is_some() && now.as_deref() != old {
                let why = format!("{} has been changed by someone else, so nothing was saved", files::name(name));
                return Err(Error::of(ErrorKind::Conflict, why));
            }
            ready.push((
                name,
                new.map(|bytes| prepare(&path, bytes)).transpose().map_err(|why| failed(name, why))?,
                path,
            ));
        }
        let put = |(name, file, path): (&Path, Option<NamedTempFile>, PathBuf)| {
            let done = file.map_or_else(|| std::fs::remove_file(&path), |file| Ok(file.persist(&path).map(drop)?));
            done.map(|()| name.to_owned()).map_err(|why| failed(name, why))
        };
        Ok(Saved { changed: ready.into_iter().map(put).collect::<Result<_, _>>()? })
    }
}
