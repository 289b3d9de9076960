//! Reading and writing the files that flags name. `-` is the standard stream.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
pub(crate) use pointsman::front_end::files::{DOCUMENT, name, stem};
use pointsman::{Files, SecretKey};
use serde::de::DeserializeOwned;

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Standard input, which only the first to read it gets. A second would find it empty, and be misled.
struct StandardInput {
    is_its_own: bool,
}

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        static IS_TAKEN: AtomicBool = AtomicBool::new(false);
        self.is_its_own = self.is_its_own || !IS_TAKEN.swap(true, Ordering::Relaxed);
        if self.is_its_own { io::stdin().read(buffer) } else { Err(io::Error::other("only one file can be `-`")) }
    }
}

/// The files that the command line can name: those on the disk, and standard input as `-`.
pub(crate) fn all() -> Files {
    Files::on_disk().with_stream("-", StandardInput { is_its_own: false })
}

pub(crate) fn open(path: &Path) -> Result<io::BufReader<impl io::Read + use<>>> {
    Ok(io::BufReader::with_capacity(256 << 10, all().open(path)?))
}

pub(crate) fn read(path: &Path) -> Result<String> {
    Ok(all().read_text(path, DOCUMENT)?)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    pointsman::front_end::json::parse(&read(path)?).with_context(|| name(path))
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

pub(crate) fn read_secret_key(path: &Path) -> Result<SecretKey> {
    SecretKey::from_pem(&read(path)?).with_context(|| name(path))
}
