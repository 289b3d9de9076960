//! Storing the notice of a run that is about to get its result.

use pointsman_base::unique_id;
use pointsman_flow::peers::{IDEMPOTENCY_KEY, TENANT};
use pointsman_store::{Fault, Patience, Streams, Ticket};

use super::address::Address;
use super::notice::{Ending, Notice};
use super::recipient::own_subject;
use crate::account::{Kind, MESSAGE_BYTES};
use crate::after_calls::Keeping;
use crate::driver::{Ended, HostLease};
use crate::history::owed;
use crate::host::shared::Shared;

/// It gives `None` if nobody is to be told of this run.
async fn draft(host: &Shared, ticket: &Ticket, ended: &Ended) -> Result<Option<(Address, Notice)>, Fault> {
    let (pid, result) = (ticket.pid(), &ended.result);
    let owner = host.tenants.prefix_of(pid);
    let is_for_its_own = own_subject(host, owner).is_some();
    if !is_for_its_own && host.config.on_finish.is_none() {
        return Ok(None);
    }
    let noted = match &ended.account.party.keeping {
        Keeping::Durable(Some(key)) => owed::reference_of(&host.jetstream, owner, key, pid).await?,
        // A run that could not be resumed ends without its key in history, so its reference is looked for under any key.
        Keeping::Nothing => owed::reference_of(&host.jetstream, owner, "*", pid).await?,
        Keeping::Durable(None) | Keeping::InHistory(_) => None,
    };
    let (key, reference) = noted.unzip();
    let ending = Ending {
        pid: pid.to_owned(),
        reference,
        flow: ticket.flow().to_owned(),
        status: result.status.to_string(),
        context: Some(&result.context),
        errors: result.errors.clone(),
    };
    let payload = serde_json::to_vec(&ending).map_err(|why| Fault::Lasting(why.to_string()))?;
    let idempotency_key = format!("{pid}-{}-finish", ticket.id());
    let own = [("pid", pid), ("flowId", ticket.flow()), (IDEMPOTENCY_KEY, &idempotency_key)];
    let own = own.into_iter().chain(owner.strip_suffix('.').map(|tenant| (TENANT, tenant)));
    let headers = own.map(|(name, value)| (name.to_owned(), value.to_owned())).chain(ended.trace.clone()).collect();
    let address = Address {
        owner: owner.to_owned(),
        key,
        pid: pid.to_owned(),
        run: ticket.id().to_owned(),
        bytes: payload.len() as u64 + MESSAGE_BYTES,
        id: unique_id(),
        is_for_its_own,
    };
    Ok(Some((address, Notice { headers, payload })))
}

/// Stores a run's notice, if anyone is to be told. It is charged but never refused, as its run was accepted. With no
/// `patience` it is a last word, and may use the last of the room.
pub(crate) async fn store(
    host: &Shared,
    (ticket, lease): (&Ticket, &HostLease<'_>),
    ended: &Ended,
    patience: Option<Patience<'_>>,
) -> Result<Option<Address>, Fault> {
    let Some((address, notice)) = lease.insist(&|_| true, || draft(host, ticket, ended)).await? else {
        return Ok(None);
    };
    let _charge = host.stores.note(&ended.account.party.tenant, Kind::Run, address.bytes);
    for message in notice.messages(host.store().0.sizes().piece.max(1)) {
        let write = || host.jetstream.api.append(address.subject(), None, &message);
        match patience {
            Some(patience) => lease.insist(patience, write).await?,
            None => lease.insist_on_last_word(write).await?,
        };
    }
    Ok(Some(address))
}
