//! Where a notice lies. Its subject says all that is needed to find, weigh and erase it.

use pointsman_store::Fault;

use crate::jetstream::{JetStream, NOTICES, owner_token, prefix_for, token, untoken};

/// The key of a run that history does not keep.
const NO_KEY: &str = "~";
const OWN: &str = "own";
const HOSTS: &str = "hosts";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    /// The prefix of its tenant.
    pub(super) owner: String,
    /// Its run's key in history.
    pub(super) key: Option<String>,
    pub(crate) pid: String,
    /// Tells apart the runs that have had this pid.
    pub(crate) run: String,
    /// About what it takes in the store.
    pub(crate) bytes: u64,
    /// Tells apart the notices that were stored for one run.
    pub(crate) id: String,
    /// Whether its tenant had a subject of its own when it was stored.
    pub(super) is_for_its_own: bool,
}

/// Some notices. A part that is `None` stands for any.
#[derive(Default)]
pub(crate) struct Pattern<'a> {
    pub(crate) owner: Option<&'a str>,
    pub(crate) key: Option<&'a str>,
    pub(crate) pid: Option<&'a str>,
}

impl Address {
    pub(super) fn subject(&self) -> String {
        let Self { owner, key, pid, run, bytes, id, is_for_its_own } = self;
        let whose = if *is_for_its_own { OWN } else { HOSTS };
        let (owner, key) = (owner_token(owner), key.as_deref().unwrap_or(NO_KEY));
        format!("{}{owner}.{key}.{}.{}.{bytes}.{}.{whose}", NOTICES.prefix, token(pid), token(run), token(id))
    }

    pub(crate) fn of(subject: &str) -> Option<Self> {
        let [owner, key, pid, run, bytes, id, whose] =
            subject.strip_prefix(NOTICES.prefix)?.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            owner: prefix_for(owner),
            key: (key != NO_KEY).then(|| key.to_owned()),
            pid: untoken(pid),
            run: untoken(run),
            bytes: bytes.parse().ok()?,
            id: untoken(id),
            is_for_its_own: whose == OWN,
        })
    }
}

impl Pattern<'_> {
    pub(crate) fn subject(&self) -> String {
        let parts = [self.owner.map(owner_token), self.key.map(str::to_owned), self.pid.map(token)];
        format!("{}{}.>", NOTICES.prefix, parts.map(|part| part.unwrap_or_else(|| "*".to_owned())).join("."))
    }

    /// Gives `take` the address of each.
    pub(super) async fn for_each(&self, jetstream: &JetStream, mut take: impl FnMut(Address)) -> Result<(), Fault> {
        let read = |subject: &str| Address::of(subject).into_iter().for_each(&mut take);
        jetstream.api.for_each_subject(NOTICES.name, &self.subject(), read).await
    }
}

/// What the notices of the tenant with this prefix take in the store.
pub(crate) async fn bytes_of(jetstream: &JetStream, owner: &str) -> Result<u64, Fault> {
    let mut bytes = 0;
    Pattern { owner: Some(owner), ..Pattern::default() }.for_each(jetstream, |notice| bytes += notice.bytes).await?;
    Ok(bytes)
}
