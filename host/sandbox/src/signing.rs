//! Ed25519 keys, in the PEM forms that OpenSSL reads and writes.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use pointsman_base::files;
use sha2::{Digest, Sha256};

use crate::Error;

const PREFIX: &str = "ed25519:";
/// These keep a signature on one kind of thing from meaning anything elsewhere.
pub(crate) const FOR_PACKAGE: &[u8] = b"pointsman package 1\0";
const FOR_FLOW: &[u8] = b"pointsman flow 1\0";
const FOR_FLOWS_VERSION: &[u8] = b"pointsman flow 2\0";
const FORMAT: u8 = 1;

/// Signs packages and flows.
pub struct SecretKey(SigningKey);

/// Verifies packages and flows. It shows as `ed25519:<base64>`, and parses from that or from PEM.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

fn pem(text: &str) -> &str {
    files::without_mark(text).trim()
}

fn digest_with(version: &str, stored: &[u8]) -> Vec<u8> {
    [&Sha256::digest(stored), version.as_bytes()].concat()
}

impl SecretKey {
    /// A new key, from the system's randomness.
    pub fn generate() -> Result<Self, Error> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| Error::input(format!("no randomness for a key: {error}")))?;
        Ok(Self(SigningKey::from_bytes(&secret)))
    }

    /// Reads PKCS #8 PEM.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        SigningKey::from_pkcs8_pem(pem(text))
            .map(Self)
            .map_err(|_| Error::input("not an Ed25519 private key in PEM form"))
    }

    /// Writes PKCS #8 PEM.
    pub fn to_pem(&self) -> Result<String, Error> {
        let written = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None }.to_pkcs8_pem(LineEnding::LF);
        written.map(|text| text.to_string()).map_err(|error| Error::input(error.to_string()))
    }

    /// The key that verifies its signatures.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// Signs one version of a flow, as a registry stores it.
    pub fn sign_flow(&self, version: &str, stored: &[u8]) -> Vec<u8> {
        self.sign(FOR_FLOWS_VERSION, &digest_with(version, stored))
    }

    /// A signature section: the format, the public key, then the signature.
    pub(crate) fn sign(&self, purpose: &[u8], digest: &[u8]) -> Vec<u8> {
        let signature = self.0.sign(&[purpose, digest].concat());
        [&[FORMAT][..], self.public().0.as_bytes(), &signature.to_bytes()].concat()
    }
}

impl PublicKey {
    /// Reads a key that is given as `ed25519:…`, as PEM, or by the path of a file that holds either.
    pub fn read(key_or_path: &str) -> Result<Self, Error> {
        if key_or_path.starts_with(PREFIX) || key_or_path.contains("-----BEGIN") {
            return key_or_path.parse();
        }
        let text = files::read(key_or_path.as_ref())?;
        text.parse().map_err(|why| Error::input(format!("`{key_or_path}`: {why}")))
    }

    /// Writes SPKI PEM.
    pub fn to_pem(&self) -> Result<String, Error> {
        self.0.to_public_key_pem(LineEnding::LF).map_err(|error| Error::input(error.to_string()))
    }

    /// Who made a signature on this version of a flow, if the signature holds.
    pub fn that_signed_flow(signature: &[u8], version: &str, stored: &[u8]) -> Option<Self> {
        Self::that_signed(signature, FOR_FLOWS_VERSION, &digest_with(version, stored))
    }

    /// Who made a signature of release e5767cc on a flow. Such a signature says nothing of the version.
    pub fn that_signed_flow_earlier(signature: &[u8], stored: &[u8]) -> Option<Self> {
        Self::that_signed(signature, FOR_FLOW, &Sha256::digest(stored))
    }

    /// Who made a signature section, if it holds for the digest.
    pub(crate) fn that_signed(section: &[u8], purpose: &[u8], digest: &[u8]) -> Option<Self> {
        let (key, signature) = section.strip_prefix(&[FORMAT])?.split_first_chunk()?;
        let key = VerifyingKey::from_bytes(key).ok()?;
        key.verify_strict(&[purpose, digest].concat(), &Signature::from_slice(signature).ok()?).ok()?;
        Some(Self(key))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{PREFIX}{}", BASE64_STANDARD.encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let key = match pem(text).strip_prefix(PREFIX) {
            Some(encoded) => BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| bytes.as_slice().try_into().ok()),
            None => VerifyingKey::from_public_key_pem(pem(text)).ok(),
        };
        key.map(Self).ok_or_else(|| Error::input("not an Ed25519 public key, in PEM form or as `ed25519:…`"))
    }
}
