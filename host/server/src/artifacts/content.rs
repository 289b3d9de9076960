use pointsman_base::Error;

use super::spool::Spooled;

const LARGEST_IN_MEMORY: usize = 1 << 10;
pub(super) const LARGEST_OBJECT: usize = 256 << 20;

/// A copy of our own, so that what was last good outlives a broken file. A package is megabytes.
pub(super) enum Content {
    Memory(Vec<u8>),
    Spooled(Spooled),
}

fn no_spool(why: std::io::Error) -> Error {
    Error::unavailable(format!("a package cannot be kept in the folder for temporary files: {why}"))
}

impl Content {
    pub(super) fn new(bytes: Vec<u8>) -> Result<Self, Error> {
        if bytes.len() <= LARGEST_IN_MEMORY {
            return Ok(Self::Memory(bytes));
        }
        Spooled::new(&bytes).map(Self::Spooled).map_err(no_spool)
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Spooled(spooled) => spooled.bytes,
        }
    }

    pub(super) fn read(&self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::Spooled(spooled) => spooled.read().map_err(no_spool),
        }
    }
}
