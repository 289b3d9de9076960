//! Reading and writing the files that flags name. `-` is the standard stream.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use pointsman::SecretKey;
use pointsman_base::files;
pub(crate) use pointsman_base::files::{has_extension, stem};
use serde::de::DeserializeOwned;

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".to_owned() } else { files::name(path) }
}

pub(crate) fn open(path: &Path) -> Result<BufReader<Box<dyn Read + Send>>> {
    static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
    if is_standard_stream(path) {
        ensure!(!STDIN_TAKEN.swap(true, Ordering::Relaxed), "only one file can be `-`");
        return Ok(BufReader::with_capacity(256 << 10, Box::new(io::stdin())));
    }
    Ok(BufReader::with_capacity(256 << 10, Box::new(files::open(path)?)))
}

/// The text without any byte-order mark, or `None` if there is more than `limit` bytes of it.
pub(crate) fn read_up_to(path: &Path, limit: usize) -> Result<Option<String>> {
    Ok(files::read_up_to(open(path)?, &name(path), limit)?)
}

pub(crate) fn read(path: &Path) -> Result<String> {
    Ok(files::read_from(open(path)?, &name(path))?)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    pointsman_base::json::parse(&read(path)?).with_context(|| name(path))
}

pub(crate) fn create(path: &Path) -> Result<Box<dyn Write>> {
    if is_standard_stream(path) {
        return Ok(Box::new(io::stdout()));
    }
    Ok(Box::new(File::create(path).with_context(|| format!("cannot write `{}`", path.display()))?))
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut file = create(path)?;
    file.write_all(bytes.as_ref())
        .and_then(|()| file.flush())
        .with_context(|| format!("cannot write `{}`", path.display()))
}

/// Writes new files, with their folders. If one of them is there already, it writes none.
pub(crate) fn create_all(new: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    for (path, _) in new {
        ensure!(path.symlink_metadata().is_err(), "`{}` is there already, so nothing was written", path.display());
    }
    new.iter().try_for_each(|(path, bytes)| {
        let made = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create_new(path));
        made.and_then(|mut file| file.write_all(bytes)).with_context(|| format!("cannot write `{}`", path.display()))
    })
}

/// What is no file, and is not named like one, may be a name in the registry.
pub(crate) fn name_in_registry(path: &Path) -> Option<&str> {
    let is_like_a_file = has_extension(path, &["js", "rego", "wasm", "json", "yaml", "yml", "gz"]);
    path.file_name()?.to_str().filter(|_| !is_like_a_file && !is_standard_stream(path) && !path.exists())
}

pub(crate) fn read_secret_key(path: &Path) -> Result<SecretKey> {
    SecretKey::from_pem(&read(path)?).map_err(|why| anyhow!("{}: {why}", name(path)))
}
