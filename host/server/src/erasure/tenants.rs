//! Erasing all that is one tenant's.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use pointsman_base::Error;
use pointsman_store::{Fault, Listing};

use super::sweep::Sweep;
use crate::account::{bundle_label, record_label};
use crate::artifacts::FlowsFile;
use crate::durable::bundles::needed_by_runs;
use crate::history::subjects::Subjects;
use crate::jetstream::{HISTORY, INDEX, NOTICES, RESULTS, error_of};
use crate::notices::Pattern;

impl Sweep<'_> {
    pub(super) async fn tenant(&mut self) -> Result<(), Error> {
        let (host, jetstream, owner) = (self.host, &self.host.jetstream, self.owner);
        let mut runs = BTreeMap::new();
        for listing in [Listing::Journals, Listing::Signals, Listing::Results] {
            let take = |name: String| {
                let pid = name.split(' ').next().filter(|pid| pid.starts_with(owner));
                runs.extend(pid.map(|pid| (pid.to_owned(), BTreeSet::from([None]))));
            };
            jetstream.for_each_in(listing, take).await.map_err(error_of)?;
        }
        let belongings = host.registry.belongings(owner, self.revision).await?;
        let mut objects = self.copies().await?;
        objects.extend(host.history.setups.needed(&self.subjects).await.map_err(error_of)?);
        objects.extend(belongings.objects.iter().cloned());
        let through = jetstream.api.last_revision(HISTORY.name).await.map_err(error_of)?;
        if !self.is_still_due().await? {
            return Ok(());
        }
        self.remove_from_store(&runs).await?;
        self.runs.extend(runs.into_keys());
        jetstream.large_results.shred_where(|name| name.starts_with(owner)).await.map_err(error_of)?;
        // There may be millions of entries, which a server removes at once, but overwrites only one by one.
        jetstream.api.remove(HISTORY.name, &self.subjects.all(), Some(through)).await.map_err(error_of)?;
        if !self.is_still_due().await? {
            return Ok(());
        }
        self.remove_index().await.map_err(error_of)?;
        // An object is known by its content, so another tenant may have the very same.
        let mut needed = needed_by_runs(host).await?;
        needed.extend(host.history.setups.needed(&Subjects::everyones()).await.map_err(error_of)?);
        if !self.is_still_due().await? {
            return Ok(());
        }
        needed.extend(host.registry.ledger().digests());
        let is_meant = |name: &str| objects.contains(name) && !needed.contains(name);
        jetstream.objects.shred_where(is_meant).await.map_err(error_of)?;
        host.registry.shred(&belongings).await
    }

    async fn remove_index(&self) -> Result<(), Fault> {
        let (host, subjects) = (self.host, &self.subjects);
        for pattern in subjects.all_in_index() {
            host.jetstream.api.shred_all(INDEX.name, &pattern).await?;
        }
        let notices = Pattern { owner: Some(self.owner), ..Pattern::default() };
        host.jetstream.api.shred_all(NOTICES.name, &notices.subject()).await?;
        host.jetstream.api.remove(RESULTS.name, &subjects.receipt("*", None), None).await?;
        let name = self.owner.trim_end_matches('.');
        host.tenants.named(name).into_iter().for_each(|tenant| tenant.stock.forget());
        host.jetstream.remove_sheet(name).await
    }

    /// The digests of the copies of its flows that runs began with, and of the rules in those.
    async fn copies(&self) -> Result<HashSet<String>, Error> {
        let (registry, objects) = (&self.host.registry, &self.host.jetstream.objects);
        let (pushed, tenant) = (registry.ledger().digests(), self.owner.strip_suffix('.'));
        let labels = [bundle_label(tenant), record_label(tenant)];
        let mut found = HashSet::new();
        for name in objects.names().await.map_err(error_of)?.into_iter().filter(|name| !pushed.contains(name)) {
            let is_its_own = match objects.labelled(&name).await.map_err(error_of)? {
                Some(labelled) => labels.contains(&labelled.label),
                // Release e5767cc gave its copies no label.
                None => {
                    let bytes = objects.get(&name, usize::MAX).await.map_err(error_of)?.unwrap_or_default();
                    FlowsFile::first_id_in(&bytes).is_some_and(|id| id.starts_with(self.owner))
                }
            };
            found.extend(is_its_own.then_some(name));
        }
        Ok(found)
    }
}
