//! What a host with a registry needs beyond any other program. It may change in any release.

use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::built_in::{is_built_in, is_earlier};
pub use crate::digest::{digest_of, short_digest};
use crate::signing::FOR_FLOW;
use crate::{Error, Options, Package, PublicKey, Rule, Sandbox, SecretKey, Source, wrapper};

/// Those that a sandbox was made with.
pub fn options(sandbox: &Sandbox) -> &Options {
    sandbox.options()
}

/// Whether a stored rule is a package. Any other is a [`Source`] as JSON.
pub fn is_package(stored: &[u8]) -> bool {
    stored.starts_with(b"\0asm")
}

/// The source of a stored rule that is no package.
pub fn read_source(stored: &[u8]) -> Result<Source, Error> {
    serde_json::from_slice(stored).map_err(|why| Error::input(format!("it is no package, and no rule's source: {why}")))
}

/// Loads a rule as a registry or a record stores it.
pub fn load_stored(sandbox: &Sandbox, stored: &[u8]) -> Result<Rule, Error> {
    if is_package(stored) { sandbox.load_package(stored) } else { sandbox.load(&read_source(stored)?) }
}

/// Whether it is of the built-in palette, which needs no signature.
pub fn is_of_the_palette(source: &Source) -> bool {
    source.as_built_in().is_some()
}

/// Where in a package the engine lies, if it is that of this release or an earlier one.
pub fn engine_in(package: &[u8]) -> Option<Range<usize>> {
    let (engine, source) = wrapper::unwrap(Package::read(package).ok()?.code())?;
    let start = engine.as_ptr().addr() - package.as_ptr().addr();
    (is_built_in(engine, source.language()) || is_earlier(engine, source.language()))
        .then_some(start..start + engine.len())
}

/// A signature on a flow as it is stored.
pub fn sign_flow(key: &SecretKey, stored: &[u8]) -> Vec<u8> {
    key.sign(FOR_FLOW, &Sha256::digest(stored))
}

/// Who made that signature, if it holds.
pub fn flows_signer(signature: &[u8], stored: &[u8]) -> Option<PublicKey> {
    PublicKey::that_signed(signature, FOR_FLOW, &Sha256::digest(stored))
}
