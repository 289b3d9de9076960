//! The bytes of this release's engines, and the digests of earlier ones.

use std::sync::OnceLock;

use crate::digest::sha256_hex;
use crate::{Error, Language};

/// The SHA-256 of each engine that an earlier release built into its packages.
const EARLIER_ENGINES: [(Language, &str); 4] = [
    // c5d7135
    (Language::JavaScript, "1473774f572741fcddad28b403db03992699ef1cb29b31261efc8bc244a74352"),
    (Language::Rego, "da68450c31a69b0eb41caa61e7f4bc3227cbfff3790ff9758287a0f38a281664"),
    // e5767cc
    (Language::JavaScript, "2efc249ba48c7cd1ef42c7a1738438bff330431caaad020a07f5ee3f2a4e9893"),
    (Language::Rego, "8c3ed403e3c8ba918a5d3b9f139eb3f1aa6cb4c1a0c3f209b4c71d417be789ec"),
];

pub(crate) fn compressed(language: Language) -> &'static [u8] {
    match language {
        Language::JavaScript => pointsman_engines::JAVASCRIPT,
        Language::Rego => pointsman_engines::REGO,
        Language::Table => pointsman_engines::TABLE,
    }
}

/// The native code that the build script made of an engine, compressed. It is empty if none was made.
pub(crate) fn made_ahead(language: Language) -> &'static [u8] {
    match language {
        Language::JavaScript => include_bytes!(concat!(env!("OUT_DIR"), "/js.cwasm.zst")),
        Language::Rego => include_bytes!(concat!(env!("OUT_DIR"), "/rego.cwasm.zst")),
        Language::Table => include_bytes!(concat!(env!("OUT_DIR"), "/table.cwasm.zst")),
    }
}

/// The same for the reader.
pub(crate) static READER_MADE_AHEAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/reader.cwasm.zst"));

/// This release's engine, as a component.
pub(crate) fn component(language: Language) -> Result<&'static [u8], Error> {
    static UNPACKED: [OnceLock<Option<Vec<u8>>>; Language::ALL.len()] = [const { OnceLock::new() }; _];
    let unpacked = UNPACKED[language as usize].get_or_init(|| zstd::decode_all(compressed(language)).ok());
    unpacked.as_deref().ok_or_else(|| Error::component("the built-in engine is damaged"))
}

pub(crate) fn reader() -> Result<Vec<u8>, Error> {
    zstd::decode_all(pointsman_engines::READER).map_err(|_| Error::component("the built-in reader is damaged"))
}

pub(crate) fn is_built_in(engine: &[u8], language: Language) -> bool {
    component(language).is_ok_and(|built_in| built_in == engine)
}

pub(crate) fn is_earlier(engine: &[u8], language: Language) -> bool {
    EARLIER_ENGINES.contains(&(language, &sha256_hex(engine)))
}
