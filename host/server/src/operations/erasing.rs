//! Who may erase what.

use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, Setting};
use pointsman_store::Standing;

use super::flows::check_may_name;
use super::history::tenant_meant;
use crate::access::Bearer;
use crate::durable;
use crate::erasure::{Erased, erase, has_reference};
use crate::history::Wish;
use crate::history::subjects::{Subjects, key_of};
use crate::host::shared::Shared;
use crate::jetstream::{HISTORY, error_of};
use crate::registry::{AuditQuery, Erasing, Note};
use crate::tenants::{Tenant, check_name};

/// Someone who asks for an erasure, and says why.
pub(crate) struct Eraser<'a> {
    pub(crate) host: &'a Arc<Shared>,
    pub(crate) caller: &'a Tenant,
    pub(crate) bearer: &'a Bearer,
    pub(crate) comment: Option<&'a str>,
}

impl Eraser<'_> {
    async fn prepare(&self) -> Result<Note, Error> {
        self.bearer.names.check_are_all()?;
        let note = Note::new(self.bearer.who(), self.comment)?;
        self.host.jetstream.facts().await?;
        self.host.history.flush().await;
        Ok(note)
    }

    /// Two tenants may both have a claim 4711, so an admin's erasure is of only one's.
    async fn owner_of(&self, key: &str) -> Result<String, Error> {
        let (tenants, mut owners) = (&self.host.tenants, Vec::new());
        for tenant in tenants.all().iter().chain([&tenants.operator]) {
            owners.extend(has_reference(self.host, &tenant.prefix, key).await?.then(|| tenant.prefix.clone()));
        }
        match owners.len() {
            0 | 1 => Ok(owners.pop().unwrap_or_default()),
            _ => Err(Error::of(
                ErrorKind::Conflict,
                "several tenants have this reference; say with `tenant` whose is meant",
            )),
        }
    }

    /// An admin may name the `tenant`, and names the operator with `~`.
    pub(crate) async fn reference(&self, reference: &str, tenant: Option<&str>) -> Result<Erased, Error> {
        let reference = Wish::reference(reference)?;
        let is_the_operators = self.caller.name().is_none() && tenant == Some("~");
        let named = if is_the_operators { Some(String::new()) } else { tenant_meant(self.caller, tenant)? };
        let (key, note) = (key_of(reference), self.prepare().await?);
        let owner = match named {
            Some(owner) => owner,
            None => self.owner_of(&key).await?,
        };
        // It is noted all the same, for a run that is not durable and has yet to end.
        if !has_reference(self.host, &owner, &key).await? {
            self.host.stores.check_trail(self.caller)?;
        }
        erase(self.host, &owner, Erasing::Reference(key), note).await
    }

    pub(crate) async fn run(&self, pid: &str) -> Result<Erased, Error> {
        check_may_name(self.caller, pid)?;
        let (host, note) = (self.host, self.prepare().await?);
        let owner = host.tenants.prefix_of(pid);
        if matches!(host.store().standing(pid).await.map_err(error_of)?, Standing::Unknown)
            && host
                .jetstream
                .api
                .last_of_many(HISTORY.name, &Subjects::of(owner).pointer(pid))
                .await
                .map_err(error_of)?
                .is_none()
        {
            // It can only be a run that is not durable.
            durable::stop(host, pid)
                .await
                .map_err(|why| if why.kind == ErrorKind::NotFound { durable::not_stored(pid) } else { why })?;
        }
        erase(host, owner, Erasing::Run(pid.to_owned()), note).await
    }

    pub(crate) async fn tenant(&self, name: &str) -> Result<Erased, Error> {
        let (host, prefix) = (self.host, format!("{name}."));
        if self.caller.name().is_some() {
            return Err(Error::of(ErrorKind::Forbidden, "only an admin may erase a tenant"));
        } else if host.tenants.file().is_none() {
            return Err(Error::of(
                ErrorKind::NotFound,
                format!("this host has no tenants ({})", Setting::Tenants.flag()),
            ));
        }
        check_name(name)?;
        let note = self.prepare().await?;
        host.registry.catch_up().await?;
        // A tenant that has left is no longer listed, but a misspelt name must not pass for an erasure.
        if let Err(why) = host.tenants.named(name) {
            let has_trail =
                !host.registry.ledger().trails.page(&prefix, &AuditQuery::default(), |_| true)?.entries.is_empty();
            let has_records = !host.history.setups.needed(&Subjects::of(&prefix)).await.map_err(error_of)?.is_empty();
            (has_trail || has_records).then_some(()).ok_or(why)?;
        }
        erase(host, &prefix, Erasing::Tenant, note).await
    }
}
