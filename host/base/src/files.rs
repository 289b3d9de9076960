//! Reading files and streams up to a limit, and naming them in messages.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use bytesize::ByteSize;

use crate::{Error, ErrorKind};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// No flow, context, mock file or record that we could run is larger than this.
pub const DOCUMENT: SizeLimit = SizeLimit { bytes: 512 << 20, setting: None };

/// The most bytes that something may have.
#[derive(Debug, Clone, Copy)]
pub struct SizeLimit {
    /// The limit itself.
    pub bytes: usize,
    /// The name of the setting that changes it, if a user can.
    pub setting: Option<&'static str>,
}

impl SizeLimit {
    /// The error for something that is too large. `what` starts the message.
    pub fn exceeded(self, what: impl Display) -> Error {
        let setting = self.setting.map(|setting| format!(" ({setting})")).unwrap_or_default();
        Error::of(
            ErrorKind::Limit,
            format!("{what} is larger than the limit of {}{setting}", ByteSize(self.bytes as u64)),
        )
    }

    /// Fails if `size` is over the limit.
    pub fn check(self, what: impl Display, size: usize) -> Result<(), Error> {
        if size <= self.bytes { Ok(()) } else { Err(self.exceeded(what)) }
    }

    /// Reads a stream to its end, or fails as soon as it is over the limit. `name` is what messages call it.
    pub fn read(self, reader: impl Read, name: &str) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let read = reader.take((self.bytes as u64).saturating_add(1)).read_to_end(&mut bytes);
        read.map_err(|why| cannot_read(name, why))?;
        self.check(name, bytes.len()).map(|()| bytes)
    }

    /// Reads the next line with its ending, which is empty at the end of the stream. If the line is over the limit,
    /// the rest of it is skipped, and what is returned is still longer than the limit.
    pub fn read_line(self, reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
        let (mut line, most) = (Vec::new(), (self.bytes as u64).saturating_add("\r\n".len() as u64));
        if reader.by_ref().take(most).read_until(b'\n', &mut line)? as u64 == most && !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        Ok(line)
    }
}

/// What a message calls a file. As on the command line, `-` is standard input.
pub fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { format!("`{}`", path.display()) }
}

/// A file's name without its folder and its extension. `gate.tar.gz` gives `gate`.
pub fn stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.strip_suffix(".tar").unwrap_or(&stem).to_owned()
}

/// Whether a file has one of these extensions, in upper or lower case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The error for a file or a stream that cannot be read.
pub fn cannot_read(name: &str, why: impl Display) -> Error {
    Error::input(format!("cannot read {name}: {why}"))
}

/// Opens a file for reading.
pub fn open(path: &Path) -> Result<File, Error> {
    File::open(path).map_err(|why| cannot_read(&name(path), why))
}

/// The text without the byte-order mark that editors on Windows put at its start.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

/// The bytes as UTF-8 text, without any byte-order mark. `name` is what messages call them.
pub fn text(bytes: &[u8], name: impl Display) -> Result<&str, Error> {
    str::from_utf8(bytes).map(without_mark).map_err(|why| Error::input(format!("{name} is not UTF-8 text: {why}")))
}

/// The bytes without any byte-order mark, for a parser that does its own decoding.
pub fn bytes_without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes)
}

/// Reads the text of a document's file.
pub fn read(path: &Path) -> Result<String, Error> {
    let name = name(path);
    text(&DOCUMENT.read(open(path)?, &name)?, &name).map(str::to_owned)
}
