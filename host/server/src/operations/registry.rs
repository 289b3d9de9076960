//! The registry's commands, for a caller that has no way to JetStream but this host.

use std::sync::Arc;

use pointsman_base::room::{self, Loan};
use pointsman_base::{Error, files, json};
use pointsman_flow::subject;
use tokio_util::sync::CancellationToken;

use super::request::Payload;
use crate::access::{Bearer, Names, Role};
use crate::catalog::Sources;
use crate::host::shared::Shared;
use crate::registry::{Changed, Form, Kind, Listing, Note, Pushed, Release, Storage, Upload, tell_hosts};
use crate::tenants::Tenant;

/// A name that its caller may read and change.
pub(crate) struct Managed {
    pub(crate) name: String,
    /// Needed only if a rule and a flow have that name.
    kind: Option<Kind>,
    bearer: Arc<Bearer>,
}

impl Managed {
    pub(crate) fn new(
        host: &Shared,
        (caller, bearer): (&Tenant, &Arc<Bearer>),
        name: String,
        kind: Option<Kind>,
    ) -> Result<Self, Error> {
        subject::check_plain(&name)?;
        host.tenants.check_may_manage(caller, &name)?;
        bearer.names.check(&name).map(|()| Self { name, kind, bearer: Arc::clone(bearer) })
    }
}

/// Returns once this host, and any other that is not slow, serves the name as it now stands.
async fn spread(host: &Shared, kind: Kind, name: &str) {
    let Some(bus) = &host.bus else { return };
    _ = tokio::join!(
        tell_hosts(&bus.client, bus.connections.new_inbox(), kind, name),
        host.catalog.take_up(kind, name)
    );
}

async fn spread_change(host: &Shared, changed: Changed) -> Result<Changed, Error> {
    spread(host, changed.now.kind, &changed.now.name).await;
    Ok(changed)
}

/// Stores the `Upload` in `body`. Nothing more is compiled for it once `abandoned` is cancelled.
pub(crate) async fn push(
    host: &Arc<Shared>,
    Managed { name, bearer, .. }: Managed,
    body: impl Payload,
    abandoned: CancellationToken,
) -> Result<Pushed, Error> {
    let owner = host.tenants.owner_of(&name)?;
    host.jetstream.facts().await?;
    let left = || Error::unavailable("the client has left");
    let turn = abandoned.run_until_cancelled(owner.transfers.lock()).await.ok_or_else(left)?;
    let id = name.clone();
    let open = move |sources: &Sources| {
        // A flow is read twice and checked, and files are decoded, built and stored.
        room::need(|| 2 * json::parsed_size(body.as_ref()) + body.as_ref().len())?;
        let upload: Upload = json::parse(files::text(body.as_ref(), "the body")?)?;
        if !upload.hold {
            bearer
                .check_has_any(&[Role::Release])
                .map_err(|why| why.about("without `hold`, the version would be live at once"))?;
        }
        let (sandbox, compiler) = (&sources.shelf.unguarded, &sources.compiler);
        let mut parcel =
            upload.open((&id, bearer.who()), upload.build_files(&id, sandbox, compiler)?, sandbox, compiler)?;
        // Keeping it on the shelf lets it be vetted before anything is stored.
        parcel.artifacts = parcel.artifacts.into_iter().map(|artifact| sources.shelf.keep(artifact)).collect();
        Ok(parcel)
    };
    let parcel = host.catalog.at_cost_of_push(&owner, &name, abandoned.clone(), open).await?;
    let pushed = host.registry.push(&parcel, host.catalog.may_push(&parcel.entry, abandoned)).await?;
    drop(turn);
    spread(host, parcel.entry.kind, &pushed.name).await;
    Ok(pushed)
}

pub(crate) async fn release(
    host: &Shared,
    Managed { name, kind, bearer }: Managed,
    release: &Release,
) -> Result<Changed, Error> {
    host.jetstream.facts().await?;
    let version = host.registry.to_release(&name, kind, release).await?;
    let note = Note::new(bearer.who(), release.comment.as_deref())?;
    let notes = host.catalog.may_release(&version, bearer.who()).await?;
    spread_change(host, host.registry.release(&version, (release, &note), notes).await?).await
}

pub(crate) async fn rollback(
    host: &Shared,
    Managed { name, kind, bearer }: Managed,
    comment: Option<&str>,
) -> Result<Changed, Error> {
    host.jetstream.facts().await?;
    spread_change(host, host.registry.rollback(&name, kind, &Note::new(bearer.who(), comment)?).await?).await
}

pub(crate) async fn remove(
    host: &Shared,
    Managed { name, kind, bearer }: Managed,
    version: Option<&str>,
    comment: Option<&str>,
) -> Result<Changed, Error> {
    host.jetstream.facts().await?;
    spread_change(host, host.registry.remove(&name, kind, version, &Note::new(bearer.who(), comment)?).await?).await
}

pub(crate) async fn download(
    host: &Shared,
    Managed { name, kind, .. }: Managed,
    version: (Option<&str>, Form),
) -> Result<(Upload, Loan), Error> {
    host.jetstream.facts().await?;
    let owner = host.tenants.owner_or_operator(&name);
    let _turn = owner.transfers.lock().await;
    let mut loan = Loan::default();
    // It is read, and written in base64.
    let make_room = |bytes: usize| owner.purse.admit(5 * bytes / 2).map(|more| loan.add(more));
    let upload = host.registry.download(&name, kind, version, make_room).await?;
    Ok((upload, loan))
}

/// Lists one name, or all that are the caller's.
pub(crate) async fn list_names(
    host: &Arc<Shared>,
    (caller, names): (&Arc<Tenant>, Names),
    only: Option<Managed>,
) -> Result<Listing, Error> {
    host.jetstream.facts().await?;
    host.catalog.follow_registry().await?;
    host.stores.freshen(caller).await;
    let (own, owner) = (Arc::clone(host), Arc::clone(caller));
    let list = move || {
        let mut listing = own.registry.list(&owner.prefix, only.as_ref().map(|only| only.name.as_str()))?;
        listing.names.retain(|listed| names.include(&listed.name));
        listing.names.iter_mut().for_each(|listed| listed.problem = own.catalog.problem(listed.kind, &listed.name));
        let storage = |_| {
            own.stores.read_ledger(&owner);
            Storage { used: own.stores.parts(&owner).with_history(), limit: Some(own.stores.limit(&owner)) }
        };
        Ok(Listing { storage: owner.name().map(storage), ..listing })
    };
    host.cores.answer(caller.lane("listing names"), list).await
}
