use pointsman_base::json;
use pointsman_sandbox::{Package, Source};

use crate::Error;

/// A rule that has been read, whatever its kind was. This is what a registry or a record stores.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "few are held at once")]
pub enum RuleCode {
    /// Source for one of our engines, with its data and its options.
    Source(Source),
    /// The bytes of a `.wasm` file.
    Package(Vec<u8>),
}

impl RuleCode {
    /// Whether stored bytes are a package. Any others are a source as JSON.
    pub fn is_package(stored: &[u8]) -> bool {
        stored.starts_with(b"\0asm")
    }

    /// Reads what [`RuleCode::into_stored`] wrote.
    pub fn from_stored(stored: Vec<u8>) -> Result<Self, Error> {
        if Self::is_package(&stored) {
            return Ok(Self::Package(stored));
        }
        json::make_room_for(&stored)?;
        let source = serde_json::from_slice(&stored).map(Self::Source);
        source.map_err(|why| Error::input(format!("it is no package, and no rule's source: {why}")))
    }

    /// The bytes to store. They do not depend on the folder that the rule was read from.
    pub fn into_stored(self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Source(source) => source.without_folders().to_json().map(String::into_bytes),
            Self::Package(bytes) => Package::read(&bytes).map(drop).map(|()| bytes),
        }
    }

    /// Its source, unless it is a package from another toolchain.
    pub fn source(&self) -> Result<Option<Source>, Error> {
        match self {
            Self::Source(source) => Ok(Some(source.clone())),
            Self::Package(bytes) => Ok(Package::read(bytes)?.source()),
        }
    }
}
