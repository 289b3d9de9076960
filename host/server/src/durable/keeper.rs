//! Looks after the store: makes what is missing, keeps the reserve, finds runs without a ticket, and raises the alarms.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Listing, LooseEnd, RESERVE_PIECES, Streams};
use tokio::task::JoinHandle;

use crate::host::shared::Shared;
use crate::jetstream::{Facts, Surveyor, error_of, no_jetstream};
use crate::monitoring::alarms::Alarm;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// However many calls fail.
const LOOK_AT_MOST_EVERY: Duration = Duration::from_millis(100);
const RESTORE_EVERY: Duration = Duration::from_secs(1);
const SWEEP_AT_MOST_EVERY: Duration = Duration::from_secs(2);
/// A sweep lists all runs, so the more there are, the rarer it is.
const REST_PER_RUN: Duration = Duration::from_millis(1);
const REST_PER_WAITING_RUN: Duration = Duration::from_micros(100);
/// A busy store looks uneven most of the time. With many waiting runs, that alone is a cause for a sweep only this often.
const DOUBT_PER_WAITING_RUN: Duration = Duration::from_millis(20);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(20);
const LOOKS_AT_STRAY_TICKETS: u32 = 5;
const MENDED_AT_ONCE: usize = 16;

struct Keeper {
    host: Arc<Shared>,
    surveyor: Surveyor,
    last_restore: Option<Instant>,
    /// Looks in a row that found stray tickets.
    stray_looks: u32,
    /// It ends when the next may begin.
    sweep: Option<JoinHandle<()>>,
    /// When the last sweep began, and the queue's era then.
    swept: (Instant, String),
    /// How often the host had connected when it last knew that no finished run has come back.
    connects: u64,
}

/// Returns after its first look, and goes on until the host closes.
pub(crate) async fn start(host: &Arc<Shared>) {
    let surveyor = Surveyor::new(&host.jetstream.api, &host.config);
    let swept = (Instant::now(), String::new());
    let mut keeper = Keeper {
        host: Arc::clone(host),
        surveyor,
        last_restore: None,
        stray_looks: 0,
        sweep: None,
        swept,
        connects: 0,
    };
    keeper.look().await;
    if host.jetstream.facts_now().is_err_and(|why| why.kind == ErrorKind::NoJetStream) {
        tracing::warn!(
            "there is no JetStream, so nothing can be submitted or pushed, and a backend's runs die with this host"
        );
    }
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        loop {
            tokio::time::sleep(LOOK_AT_MOST_EVERY).await;
            _ = tokio::time::timeout(LOOK_EVERY - LOOK_AT_MOST_EVERY, keeper.host.jetstream.trouble.notified()).await;
            keeper.look().await;
        }
    }));
}

impl Keeper {
    async fn look(&mut self) {
        let host = Arc::clone(&self.host);
        let found = self.look_after().await;
        // A host that serves only rules needs no right to JetStream.
        let is_forbidden = host.is_jetstream_forbidden.swap(false, Ordering::Relaxed);
        let found = found
            .map_err(|why| if is_forbidden && host.jetstream.known_facts().is_none() { no_jetstream() } else { why });
        let failure =
            |is_it: fn(&Error) -> bool| found.as_ref().err().filter(|why| is_it(why)).map(ToString::to_string);
        host.alarms.set(Alarm::StoreAway, failure(|why| why.kind == ErrorKind::Unavailable));
        host.alarms.set(Alarm::StoreRefuses, failure(|why| matches!(why.kind, ErrorKind::Limit | ErrorKind::Busy)));
        host.alarms.set(Alarm::PullsFail, host.jetstream.failing_pulls().filter(|_| found.is_ok()));
        host.alarms.set(Alarm::TenantsUnknown, host.strangers.complaint());
        host.jetstream.report(found.err());
    }

    async fn look_after(&mut self) -> Result<(), Error> {
        let host = Arc::clone(&self.host);
        let connects = host.connects();
        let facts = Arc::new(self.surveyor.look().await?);
        let is_quiet = host.jetstream.known_facts().is_some_and(|before| before == facts);
        // The reserve's size comes from these.
        host.jetstream.learn(&facts);
        let has_reserve = self.keep_reserve().await.map_err(|fault| error_of(fault).about("the reserve"))?;
        let crowded = facts.crowded.map(|stream| format!("`{stream}` is near its `max_bytes`, so no run is accepted"));
        let drained = (!has_reserve).then(|| "JetStream is out of room, so no run is accepted".to_owned());
        host.alarms.set(Alarm::StoreFull, crowded.or(drained));
        host.alarms
            .set(Alarm::QueueFull, facts.is_queue_full.then(|| format!("{} runs are unfinished", facts.tickets)));
        host.alarms
            .set(Alarm::TimersFull, facts.has_too_many_timers.then(|| format!("{} runs are waiting", facts.timers)));
        let unfinished = facts.tickets + facts.timers;
        host.metrics.asleep.set(facts.timers.cast_signed());
        host.metrics.untold.set(facts.notices.cast_signed());
        host.metrics.submitted_waiting.set(facts.untaken_tickets.cast_signed());
        host.metrics.submitted_unfinished.set(unfinished.cast_signed());

        let is_even =
            has_reserve && facts.journals == unfinished + RESERVE_PIECES as u64 && facts.signalled <= unfinished;
        self.stray_looks = if facts.has_stray_tickets { self.stray_looks + 1 } else { 0 };
        let has_strays = self.stray_looks >= LOOKS_AT_STRAY_TICKETS;
        // A server that was killed may have brought back a finished run's journal with its timer, which looks even.
        let has_reconnected = facts.timers > 0 && connects != self.connects;
        let is_needed = has_strays || has_reconnected || !is_even && (is_quiet || self.has_cause_to_doubt(&facts));
        if is_needed && self.sweep.as_ref().is_none_or(JoinHandle::is_finished) {
            host.jetstream.has_had_faults.store(false, Ordering::Relaxed);
            (self.swept, self.connects) = ((Instant::now(), facts.queue_era.clone()), connects);
            let sweep = sweep(Arc::clone(&host), has_reserve, has_strays, has_reconnected);
            let sweep = host.closing.clone().run_until_cancelled_owned(sweep);
            self.sweep = Some(tokio::spawn(async { _ = sweep.await }));
        } else if !has_reconnected {
            self.connects = connects;
        }
        _ = tokio::join!(host.jetstream.objects.clear_debris(), host.jetstream.large_results.clear_debris());
        Ok(())
    }

    fn has_cause_to_doubt(&self, facts: &Facts) -> bool {
        let (jetstream, (last, queue_era)) = (&self.host.jetstream, &self.swept);
        let has_lost_queue = *queue_era != facts.queue_era;
        has_lost_queue
            || jetstream.has_had_faults.load(Ordering::Relaxed)
            || last.elapsed() >= jetstream.for_each_waiting_run(DOUBT_PER_WAITING_RUN)
    }

    /// Fills the reserve up, and says whether it is whole.
    async fn keep_reserve(&mut self) -> Result<bool, Fault> {
        let store = self.host.store();
        if store.has_reserve().await? {
            self.last_restore = None;
            return Ok(true);
        } else if self.host.jetstream.is_blocked()
            || self.last_restore.is_some_and(|last| last.elapsed() < RESTORE_EVERY)
        {
            return Ok(false);
        }
        match store.restore_reserve().await {
            Err(Fault::Full) => {
                self.last_restore = Some(Instant::now());
                Ok(false)
            }
            restored => restored.map(|()| true),
        }
    }
}

/// The journals whose pids have a result too. There may be very many results, so their names are not kept.
async fn journals_with_results(host: &Shared) -> Result<Vec<LooseEnd>, Fault> {
    let (mut journals, mut found) =
        (HashSet::<String>::from_iter(host.store().0.list(Listing::Journals).await?), Vec::new());
    host.jetstream.for_each_in(Listing::Results, |pid| found.extend(journals.take(&pid).map(LooseEnd::Orphan))).await?;
    Ok(found)
}

async fn sweep(host: Arc<Shared>, has_reserve: bool, has_strays: bool, has_reconnected: bool) {
    let store = host.store();
    let tickets = if has_strays { store.tickets().await.unwrap_or_default() } else { Vec::new() };
    let discard = async |(pid, id): (String, String)| _ = store.discard_if_spent(&pid, &id).await;
    stream::iter(tickets).for_each_concurrent(MENDED_AT_ONCE, discard).await;
    let mut loose_ends = store.loose_ends().await.unwrap_or_default();
    if has_reconnected {
        loose_ends.extend(journals_with_results(&host).await.unwrap_or_default());
    }
    let rest = host.jetstream.for_each_run(REST_PER_RUN) + host.jetstream.for_each_waiting_run(REST_PER_WAITING_RUN);
    let has_failed = AtomicBool::new(false);
    let mend = async |end: LooseEnd| {
        if let Err(Fault::Lasting(why)) = store.tie_up(&end).await {
            host.metrics.count_error("store");
            tracing::error!(pid = end.pid(), why, "a stored run cannot be mended");
            has_failed.store(true, Ordering::Relaxed);
        }
    };
    stream::iter(loose_ends).for_each_concurrent(MENDED_AT_ONCE, mend).await;
    if has_reserve && !host.jetstream.is_blocked() {
        // Two hosts at once can leave it a piece short.
        _ = store.restore_reserve().await;
    }
    let least = if has_failed.into_inner() { REST_AFTER_FAILURE } else { SWEEP_AT_MOST_EVERY };
    tokio::time::sleep(rest.max(least)).await;
}
