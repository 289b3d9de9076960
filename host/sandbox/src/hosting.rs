//! What a host with a registry needs beyond any other program. It may change in any release.

use std::ops::Range;
use std::path::Path;

use pointsman_base::json;
pub use pointsman_shape::Shape;
pub use pointsman_source::{Mentions, Step};
pub use pointsman_tables::is_named_like_a_table;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::built_in::{is_built_in, is_earlier};
pub use crate::digest::{digest_of, short_digest};
pub use crate::disk::{noting_files, read_package};
pub use crate::nesting::check as check_nesting;
pub use crate::outside::check as check_within_project;
pub use crate::runtime::data_limit;
pub use crate::schema::{lack_at, unknown_members};
use crate::signing::{FOR_FLOW, FOR_FLOWS_VERSION};
pub use crate::source::may_be_a_module;
pub use crate::table::{is_meant_as_a_table, read_table, shape_for, steps_to, table_of, unknown_headings};
pub use crate::yaml::yaml_to_json;
use crate::{Call, Error, Language, Options, Package, PublicKey, Rule, Sandbox, SecretKey, Source, wrapper};

/// Those that a sandbox was made with.
pub fn options(sandbox: &Sandbox) -> &Options {
    sandbox.options()
}

/// The same sandbox, for rules that were accepted before. It loads those to which there is an [`objection`].
pub fn for_stored_rules(sandbox: &Sandbox) -> Result<Sandbox, Error> {
    Sandbox::with_options(Options { takes_stored_rules: true, ..sandbox.options().clone() })
}

/// Why a rule that runs would be refused if it were new.
pub fn objection(rule: &Rule) -> Option<&Error> {
    rule.objection()
}

/// Whether an integer that a rule gives has the digits that it means, and is no rounded one.
pub fn keeps_long_integers(rule: &Rule) -> bool {
    rule.keeps_long_integers()
}

/// About the memory that a rule takes while it is loaded.
pub fn footprint(rule: &Rule) -> usize {
    rule.footprint()
}

/// Whether a stored rule is a package. Any other is a [`Source`] as JSON.
pub fn is_package(stored: &[u8]) -> bool {
    stored.starts_with(b"\0asm")
}

/// The source of a stored rule that is no package.
pub fn read_source(stored: &[u8]) -> Result<Source, Error> {
    json::make_room_for(stored).map_err(Error::of_host)?;
    serde_json::from_slice(stored).map_err(|why| Error::input(format!("it is no package, and no rule's source: {why}")))
}

/// A rule's source as a registry or a record stores it.
pub fn stored_source(source: Source) -> Result<Vec<u8>, Error> {
    source.without_folders().to_json().map(String::into_bytes)
}

/// Like [`Sandbox::read_source`], but it follows no import.
pub fn read_lone_source(sandbox: &Sandbox, path: &Path) -> Result<Source, Error> {
    sandbox.link(sandbox.read_files(&[path])?, None)
}

/// Follows the imports of a source that is no file, as if it were the one at `path`.
pub fn link(sandbox: &Sandbox, source: Source, path: &Path) -> Result<Source, Error> {
    sandbox.link(source, Some(path))
}

/// Whether a `wasm` node's name is that of a file, in the flow at this path. A name in a registry may end like a source
/// file's, so it is one only if that file is there.
pub fn names_a_file(name: &str, flow: &Path) -> bool {
    let path = Path::new(name);
    Package::has_extension(path) || is_named_like_a_source(path) && flow.with_file_name(name).is_file()
}

/// Whether it has the extension of a language or of a table.
pub fn is_named_like_a_source(path: &Path) -> bool {
    Language::of_path(path).is_some() || is_named_like_a_table(path)
}

/// What each scope of a rule must fit, if it was given a schema.
pub fn shape_of(source: &Source) -> Option<&Shape> {
    source.scope.as_deref()
}

/// The rows that decide a call, if the rule is a table or the palette's `decision_table`, and the call does not fail.
pub fn rows_for(rule: &Rule, scope: &str, data: &str) -> Option<Vec<u32>> {
    rule.source().filter(|source| source.has_rows())?;
    let mut data: Map<String, Value> = json::parse(data).unwrap_or_default();
    data.insert("$rows".to_owned(), true.into());
    json::parse(&rule.value(&Call::new(scope).data(&Value::from(data).to_string())).outcome.ok()??).ok()
}

/// Whether a rule's value is the very result that its tags are read from. A table's is its row, and a component's anything.
pub fn has_one_result(rule: &Rule) -> bool {
    rule.source().is_some_and(|source| !source.has_rows())
}

/// What the source of a loaded rule shows that it reads of its scope.
pub fn mentions(sandbox: &Sandbox, rule: &Rule) -> Result<Mentions, Error> {
    sandbox.mentions(rule.source().ok_or_else(|| Error::component("its package has no source"))?)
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

fn digest_with(version: &str, stored: &[u8]) -> Vec<u8> {
    [&Sha256::digest(stored), version.as_bytes()].concat()
}

/// A signature on one version of a flow, as it is stored.
pub fn sign_flow(key: &SecretKey, version: &str, stored: &[u8]) -> Vec<u8> {
    key.sign(FOR_FLOWS_VERSION, &digest_with(version, stored))
}

/// Who made that signature, if it holds.
pub fn flows_signer(signature: &[u8], version: &str, stored: &[u8]) -> Option<PublicKey> {
    PublicKey::that_signed(signature, FOR_FLOWS_VERSION, &digest_with(version, stored))
}

/// The same for a signature that release e5767cc made, which says nothing of the version.
pub fn earlier_flows_signer(signature: &[u8], stored: &[u8]) -> Option<PublicKey> {
    PublicKey::that_signed(signature, FOR_FLOW, &Sha256::digest(stored))
}
