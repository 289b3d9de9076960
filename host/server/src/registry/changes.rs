//! Pushing, releasing, rolling back and removing. Each is one write that names the entry before it, or one for each
//! version, so any number of people may make them at once.

use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, json, unique_id};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entries::{Entry, FORMAT, Kind, ReleaseEntry, Removed, TrialEntry, Version, check_version, subject_of};
use super::handle::Registry;
use super::ledger::{Named, Standing};
use super::listing::Listed;
use super::note::Note;
use super::parcel::Parcel;
use crate::jetstream::error_of;

/// How many rollbacks in a row there can be.
const LONGEST_HISTORY: usize = 64;
const MOST_TRIES: usize = 20;

/// What became of a push.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pushed {
    /// The name that it was pushed under.
    pub name: String,
    /// The version that was given, or else the one that was made from the content.
    pub version: String,
    /// `sha256:<hex>` of what is stored.
    pub digest: String,
    /// This is false if the version was stored already.
    pub changed: bool,
    /// Sentences for whoever pushed.
    pub notes: Vec<String>,
}

/// What to make of a version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// A version that is stored.
    #[schema(pattern = r"^[A-Za-z0-9_.+-]{1,128}$", example = "1.0.0")]
    pub version: String,
    /// Gives it only this percentage of the calls.
    #[schema(minimum = 0, maximum = 100)]
    pub share: Option<f64>,
    /// Runs the version only beside the live rule, and counts where the two differ.
    #[serde(default)]
    pub shadow: bool,
    /// Why, for the audit trail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// The version that it was compared with. If another is live by now, nothing is changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

/// What became of a release, a rollback or a removal.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    /// This is false if the name stood so already.
    pub changed: bool,
    /// Sentences for whoever asked.
    pub notes: Vec<String>,
    /// How the name stands.
    pub now: Listed,
}

fn conflict(why: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Conflict, why)
}

fn contended(name: &str) -> Error {
    Error::of(ErrorKind::Busy, format!("others keep changing `{name}`"))
}

impl Version {
    /// Whether a push of this version is the same as what is stored. Files count only if both have them, so that a
    /// pipeline can go on pushing what it pushed before the registry kept files.
    fn has_content_of(&self, pushed: &Self) -> bool {
        let has_other_files = self.authored.first().zip(pushed.authored.first()).is_some_and(|(old, new)| old != new);
        (&self.digest, &self.signature) == (&pushed.digest, &pushed.signature) && !has_other_files
    }
}

impl Release {
    fn check(&self) -> Result<(), Error> {
        match self.share {
            Some(_) if self.shadow => Err(conflict("a version gets a share or is a shadow, and not both")),
            Some(share) if !(0.0..=100.0).contains(&share) => Err(Error::input("a share is from 0 to 100 percent")),
            _ => check_version(&self.version),
        }
    }

    fn apply(&self, stored: &Version, (mut history, trial): Standing) -> Result<Standing, Error> {
        let is_live = history.last() == Some(&self.version);
        if let Some(seen) = self.replaces.as_ref().filter(|seen| !is_live && history.last() != Some(seen)) {
            let seen = json::excerpt(seen);
            return Err(conflict(format!(
                "version {seen} of `{}` is no longer live, so nothing was changed",
                stored.name
            )));
        } else if self.share.is_none() && !self.shadow {
            history.extend((!is_live).then(|| self.version.clone()));
            return Ok((history, None));
        } else if history.is_empty() || is_live {
            return Err(conflict(format!("a trial of `{}` needs another version that is live", stored.reference())));
        } else if self.shadow && stored.kind == Kind::Flow {
            return Err(conflict(
                "a flow calls services, so it cannot be a shadow; replay its records with the new one",
            ));
        }
        // Its counts go on when only its share changes.
        let same = trial.filter(|trial| trial.version == self.version && trial.share.is_none() == self.shadow);
        let id = same.map_or_else(unique_id, |trial| trial.id);
        Ok((history, Some(TrialEntry { id, version: self.version.clone(), share: self.share })))
    }
}

impl Registry {
    /// Stores a version. `vet` is asked about a new one before it is stored, and gives notes.
    pub(crate) async fn push(
        &self,
        parcel: &Parcel,
        vet: impl Future<Output = Result<Vec<String>, Error>>,
    ) -> Result<Pushed, Error> {
        let entry = &parcel.entry;
        let mut vet = Some(vet);
        let mut notes = Vec::new();
        for _ in 0..MOST_TRIES {
            let mut kept = Vec::from_iter(entry.objects().cloned());
            let changed = match self.latest_from(&entry.subject()).await? {
                (_, Some(Entry::Version(stored))) if !stored.has_content_of(entry) => {
                    let reference = entry.reference();
                    let why = format!(
                        "`{reference}` is already pushed with other content, and never changes; give a new version"
                    );
                    return Err(conflict(why));
                }
                (_, Some(Entry::Version(stored))) if stored.removed.is_none() => {
                    notes = vec![format!("`{}` is stored already, so nothing has changed", entry.reference())];
                    if stored.authored.is_empty() && !entry.authored.is_empty() {
                        notes.push("it was pushed without its files; give a new version to have those kept".to_owned());
                    }
                    kept = stored.objects().cloned().collect();
                    false
                }
                (revision, _) => {
                    if let Some(vet) = vet.take() {
                        notes = [parcel.notes.clone(), vet.await?].concat();
                    }
                    self.upload(parcel).await?;
                    let entry = Version { is_pushed_again: revision > 0, ..entry.clone() };
                    if !self.write(&entry.subject(), revision, &entry).await? {
                        continue;
                    }
                    true
                }
            };
            // Its objects may have been lost since, or freed with another version that had them.
            self.upload_only(parcel, |digest| kept.contains(digest)).await?;
            let Version { name, version, digest, .. } = entry.clone();
            return Ok(Pushed { name, version, digest, changed, notes });
        }
        Err(contended(&entry.name))
    }

    /// Returns the digests that the object store lacked.
    pub(super) async fn upload(&self, parcel: &Parcel) -> Result<Vec<String>, Error> {
        self.upload_only(parcel, |_| true).await
    }

    async fn upload_only(&self, parcel: &Parcel, is_wanted: impl Fn(&String) -> bool) -> Result<Vec<String>, Error> {
        let mut added = Vec::new();
        for artifact in parcel.artifacts.iter().filter(|artifact| is_wanted(&artifact.digest)) {
            let is_new = artifact.upload(&self.jetstream.objects, None).await.map_err(error_of)?;
            added.extend(is_new.then(|| artifact.digest.clone()));
        }
        Ok(added)
    }

    /// The version that a release is of, for a host to vet first.
    pub(crate) async fn to_release(
        &self,
        name: &str,
        kind: Option<Kind>,
        release: &Release,
    ) -> Result<Arc<Version>, Error> {
        release.check()?;
        self.catch_up().await?;
        let (_, named) = self.ledger().find(name, kind)?;
        named.stored_as(name, &release.version).cloned()
    }

    pub(crate) async fn release(
        &self,
        version: &Version,
        (release, note): (&Release, &Note),
        notes: Vec<String>,
    ) -> Result<Changed, Error> {
        let decide = |named: &Named| {
            let stored = named.stored_as(&version.name, &version.version)?;
            // Whether this person may release it depends on who stored it, which was judged before.
            (stored.revision == version.revision).then_some(()).ok_or_else(|| contended(&version.name))?;
            Ok((release.apply(stored, named.standing())?, None))
        };
        Ok(Changed { notes, ..self.change(&version.name, Some(version.kind), note, decide).await? })
    }

    /// Takes back a trial, or with none on, the last release.
    pub(crate) async fn rollback(&self, name: &str, kind: Option<Kind>, note: &Note) -> Result<Changed, Error> {
        let decide = |named: &Named| match named.standing() {
            (history, Some(trial)) => Ok(((history, None), Some(trial.version))),
            (mut history, None) if history.len() > 1 => {
                let taken_back = history.pop();
                Ok(((history, None), taken_back))
            }
            _ => Err(conflict(format!("`{name}` has no trial, and no earlier version that was live"))),
        };
        self.change(name, kind, note, decide).await
    }

    /// `decide` gives how the name is to stand, and any version that this takes back.
    async fn change(
        &self,
        name: &str,
        kind: Option<Kind>,
        note: &Note,
        decide: impl Fn(&Named) -> Result<(Standing, Option<String>), Error>,
    ) -> Result<Changed, Error> {
        for _ in 0..MOST_TRIES {
            self.catch_up().await?;
            let (after, (kind, named)) = {
                let ledger = self.ledger();
                (ledger.seen, ledger.find(name, kind)?)
            };
            let (standing, taken_back) = decide(&named)?;
            if standing == named.standing() {
                return self.report(kind, name, false).await;
            }
            let (mut history, trial) = standing;
            history.drain(..history.len().saturating_sub(LONGEST_HISTORY + 1));
            let revision = named.release.as_ref().map_or(0, |release| release.revision);
            let entry = ReleaseEntry {
                format: FORMAT,
                release_of: (kind, name.to_owned()),
                history,
                trial,
                after,
                taken_back,
                note: note.clone(),
                revision,
            };
            if self.write(&subject_of("release", kind, name), revision, &entry).await? {
                return self.report(kind, name, true).await;
            }
        }
        Err(contended(name))
    }

    /// Removes one version of a name, or all of them.
    pub(crate) async fn remove(
        &self,
        name: &str,
        kind: Option<Kind>,
        version: Option<&str>,
        note: &Note,
    ) -> Result<Changed, Error> {
        version.map_or(Ok(()), check_version)?;
        self.catch_up().await?;
        let (kind, named) = self.ledger().find(name, kind)?;
        let mut chosen = match version {
            Some(version) => vec![named.stored_as(name, version)?],
            None => named.stored().collect(),
        };
        let live = named.live().map(|live| &live.version);
        // The live one goes last, so that no older one is served meanwhile.
        chosen.sort_by_key(|version| Some(&version.version) == live);
        for version in &chosen {
            let removed = if Some(&version.version) == live { Removed::WhileLive } else { Removed::Idle };
            let entry =
                Version { format: FORMAT, removed: Some(removed), removal: note.clone(), ..Version::clone(version) };
            if !self.write(&entry.subject(), entry.revision, &entry).await? {
                return Err(contended(name));
            }
        }
        let mut changed = self.report(kind, name, true).await?;
        changed.notes = self.notes_on_users(name, &chosen).await?;
        Ok(changed)
    }

    async fn report(&self, kind: Kind, name: &str, changed: bool) -> Result<Changed, Error> {
        self.catch_up().await?;
        let named = self.ledger().named(kind, name).cloned().unwrap_or_default();
        Ok(Changed { changed, notes: Vec::new(), now: named.listed(kind, name) })
    }
}
