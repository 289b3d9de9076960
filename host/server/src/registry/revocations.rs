//! The tokens that are no longer good.

use std::collections::{HashMap, HashSet};

use pointsman_base::Error;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entries::{Entry, Erasing, FORMAT, RevocationEntry};
use super::note::{LONGEST_PERSON, Note};

/// Which tokens to end. Give either `sub` or `jti`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"sub": "ana", "comment": "has left"}))]
pub struct Revocation {
    /// Ends all of this person's tokens so far. One that does not say when it was issued is ended for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sub: Option<String>,
    /// Ends the one token with this id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jti: Option<String>,
    /// Why, for the audit trail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

/// What one tenant, or the operator, has revoked. Times are seconds since 1970.
#[derive(Default)]
struct List {
    /// For each person, when their tokens were last revoked.
    people: HashMap<String, f64>,
    ids: HashSet<String>,
    latest: Option<f64>,
    /// An erasure leaves no list behind, so it ends every token that may have been on one.
    all_before: Option<f64>,
}

#[derive(Default)]
pub(crate) struct Revoked {
    operators: List,
    tenants: HashMap<String, List>,
    /// Whether the registry has been read to its end at least once.
    pub(super) is_known: bool,
}

impl Revocation {
    /// Its entry, for the tenant with this prefix, or with an empty one for all.
    pub(super) fn entry(&self, prefix: &str, who: Option<&str>) -> Result<RevocationEntry, Error> {
        let given = match (&self.sub, &self.jti) {
            (Some(given), None) | (None, Some(given)) => given,
            _ => return Err(Error::input("give either `sub` or `jti`")),
        };
        // Every JWT starts with the base64 of `{"`.
        if given.starts_with("eyJ") && given.matches('.').count() == 2 {
            return Err(Error::input(
                "that is a whole token, which is never stored; give the `jti` or the `sub` that is in it",
            ));
        } else if given.is_empty() || given.len() > LONGEST_PERSON {
            return Err(Error::input(format!("a `sub` or a `jti` has 1 to {LONGEST_PERSON} bytes")));
        }
        Ok(RevocationEntry {
            format: FORMAT,
            revoked_for: prefix.to_owned(),
            sub: self.sub.clone(),
            jti: self.jti.clone(),
            at: std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(),
            note: Note::new(who, self.comment.as_deref())?,
        })
    }
}

impl Revoked {
    pub(crate) fn is_known(&self) -> bool {
        self.is_known
    }

    /// Whether a token of this tenant, with this `sub` and `jti`, is revoked.
    pub(crate) fn includes(
        &self,
        tenant: Option<&str>,
        (sub, id): (Option<&str>, Option<&str>),
        issued_at: Option<f64>,
    ) -> bool {
        let has_it = |list: &List| {
            let mut times = sub.and_then(|sub| list.people.get(sub)).into_iter().chain(&list.all_before);
            times.any(|time| issued_at.is_none_or(|issued_at| issued_at <= *time))
                || id.is_some_and(|id| list.ids.contains(id))
        };
        has_it(&self.operators) || tenant.and_then(|tenant| self.tenants.get(tenant)).is_some_and(has_it)
    }

    /// When the tenant with this prefix last revoked a token.
    pub(crate) fn latest_of(&self, prefix: &str) -> Option<f64> {
        self.tenants.get(prefix.trim_end_matches('.'))?.latest
    }

    fn list_of(&mut self, prefix: &str) -> &mut List {
        match prefix.strip_suffix('.') {
            Some(tenant) => self.tenants.entry(tenant.to_owned()).or_default(),
            None => &mut self.operators,
        }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Revocation(RevocationEntry { revoked_for, sub, jti, at, .. }) => {
                let list = self.list_of(revoked_for);
                list.ids.extend(jti.clone());
                list.latest = Some(list.latest.map_or(*at, |latest| latest.max(*at)));
                if let Some(sub) = sub {
                    list.people.entry(sub.clone()).and_modify(|last| *last = last.max(*at)).or_insert(*at);
                }
            }
            Entry::Erasure(erasure) if erasure.erases == Erasing::Tenant => {
                let all_before = erasure.ends_tokens_before;
                *self.list_of(&erasure.owner) = List { latest: all_before, all_before, ..List::default() };
            }
            _ => {}
        }
    }
}
