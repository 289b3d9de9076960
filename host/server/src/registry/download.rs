//! Getting a stored version back: as it runs, or as its author pushed it.

use std::collections::BTreeMap;
use std::sync::Arc;

use pointsman_author::Built;
use pointsman_base::{Error, ErrorKind};

use super::authored;
use super::entries::{Kind, Version};
use super::handle::Registry;
use super::ledger::not_stored;
use super::upload::Upload;
use crate::artifacts::{Artifact, FlowsFile};
use crate::cores::blocking::blocking;

/// Which form of a version is wanted. Either can be pushed again as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// What runs: a rule's source or package, or a flow with its packages.
    Built,
    /// The files that its author pushed, byte for byte.
    Authored,
}

impl Registry {
    /// A stored version, by default the live one. `make_room` is told how large that is.
    pub(crate) async fn download(
        &self,
        name: &str,
        kind: Option<Kind>,
        (version, form): (Option<&str>, Form),
        make_room: impl FnOnce(usize) -> Result<(), Error>,
    ) -> Result<Upload, Error> {
        self.catch_up().await?;
        let (_, named) = self.ledger().find(name, kind)?;
        let entry = Arc::clone(match version {
            Some(version) => named.stored_as(name, version)?,
            None => named.live().ok_or_else(|| not_stored(name).about("no version is live"))?,
        });
        let digests = match form {
            Form::Authored if !entry.authored.is_empty() => entry.authored.clone(),
            _ => [entry.digest.clone()].into_iter().chain(self.uses_of(&entry).await?.packages).collect(),
        };
        let mut artifacts = Vec::new();
        for digest in &digests {
            artifacts.push(self.artifact(digest).await?);
        }
        make_room(artifacts.iter().map(|artifact| artifact.whole_size()).sum())?;
        blocking(move || {
            let read = if form == Form::Built { built } else { authored };
            let mut upload = read(&entry, &artifacts[0], &artifacts[1..])?;
            upload.version = Some(entry.version.clone());
            Ok(upload)
        })
        .await
    }
}

fn built(entry: &Version, own: &Artifact, packages: &[Arc<Artifact>]) -> Result<Upload, Error> {
    if entry.kind == Kind::Rule {
        return Upload::of_built(Built::Rule(own.bytes()?));
    }
    let text = serde_json::from_slice::<FlowsFile<_>>(&own.bytes()?).map_err(Error::input)?.flows.pop();
    let rules = packages.iter().map(|package| Ok((package.digest.clone(), package.bytes()?)));
    let rules = rules.collect::<Result<BTreeMap<_, _>, Error>>()?;
    Ok(Upload::of_flow(text.ok_or_else(|| Error::input("it holds no flow"))?, rules, entry.signature.clone()))
}

fn authored(entry: &Version, first: &Artifact, packages: &[Arc<Artifact>]) -> Result<Upload, Error> {
    if !entry.authored.is_empty() {
        return authored::unpack(first, packages).map(Upload::of_draft);
    }
    let without_files =
        || Error::of(ErrorKind::NotFound, format!("`{}` was pushed without its files", entry.reference()));
    authored::lone_file(&entry.name, first.bytes()?).map(Upload::of_draft).ok_or_else(without_files)
}
