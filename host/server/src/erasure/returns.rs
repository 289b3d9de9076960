//! What a killed server brings back of an erased tenant.
//!
//! A message that a later one had replaced was never there for the erasure to find. Once that later one is gone, a
//! server that reads its store again takes the earlier one for current.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use pointsman_base::Error;
use pointsman_store::Fault;

use crate::history::subjects::Subjects;
use crate::host::shared::Shared;
use crate::jetstream::{HISTORY, INDEX, NOTICES, RESULTS, error_of};
use crate::notices::Pattern;

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Looks once after each time that the host has connected.
pub(crate) async fn remove_what_returns(host: &Shared) {
    let mut looked_after = 0;
    loop {
        let connects = host.connects();
        if connects != looked_after && host.jetstream.facts_now().is_ok() && look(host).await.is_ok() {
            looked_after = connects;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn look(host: &Shared) -> Result<(), Error> {
    host.registry.catch_up().await?;
    let erased = host.registry.ledger().erasures.of_tenants();
    for (prefix, (_, time)) in &erased {
        let subjects = Subjects::of(prefix);
        let in_index = subjects.all_in_index().map(|pattern| (INDEX, pattern));
        let notices = Pattern { owner: Some(prefix), ..Pattern::default() }.subject();
        let others = [(HISTORY, subjects.all()), (NOTICES, notices), (RESULTS, subjects.receipt("*", None))];
        for (stream, pattern) in in_index.into_iter().chain(others) {
            shred_before(host, stream.name, &pattern, *time).await.map_err(error_of)?;
        }
    }
    let revisions = HashMap::from_iter(erased.into_iter().map(|(prefix, (revision, _))| (prefix, revision)));
    if revisions.is_empty() { Ok(()) } else { host.registry.shred_before(&revisions).await }
}

/// Overwrites the messages that were stored before this time. What is younger belongs to a new tenant with the same name.
async fn shred_before(host: &Shared, stream: &str, pattern: &str, time: SystemTime) -> Result<(), Fault> {
    let (api, mut after) = (&host.jetstream.api, 0);
    while let Some(found) = api.find_next(stream, pattern, after).await?.filter(|found| found.time < time) {
        // A 2.9 server can show a message that it counts as deleted, and would miscount if that were deleted again.
        if api.count_subjects(stream, &found.subject).await? > 0 {
            api.shred(stream, found.revision).await?;
        }
        after = found.revision;
    }
    Ok(())
}
