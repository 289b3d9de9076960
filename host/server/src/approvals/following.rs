//! Keeps the index up to date with the stream of timers.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;
use pointsman_base::{Error, lock};
use pointsman_store::{Standing, Ticket};

use super::index::Index;
use crate::durable::{open_waits, status_of};
use crate::host::shared::Shared;
use crate::jetstream::{Found, TIMERS, error_of};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 16;
/// The index is swept once it has had this many more timers than twice those that there are.
const SLACK: u64 = 1_000;
/// A run that names more people and groups than this is looked at for everyone in its tenant.
const MOST_NAMES: usize = 8;
const MOST_KNOWN_NODES: usize = 10_000;

struct Follower<'a> {
    host: &'a Arc<Shared>,
    index: &'a Index,
    /// Whether a wait offers a choice, by its run's bundle and its node. That is known only from a run's journal.
    choices: Mutex<HashMap<(String, String), bool>>,
    /// How many timers the index has had since it was last swept.
    count: AtomicU64,
}

fn all_timers() -> String {
    format!("{}>", TIMERS.prefix)
}

impl Follower<'_> {
    /// A wait that anyone may answer and that offers no choice is for a program, and there may be very many of those.
    async fn offers_a_choice(&self, timer: &Found, pid: &str, node: &str) -> bool {
        let key = (timer.subject.rsplit('.').next().unwrap_or_default().to_owned(), node.to_owned());
        if let Some(known) = lock(&self.choices).get(&key) {
            return *known;
        }
        // If the run cannot be read now, the listing looks again.
        let Ok(open) = open_waits(self.host, pid, |_, wait| wait.from.is_none()).await else { return true };
        let own = Vec::from_iter(open.iter().filter(|wait| wait.node.uuid == node));
        let offers = own.iter().all(|wait| wait.answers.choices().next().is_some()) || own.len() > 1;
        let mut known = lock(&self.choices);
        if known.len() >= MOST_KNOWN_NODES {
            known.clear();
        }
        // A wait in a flow that is called takes its choices from its caller, which may be another each time.
        known.extend((!own.is_empty() && !node.contains(':')).then_some((key, offers)));
        offers
    }

    async fn add(&self, timer: &Found) -> Result<(), Error> {
        let Ok(ticket) = Ticket::decode(&timer.bytes) else { return Ok(()) };
        let (host, pid) = (self.host, ticket.pid());
        let standing = match host.store().standing(pid).await {
            Err(pointsman_store::Fault::Lasting(_)) => return Ok(()),
            standing => standing.map_err(error_of)?,
        };
        if !matches!(standing, Standing::Waiting(..)) {
            return Ok(());
        }
        let waits = status_of(&host.jetstream, pid, &standing).await.ok().flatten().map(|(_, waits)| waits);
        let (waits, mut names) = (waits.unwrap_or_default(), BTreeSet::new());
        // A status leaves out the waits that do not fit into it, and an index of every name would have no bound.
        if waits.is_empty()
            || waits.iter().map(|wait| wait.from.as_ref().map_or(1, Vec::len)).sum::<usize>() > MOST_NAMES
        {
            names.insert(None);
        } else {
            for wait in waits.iter().filter(|wait| wait.signal.is_some()) {
                match &wait.from {
                    Some(own) => names.extend(own.iter().map(|name| Some(name.as_str()))),
                    None => names.extend(self.offers_a_choice(timer, pid, &wait.node).await.then_some(None)),
                }
            }
        }
        for name in names {
            self.index.add(self.index.audience(host.tenants.prefix_of(pid), name), timer.revision, ticket.flow());
        }
        Ok(())
    }

    /// Reads all the timers that are new.
    async fn catch_up(&self, era: &mut String) -> Result<(), Error> {
        let api = &self.host.jetstream.api;
        let (now, last) = api.era_and_last_revision(TIMERS.name).await.map_err(error_of)?;
        if std::mem::replace(era, now) != *era {
            self.index.clear();
        }
        let mut read = *self.index.read.borrow();
        while read < last {
            let mut batch = Vec::new();
            while batch.len() < AT_ONCE && read < last {
                let next = api.find_next(TIMERS.name, &all_timers(), read).await.map_err(error_of)?;
                read = next.as_ref().map_or(last, |timer| timer.revision);
                batch.extend(next);
            }
            try_join_all(batch.iter().map(|timer| self.add(timer))).await?;
            self.count.fetch_add(batch.len() as u64, Ordering::Relaxed);
            self.index.read.send_replace(read);
        }
        Ok(())
    }

    async fn keep_up(&self) {
        let mut era = String::new();
        loop {
            let is_wanted = tokio::time::timeout(LOOK_EVERY, self.index.wanted.notified()).await.is_ok();
            if is_wanted || self.host.jetstream.facts_now().is_ok_and(|facts| facts.timers > 0) {
                // Whoever lists meanwhile is told that the index is behind.
                _ = self.catch_up(&mut era).await;
            }
        }
    }

    /// Forgets the timers that have gone. Nothing tells a host of that.
    async fn sweep(&self) -> Result<(), Error> {
        let (through, before) = (*self.index.read.borrow(), self.count.load(Ordering::Relaxed));
        let mut left = Vec::new();
        while let Some(timer) = (self.host.jetstream.api)
            .find_next(TIMERS.name, &all_timers(), left.last().copied().unwrap_or(0))
            .await
            .map_err(error_of)?
            && timer.revision <= through
        {
            left.push(timer.revision);
        }
        // If the stream was made anew meanwhile, its revisions mean other timers.
        if *self.index.read.borrow() >= through {
            self.index.retain(|revision| revision > through || left.binary_search(&revision).is_ok());
        }
        self.count.fetch_sub(before.saturating_sub(left.len() as u64), Ordering::Relaxed);
        Ok(())
    }

    async fn keep_small(&self) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let count = self.count.load(Ordering::Relaxed);
            if self.host.jetstream.facts_now().is_ok_and(|facts| count > 2 * facts.timers + SLACK) {
                _ = self.sweep().await;
            }
        }
    }
}

/// Only a host that has an API is ever asked.
pub(crate) async fn follow_timers(host: &Arc<Shared>) {
    if host.config.http.is_some() && host.config.admits_tokens() {
        let follower = Follower { host, index: &host.approvals, choices: Mutex::default(), count: AtomicU64::new(0) };
        tokio::join!(follower.keep_up(), follower.keep_small());
    }
}
