//! A `.wasm` rule as a file: code, then optionally a manifest, then optionally a signature over both.

use std::ops::Range;

use pointsman_base::{Setting, Spelling};
use sha2::{Digest, Sha256};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{BinaryReader, ComponentImportSectionReader, Parser};

use crate::built_in::{is_built_in, is_earlier};
use crate::digest::digest_of;
use crate::signing::FOR_PACKAGE;
use crate::{Error, Manifest, PublicKey, SecretKey, Source, wrapper};

const MANIFEST: &str = "pointsman.manifest";
const SIGNATURE: &str = "pointsman.signature";
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;
const IMPORT_SECTION: u8 = 10;

/// What can be known of a `.wasm` rule without compiling or running it.
pub struct Package<'a> {
    bytes: &'a [u8],
    /// Where the code ends and where the signature starts.
    code_end: usize,
    signed_end: usize,
    manifest: Option<Manifest>,
    signature: Option<&'a [u8]>,
    imports: Vec<&'a str>,
}

fn append(package: &mut Vec<u8>, name: &str, data: &[u8]) {
    CustomSection { name: name.into(), data: data.into() }.append_to_component(package);
}

pub(crate) fn with_manifest(mut code: Vec<u8>, manifest: &Manifest) -> Result<Vec<u8>, Error> {
    manifest.check()?;
    manifest.check_defaults()?;
    append(&mut code, MANIFEST, &serde_json::to_vec(manifest).map_err(|error| Error::input(error.to_string()))?);
    Ok(code)
}

impl<'a> Package<'a> {
    /// Reads the outline of a component.
    pub fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        if Parser::is_core_wasm(bytes) {
            return Err(Error::component(
                "this is a core module, not a component; `wasm-tools component new` wraps one",
            ));
        }
        if !Parser::is_component(bytes) {
            return Err(Error::component("this is not a WebAssembly component"));
        }
        let end = bytes.len();
        let mut package =
            Self { bytes, code_end: end, signed_end: end, manifest: None, signature: None, imports: Vec::new() };
        let mut manifest = None;
        let malformed = |why: &dyn std::fmt::Display| Error::component(format!("the component is malformed: {why}"));
        let mut reader = BinaryReader::new(&bytes[HEADER_BYTES..], HEADER_BYTES);
        while !reader.eof() {
            let start = reader.original_position();
            let ours = package.section(&mut reader).map_err(|error| malformed(&error))?;
            match (ours, manifest, package.signature) {
                (Some((MANIFEST, data)), None, None) => {
                    manifest = Some(data);
                    package.code_end = start;
                }
                (Some((SIGNATURE, data)), _, None) => {
                    package.signature = Some(data);
                    package.signed_end = start;
                }
                (None, None, None) => {}
                // Another tool may add a section. It is code like any other, and it voids a signature.
                (None, ..) => {
                    package.code_end = end;
                    package.signed_end = end;
                }
                _ => return Err(malformed(&"it has a second manifest or signature")),
            }
        }
        package.code_end = package.code_end.min(package.signed_end);
        package.manifest = manifest.map(Manifest::read).transpose()?;
        Ok(package)
    }

    /// Reads one section, and returns it if it is one of our two.
    fn section(&mut self, reader: &mut BinaryReader<'a>) -> wasmparser::Result<Option<(&'a str, &'a [u8])>> {
        let id = reader.read_u8()?;
        let mut section = reader.read_reader()?;
        if id == IMPORT_SECTION {
            for import in ComponentImportSectionReader::new(section)? {
                self.imports.push(import?.name.name);
            }
        } else if id == CUSTOM_SECTION
            && let name @ (MANIFEST | SIGNATURE) = section.read_string()?
        {
            return Ok(Some((name, section.read_bytes(section.bytes_remaining())?)));
        }
        Ok(None)
    }

    /// `sha256:<hex>` of the whole file.
    pub fn digest(&self) -> String {
        digest_of(self.bytes)
    }

    /// Its manifest, if packaging gave it one.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// The names that it imports.
    pub fn imports(&self) -> &[&'a str] {
        &self.imports
    }

    /// Who signed it, if anyone. An error if it was changed after that.
    pub fn signer(&self) -> Result<Option<PublicKey>, Error> {
        let verify = |section| {
            PublicKey::that_signed(section, FOR_PACKAGE, &Sha256::digest(&self.bytes[..self.signed_end]))
                .ok_or_else(|| Error::component("the package's signature does not hold: it was altered after signing"))
        };
        self.signature.map(verify).transpose()
    }

    /// Whether one of these keys signed it. With no keys, any package passes.
    pub fn check_trust(&self, keys: &[PublicKey], spelling: Spelling) -> Result<(), Error> {
        if keys.is_empty() {
            return Ok(());
        }
        match self.signer()? {
            Some(key) if keys.contains(&key) => Ok(()),
            Some(key) => Err(Error::component(format!(
                "the package is signed by `{key}`, which is not trusted ({})",
                Setting::TrustedKeys.name(spelling)
            ))),
            None => Err(Error::component(format!(
                "the package is unsigned, and only trusted keys may run rules ({})",
                Setting::TrustedKeys.name(spelling)
            ))),
        }
    }

    /// The source that it runs, if it is a rule wrapped with the engine of this release or an earlier one.
    /// With any other engine, a source would prove nothing about what the package does.
    pub fn source(&self) -> Option<Source> {
        let (engine, source) = wrapper::unwrap(self.code())?;
        (is_built_in(engine, source.language()) || is_earlier(engine, source.language())).then_some(source)
    }

    /// Where among its bytes the engine lies, if that is the engine of this release or an earlier one.
    pub fn engine_range(&self) -> Option<Range<usize>> {
        let (engine, source) = wrapper::unwrap(self.code())?;
        let start = engine.as_ptr().addr() - self.bytes.as_ptr().addr();
        (is_built_in(engine, source.language()) || is_earlier(engine, source.language()))
            .then_some(start..start + engine.len())
    }

    /// Whether it has an earlier release's engine. It still runs, with that release's answers and faults.
    /// Packaging its [`source`](Self::source) again moves it to this one.
    pub fn has_outdated_engine(&self) -> bool {
        wrapper::unwrap(self.code()).is_some_and(|(engine, source)| {
            !is_built_in(engine, source.language()) && is_earlier(engine, source.language())
        })
    }

    /// The same code with this manifest, unsigned.
    pub fn with_manifest(&self, manifest: &Manifest) -> Result<Vec<u8>, Error> {
        Package::read(&with_manifest(self.code().to_vec(), manifest)?).map(|package| package.bytes.to_vec())
    }

    /// The same package, signed by this key alone.
    pub fn signed(&self, key: &SecretKey) -> Result<Vec<u8>, Error> {
        let mut signed = self.bytes[..self.signed_end].to_vec();
        let section = key.sign(FOR_PACKAGE, &Sha256::digest(&signed));
        append(&mut signed, SIGNATURE, &section);
        Package::read(&signed)?;
        Ok(signed)
    }

    pub(crate) fn code(&self) -> &'a [u8] {
        &self.bytes[..self.code_end]
    }
}
