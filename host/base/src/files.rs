//! Reading the files that users name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;

/// No flow, context, mock file or record that we could run is larger.
pub const LARGEST_DOCUMENT: usize = 512 << 20;

/// What a message calls a file.
pub fn name(path: &Path) -> String {
    format!("`{}`", path.display())
}

/// A file's name without its folder and its extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether a file has one of these extensions, in upper or lower case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The error for a file, or a stream, of this name.
pub fn cannot_read(name: &str, why: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot read {name}: {why}"))
}

/// Opens a file for reading.
pub fn open(path: &Path) -> Result<File, Error> {
    File::open(path).map_err(|why| cannot_read(&name(path), why))
}

/// The text without any byte-order mark, or `None` if there is more than `limit` bytes of it.
pub fn read_up_to(reader: impl Read, name: &str, limit: usize) -> Result<Option<String>, Error> {
    let mut bytes = Vec::new();
    reader.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(|why| cannot_read(name, why))?;
    if bytes.len() > limit {
        return Ok(None);
    }
    let text = str::from_utf8(&bytes).map_err(|why| cannot_read(name, format!("it is not UTF-8 text: {why}")))?;
    Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
}

/// The text of a document, from any stream.
pub fn read_from(reader: impl Read, name: &str) -> Result<String, Error> {
    read_up_to(reader, name, LARGEST_DOCUMENT)?.ok_or_else(|| Error::input(format!("{name} is larger than 512 MiB")))
}

/// The text of a document's file.
pub fn read(path: &Path) -> Result<String, Error> {
    read_from(open(path)?, &name(path))
}
