//! What a backup's folder holds: a file for each stream, and one that lists them, which is written last.

use std::io::Read;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, files, json};
use pointsman_flow::subject;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub(super) const NAME: &str = "backup.json";
const FORMAT: u32 = 1;

/// A backup that is whole.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Backup {
    format: u32,
    /// When it began, in RFC 3339. It has all that was acknowledged before.
    pub began: String,
    /// The version of the server that it was made on.
    pub server: String,
    pub(super) streams: Vec<Copy>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Copy {
    pub(super) name: String,
    /// The stream's `config` and `state`, which a server needs back as it gave them.
    pub(super) description: Value,
    pub(super) bytes: u64,
    pub(super) sha256: String,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

pub(super) fn file_of(folder: &Path, stream: &str) -> PathBuf {
    folder.join(format!("{stream}.snapshot"))
}

impl Backup {
    pub(super) fn begin(server: String) -> Self {
        let began = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        Self { format: FORMAT, began, server, streams: Vec::new() }
    }

    /// The size of its files.
    pub fn bytes(&self) -> u64 {
        self.streams.iter().map(|copy| copy.bytes).sum()
    }

    /// Fails unless each of its files is as it was written.
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(NAME);
        let text = files::read(&path).map_err(|why| why.about("this is no backup, or one that was broken off"))?;
        let in_file = |why: Error| why.about(files::name(&path));
        let Versioned { format } = json::parse(&text).map_err(in_file)?;
        if format != FORMAT {
            return Err(in_file(Error::input(format!("format {format} needs a newer Pointsman"))));
        }
        let backup: Self = json::parse(&text).map_err(in_file)?;
        backup.streams.iter().try_for_each(|copy| copy.check(folder)).map(|()| backup)
    }
}

impl Copy {
    fn check(&self, folder: &Path) -> Result<(), Error> {
        subject::check_token(&self.name)?;
        let (path, mut digest) = (file_of(folder, &self.name), Sha256::new());
        let name = files::name(&path);
        let read = std::io::copy(&mut files::open(&path)?.take(self.bytes.saturating_add(1)), &mut digest);
        read.map_err(|why| files::cannot_read(&name, why))?;
        let is_whole = format!("{:x}", digest.finalize()) == self.sha256;
        is_whole.then_some(()).ok_or_else(|| Error::input(format!("{name} is damaged, so nothing was restored")))
    }
}
