//! What every host does now and then for history. Any number may do it at once.

use std::collections::HashMap;
use std::time::Duration;

use pointsman_store::Fault;
use tokio::time::sleep;

use super::book::Book;
use super::owed;
use super::subjects::Subjects;
use crate::account::size_up_for_history;
use crate::host::shared::Shared;
use crate::jetstream::{Facts, HISTORY, INDEX, prefix_for};

const BOOK_EVERY: Duration = Duration::from_secs(1);
const LOOK_OVER_EVERY: Duration = Duration::from_secs(3);
/// The more there is to look over, the rarer that is.
const REST_PER_NOTE: Duration = Duration::from_millis(1);
const REST_PER_READ: Duration = Duration::from_millis(20);

pub(crate) async fn tend(host: &Shared) {
    while !host.jetstream.facts_now().is_ok_and(|facts| facts.has_index) {
        sleep(BOOK_EVERY).await;
    }
    tokio::join!(size_up_for_history(host), book_writes(host), look_over(host));
}

async fn book(host: &Shared, prefix: &str, most: u64) -> Result<Book, Fault> {
    let tenant = host.tenants.owner_of(prefix).ok().filter(|tenant| tenant.prefix == prefix);
    host.history.book(prefix, tenant.as_deref(), most).await
}

async fn book_writes(host: &Shared) {
    loop {
        sleep(BOOK_EVERY).await;
        book_writes_now(host).await;
    }
}

/// A host that is leaving does so one last time.
pub(crate) async fn book_writes_now(host: &Shared) {
    for prefix in host.history.unbooked().into_iter().filter(|_| host.jetstream.facts_now().is_ok()) {
        _ = book(host, &prefix, u64::MAX).await;
    }
}

async fn look_over(host: &Shared) {
    loop {
        let rest = match host.jetstream.facts_now() {
            Ok(facts) if facts.has_index => look_over_once(host, &facts).await.unwrap_or_default(),
            _ => Duration::ZERO,
        };
        sleep(LOOK_OVER_EVERY + rest).await;
    }
}

/// Returns how much longer to rest.
async fn look_over_once(host: &Shared, facts: &Facts) -> Result<Duration, Fault> {
    let (api, notes) = (&host.jetstream.api, owed::settle_all(host).await?);
    let prefix = |subject: &str| subject.rsplit('.').next().map(prefix_for);
    let mut books = Vec::new();
    for prefix in api.subjects(INDEX.name, &Subjects::everyones().book(), prefix).await? {
        books.push((book(host, &prefix, u64::MAX).await?, prefix));
    }
    // Each tenant's share is an eighth of the store, so many tenants' histories could fill it, and keep runs out.
    let (bytes, most) = api.fullness(HISTORY.name).await?;
    let room = most.map_or(u64::MAX, |most| most / 4 * 3).min(host.stores.size() / 2);
    if bytes > room {
        let level = level(books.iter().map(|(book, _)| book.bytes()).collect(), room);
        for (known, prefix) in books.iter_mut().filter(|(book, _)| book.bytes() > level) {
            *known = book(host, prefix, level).await?;
        }
    }
    let oldest = HashMap::from_iter(books.iter().map(|(book, prefix)| (prefix.clone(), book.oldest())));
    // Removed versions count against a tenant only beyond a whole share, so those that records keep never do.
    let room_of = |prefix: &str| host.tenants.owner_of(prefix).map_or(u64::MAX, |owner| host.stores.limit(&owner) / 2);
    let markers = host.history.setups.expire(facts, &oldest, room_of).await?;
    Ok(REST_PER_NOTE * notes + REST_PER_READ * (markers + books.len() as u32))
}

/// The most that any tenant may keep if all are to fit, so that those with the least lose nothing.
fn level(mut sizes: Vec<u64>, mut room: u64) -> u64 {
    sizes.sort_unstable();
    for (nth, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - nth) as u64;
        if *size > share {
            return share;
        }
        room -= size;
    }
    u64::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_with_the_most_history_lose_some() {
        assert_eq!(
            [level(vec![90, 10, 60], 100), level(vec![90, 10, 30], 100), level(vec![5, 5], 100)],
            [45, 60, u64::MAX]
        );
    }
}
