//! The audit trail. It is the registry's own stream, read in order, so no change can be missing from it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::SystemTime;

use pointsman_base::Error;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::entries::{Action, Entry, Erasing, Kind, Removed};
use super::note::Note;
use crate::tenants::prefix_in;

const USUAL_ENTRIES: usize = 100;
const MOST_ENTRIES: usize = 1_000;
/// What an entry takes in the store and in a host's memory, beside its text.
const BYTES_PER_ENTRY: usize = 256;

/// One change.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct AuditEntry {
    /// When JetStream stored it, in RFC 3339.
    pub at: String,
    /// The `sub` of the token that made it, or `nats:` and a user's name. It is `null` if neither is known.
    pub who: Option<String>,
    /// What was done.
    pub action: Action,
    /// The rule or the flow. A revocation has the `sub` or the `jti`, and an erasure the pid or the tenant. An erased
    /// reference is not kept.
    pub name: Option<String>,
    /// The version that was pushed, released or removed. A rollback has the one that it took back.
    pub version: Option<String>,
    /// What its maker said of it.
    pub comment: Option<String>,
    /// Whether the name is a rule's or a flow's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub kind: Option<Kind>,
    /// What else there is to say, such as `held`, `as a shadow` or `2 is live`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub detail: Option<String>,
    /// The tenant that it is about, unless it is the operator's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub tenant: Option<String>,
}

/// Which changes to list.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct AuditQuery {
    /// Lists only the changes to this name.
    #[param(nullable = false)]
    pub name: Option<String>,
    /// The `next` of the page before.
    #[param(nullable = false, pattern = "^[0-9]{1,18}$")]
    pub after: Option<String>,
    /// The most entries on a page. The default is 100, and more than 1,000 counts as 1,000.
    #[param(nullable = false, minimum = 1, maximum = 4_294_967_295_u32, value_type = Option<u64>)]
    pub limit: Option<NonZeroU32>,
}

/// Changes, with the oldest first.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    /// The changes on this page.
    pub entries: Vec<AuditEntry>,
    /// Pass this as `after` to get the following page, until there is no `next`.
    pub next: Option<String>,
}

#[derive(Default)]
struct Trail {
    /// Each follows its revision.
    entries: Vec<(u64, AuditEntry)>,
    bytes: usize,
}

/// The trail of each tenant, by its prefix.
#[derive(Default)]
pub(crate) struct Trails(BTreeMap<String, Trail>);

impl AuditEntry {
    /// What an entry of the registry comes to, unless it is only a host's housekeeping. Also gives whose it is.
    fn of(entry: &Entry, time: SystemTime) -> Option<(&str, Self)> {
        let new = |action, Note { who, comment }: Note, name: Option<&str>| Self {
            at: humantime::format_rfc3339_millis(time).to_string(),
            who,
            action,
            name: name.map(str::to_owned),
            version: None,
            comment,
            kind: None,
            detail: None,
            tenant: None,
        };
        let (prefix, told) = match entry {
            Entry::Version(version) => {
                let (action, note, detail) = match version.removed {
                    None => (Action::Push, &version.pushed, if version.is_held { "held" } else { "live at once" }),
                    Some(Removed::Idle) => (Action::Remove, &version.removal, "it was not live"),
                    Some(Removed::WhileLive) => (Action::Remove, &version.removal, "it was live"),
                    Some(Removed::Freed) => return None,
                };
                let (kind, detail, name) = (Some(version.kind), Some(detail.to_owned()), &version.name);
                (
                    prefix_in(name),
                    Self {
                        version: Some(version.version.clone()),
                        kind,
                        detail,
                        ..new(action, note.clone(), Some(name))
                    },
                )
            }
            Entry::Release(release) => {
                let ((kind, name), live) = (&release.release_of, release.history.last());
                let (action, version, detail) = match (&release.taken_back, &release.trial) {
                    (Some(version), _) => (Action::Rollback, Some(version), live.map(|live| format!("{live} is live"))),
                    (_, Some(trial)) => {
                        let how =
                            trial.share.map_or("as a shadow".to_owned(), |share| format!("for {share}% of the calls"));
                        (Action::Release, Some(&trial.version), Some(how))
                    }
                    _ => (Action::Release, live, None),
                };
                (
                    prefix_in(name),
                    Self {
                        version: version.cloned(),
                        kind: Some(*kind),
                        detail,
                        ..new(action, release.note.clone(), Some(name))
                    },
                )
            }
            Entry::Revocation(revocation) => {
                let detail =
                    Some(if revocation.sub.is_some() { "all of this person's tokens" } else { "one token" }.to_owned());
                let name = revocation.sub.as_deref().or(revocation.jti.as_deref());
                (&*revocation.revoked_for, Self { detail, ..new(Action::Revoke, revocation.note.clone(), name) })
            }
            Entry::Erasure(erasure) => {
                let (name, detail) = match &erasure.erases {
                    Erasing::Reference(_) => (None, "a reference"),
                    Erasing::Run(pid) => (Some(pid.as_str()), "a run"),
                    Erasing::Tenant => (erasure.owner.strip_suffix('.'), "the tenant"),
                };
                (
                    &*erasure.owner,
                    Self { detail: Some(detail.to_owned()), ..new(Action::Erase, erasure.note.clone(), name) },
                )
            }
            Entry::Tally(_) | Entry::Erased(_) => return None,
        };
        Some((prefix, Self { tenant: prefix.strip_suffix('.').map(str::to_owned), ..told }))
    }
}

impl Trails {
    /// `bytes` is the size of the entry as it is stored.
    pub(super) fn add(&mut self, revision: u64, time: SystemTime, entry: &Entry, bytes: usize) {
        let Some((prefix, told)) = AuditEntry::of(entry, time) else { return };
        let trail = self.0.entry(prefix.to_owned()).or_default();
        // A version's own entry is counted with the version.
        let is_counted =
            matches!(entry, Entry::Version(version) if version.removed.is_none() && !version.is_pushed_again);
        trail.bytes += if is_counted { told.comment.as_ref().map_or(0, String::len) } else { BYTES_PER_ENTRY + bytes };
        trail.entries.push((revision, told));
    }

    pub(super) fn forget(&mut self, prefix: &str) {
        self.0.remove(prefix);
    }

    /// What a tenant's trail takes, in the store and again in each host's memory.
    pub(crate) fn bytes_of(&self, prefix: &str) -> usize {
        self.0.get(prefix).map_or(0, |trail| trail.bytes)
    }

    /// A page of one tenant's changes, or with an empty prefix of everyone's.
    pub(crate) fn page(
        &self,
        prefix: &str,
        query: &AuditQuery,
        may_see: impl Fn(&AuditEntry) -> bool,
    ) -> Result<AuditPage, Error> {
        let after = query.after.as_deref().map_or(Ok(0), str::parse::<u64>);
        let after = after.map_err(|_| Error::input("`after` must be the `next` of the page before"))?;
        let most = query.limit.map_or(USUAL_ENTRIES, |limit| MOST_ENTRIES.min(limit.get() as usize));
        let name = query.name.as_deref().filter(|name| !name.is_empty());
        let is_wanted =
            |entry: &AuditEntry| name.is_none_or(|name| entry.name.as_deref() == Some(name)) && may_see(entry);
        let mut found = Vec::new();
        for (_, Trail { entries, .. }) in self.0.iter().filter(|(own, _)| own.starts_with(prefix)) {
            let later = &entries[entries.partition_point(|(revision, _)| *revision <= after)..];
            found.extend(later.iter().filter(|(_, entry)| is_wanted(entry)).take(most + 1));
        }
        found.sort_by_key(|(revision, _)| *revision);
        let next = (found.len() > most).then(|| found[most - 1].0.to_string());
        Ok(AuditPage { entries: found.into_iter().take(most).map(|(_, entry)| entry.clone()).collect(), next })
    }
}
