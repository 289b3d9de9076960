//! What a name stands for at one moment.

use std::sync::{Arc, Mutex};

use pointsman_base::Error;
use pointsman_base::room::Loan;
use pointsman_store::Fault;
use sha2::{Digest, Sha256};

use crate::account::{MESSAGE_BYTES, bundle_label};
use crate::artifacts::Artifact;
use crate::jetstream::JetStream;
use crate::registry::{Kind, Tally, TrialEntry};
use crate::tenants::Tenant;
use pointsman_base::lock;

/// One version of a rule, or of a flow with all that it uses.
#[derive(Clone)]
pub(crate) struct Served {
    /// A file has none, unless its manifest has.
    pub(crate) version: Option<String>,
    /// The rule, or the flow's bundle.
    pub(crate) artifact: Arc<Artifact>,
    /// The rules that the bundle names.
    pub(super) rules: Vec<Arc<Artifact>>,
    /// The flows as they were pushed, held so that they outlive a registry that is lost.
    pub(super) _documents: Vec<Arc<Artifact>>,
    /// Counts the other flows in its bundle to its tenant, for as long as this host keeps that bundle on disk.
    pub(super) _copies: Option<Arc<Loan>>,
    /// The trials that it takes part in. A flow also has those of the names that it follows.
    pub(crate) trials: Vec<Arc<Trial>>,
    /// What a flow lacks of the rules that each tenant has for itself. Such a flow does not run.
    pub(super) gap: Option<Gap>,
}

#[derive(Clone)]
pub(super) enum Gap {
    /// No tenant has been filled in for this name.
    Open(String),
    /// The tenant has no such rule.
    Lacking(Error),
}

pub(crate) struct Trial {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) entry: TrialEntry,
    pub(crate) live: Arc<Served>,
    pub(crate) new: Arc<Served>,
    /// What this host has counted, and not yet added to the registry's tally.
    pub(crate) counts: Arc<Mutex<Tally>>,
}

impl Served {
    pub(super) fn rule(version: Option<String>, artifact: Arc<Artifact>) -> Self {
        let (rules, _documents, _copies, trials, gap) = Default::default();
        Self { version, artifact, rules, _documents, _copies, trials, gap }
    }

    /// Whether it, or the version of it that is on trial, has a rule that each tenant has for itself.
    pub(super) fn has_open_names(&self) -> bool {
        let on_trial = self.trials.first().map(|trial| &*trial.new);
        [self].into_iter().chain(on_trial).any(|served| matches!(served.gap, Some(Gap::Open(_))))
    }

    pub(super) fn check_is_whole(&self) -> Result<(), Error> {
        match &self.gap {
            None => Ok(()),
            Some(Gap::Lacking(why)) => Err(why.clone()),
            Some(Gap::Open(name)) => Err(Error::input(format!(
                "the flow uses each tenant's own rule, `{name}`, so only a tenant can run it"
            ))),
        }
    }

    /// The ids of the trials whose new version gets one call.
    pub(super) fn chosen(&self, key: Option<&[u8]>) -> Vec<String> {
        self.trials.iter().filter(|trial| trial.takes(key)).map(|trial| trial.entry.id.clone()).collect()
    }

    fn for_runs(&self) -> impl Iterator<Item = &Arc<Artifact>> {
        self.rules.iter().chain([&self.artifact])
    }

    /// The bytes that `upload` would store.
    pub(crate) async fn lacking_bytes(&self, jetstream: &JetStream) -> Result<u64, Fault> {
        let (era, mut bytes) = (objects_era(jetstream), 0);
        for artifact in self.for_runs() {
            bytes += if artifact.is_lacking(&jetstream.objects, &era).await? { stored_size(artifact) } else { 0 };
        }
        Ok(bytes)
    }

    /// Puts a flow where any host finds it, for a tenant's durable run. Returns the bytes that this stored.
    pub(crate) async fn upload(&self, jetstream: &JetStream, tenant: &Tenant) -> Result<u64, Fault> {
        let (era, label, mut bytes) = (objects_era(jetstream), bundle_label(tenant.name()), 0);
        for artifact in self.for_runs() {
            bytes +=
                if artifact.keep_uploaded(&jetstream.objects, &era, &label).await? { stored_size(artifact) } else { 0 };
        }
        Ok(bytes)
    }
}

fn objects_era(jetstream: &JetStream) -> String {
    jetstream.known_facts().map(|facts| facts.objects_era.clone()).unwrap_or_default()
}

fn stored_size(artifact: &Artifact) -> u64 {
    artifact.size + MESSAGE_BYTES
}

impl Trial {
    pub(crate) fn is_shadow(&self) -> bool {
        self.entry.share.is_none()
    }

    pub(crate) fn count(&self, is_new: bool, has_failed: bool) {
        let mut counts = lock(&self.counts);
        if is_new { &mut counts.trial } else { &mut counts.live }.count(has_failed);
    }

    /// Whether the new version gets a call. A key has one place in a hundred on every host, so a larger share only adds
    /// keys to those that it had.
    fn takes(&self, key: Option<&[u8]>) -> bool {
        let place = |key: &[u8]| {
            let digest =
                Sha256::new_with_prefix(format!("{}@{}\n", self.name, self.entry.version)).chain_update(key).finalize();
            f64::from(u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])) / 2_f64.powi(32)
        };
        self.entry.share.is_some_and(|share| 100.0 * key.map_or_else(fastrand::f64, place) < share)
    }
}
