//! What an author pushed, as the registry keeps it beside what runs. It all blocks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pointsman_author::Draft;
use pointsman_base::{Error, json};
use pointsman_rules::{Files, RuleCode, RuleKind, Source};
use serde::{Deserialize, Serialize};

use crate::artifacts::Artifact;

const FORMAT: u32 = 1;

/// The object that holds a version's files.
#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    draft: Draft,
    /// Each package is an object of its own, which shares its engine with all others. These are their digests.
    packages: BTreeMap<PathBuf, String>,
}

/// The objects that keep a draft. The first lists the others.
pub(super) fn pack(draft: &Draft) -> Result<Vec<Arc<Artifact>>, Error> {
    let is_package = |name: &Path| RuleKind::Package.names(name);
    let (mut artifacts, mut packages) = (Vec::new(), BTreeMap::new());
    for (name, bytes) in draft.files.iter().filter(|(name, _)| is_package(name)) {
        let package = Artifact::new(bytes.to_vec())?;
        packages.insert(name.to_owned(), package.digest.clone());
        artifacts.push(package);
    }
    let draft = Draft { files: draft.files.only(|name| !is_package(name)), ..draft.clone() };
    artifacts.insert(
        0,
        Artifact::new(serde_json::to_vec(&Stored { format: FORMAT, draft, packages }).map_err(Error::input)?)?,
    );
    Ok(artifacts)
}

/// The draft that `pack` made these objects of.
pub(super) fn unpack(listing: &Artifact, packages: &[Arc<Artifact>]) -> Result<Draft, Error> {
    let stored: Stored = json::parse(pointsman_base::files::text(&listing.bytes()?, "the object with its files")?)?;
    if stored.format != FORMAT {
        return Err(Error::input(format!("its files have format {}, which needs a newer Pointsman", stored.format)));
    }
    let mut draft = stored.draft;
    let packages = BTreeMap::from_iter(packages.iter().map(|package| (&package.digest, package)));
    for (name, digest) in stored.packages {
        let package = packages.get(&digest).ok_or_else(|| super::ledger::not_stored(&digest))?;
        draft.files = draft.files.with(name, package.bytes()?)?;
    }
    Ok(draft)
}

/// The one file that a stored rule still is, if it is a package, or a script or a Rego module with no options. Such a
/// file is not kept a second time.
pub(super) fn lone_file(name: &str, stored: Vec<u8>) -> Option<Draft> {
    let (file, bytes) = match RuleCode::from_stored(stored).ok()? {
        RuleCode::Package(bytes) => (format!("{name}.wasm"), bytes),
        RuleCode::Source(source) => {
            let (file, text) =
                source.modules().next().filter(|(file, text)| source == Source::new(source.language(), file, text))?;
            (!source.is_project()).then(|| (file.to_owned(), text.into()))?
        }
    };
    Some(Draft { files: Files::in_memory([(&file, bytes)]).ok()?, paths: vec![file.into()], ..Draft::default() })
}

/// Whether a draft has nothing that `lone_file` would not give back of what it was built into.
pub(super) fn is_lone_file(draft: &Draft, name: &str, stored: &[u8]) -> bool {
    let [(file, bytes)] = Vec::from_iter(draft.files.iter().take(2))[..] else { return false };
    bytes == stored || lone_file(name, stored.to_vec()).is_some_and(|lone| lone.files.iter().eq([(file, bytes)]))
}
