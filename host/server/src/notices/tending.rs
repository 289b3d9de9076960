//! Keeping the lines moving, taking up the notices that other hosts have left, and raising the alarm.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use pointsman_base::{Setting, lock};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::address::{Address, Pattern};
use super::line::LONGEST_LINE;
use super::recipient::subject_for;
use super::sending::attempt;
use crate::host::shared::Shared;
use crate::monitoring::alarms::Alarm;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Each look lists all notices, so the more there are, the rarer it is.
const REST_PER_NOTICE: Duration = Duration::from_micros(20);
/// A notice is left to its own host for as long as a request may take, and this much more.
const GRACE: Duration = Duration::from_secs(1);
const ALARM_AFTER: Duration = Duration::from_secs(5);

/// Puts a notice in its tenant's line. It is confirmed if its run's result is known to name it.
pub(crate) fn send_soon(host: &Arc<Shared>, address: Address, is_confirmed: bool) {
    let mut lines = lock(&host.notices.0);
    let (line, news) = lines.entry(address.owner.clone()).or_insert_with_key(|owner| {
        let news = Arc::<Notify>::default();
        let work = work_off(Arc::clone(host), owner.clone(), Arc::clone(&news));
        host.work.spawn(host.closing.clone().run_until_cancelled_owned(work));
        (Default::default(), news)
    });
    line.add(address, is_confirmed);
    news.notify_one();
}

/// Returns when the line is empty. A host that is draining leaves what has failed to the others.
async fn work_off(host: Arc<Shared>, owner: String, news: Arc<Notify>) {
    let (mut under_way, mut done) = (FuturesUnordered::new(), None);
    loop {
        let (now, is_draining) = (Instant::now(), host.draining.is_cancelled());
        let due = {
            let mut lines = lock(&host.notices.0);
            let Some((line, _)) = lines.get_mut(&owner) else { return };
            done.take().into_iter().for_each(|(turn, outcome)| line.note(turn, outcome, now));
            if line.is_empty() || is_draining && line.only_retries() {
                lines.remove(&owner);
                return;
            }
            under_way.extend(std::iter::from_fn(|| line.next(now)).map(|turn| attempt(&host, turn)));
            line.next_due()
        };
        tokio::select! {
            Some(attempt) = under_way.next() => done = Some(attempt),
            () = news.notified() => {}
            () = host.draining.cancelled(), if !is_draining => {}
            () = sleep(due.map_or(Duration::MAX, |due| due.saturating_duration_since(now))) => {}
        }
    }
}

pub(crate) async fn tend(host: &Arc<Shared>) {
    tokio::join!(take_up_leftovers(host), keep_watch(host));
}

async fn take_up_leftovers(host: &Arc<Shared>) {
    let left_alone_for = host.config.limits.request_timeout.saturating_add(GRACE);
    let mut first_seen = HashMap::<Address, Instant>::new();
    while !host.draining.is_cancelled() {
        let lying = host.jetstream.facts_now().map_or(0, |facts| facts.notices);
        let (mut seen, mut counts) = (HashMap::new(), HashMap::<String, usize>::new());
        let note = |address: Address| {
            let count = counts.entry(address.owner.clone()).or_default();
            *count += 1;
            if *count <= LONGEST_LINE {
                let since = first_seen.get(&address).copied().unwrap_or_else(Instant::now);
                seen.insert(address, since);
            }
        };
        if lying == 0 || Pattern::default().for_each(&host.jetstream, note).await.is_ok() {
            first_seen = seen;
        }
        // Each host has them in another order, so that two seldom send the same one at the same time.
        for (address, _) in first_seen.iter().filter(|(_, since)| since.elapsed() >= left_alone_for) {
            if subject_for(host, address).is_some() {
                send_soon(host, address.clone(), false);
            }
        }
        sleep(LOOK_EVERY + REST_PER_NOTICE.mul_f64(lying as f64)).await;
    }
}

/// Anyone may read an alarm, so only the log names the tenants.
async fn keep_watch(host: &Shared) {
    let mut failing = HashSet::new();
    loop {
        sleep(LOOK_EVERY).await;
        let Some(long_ago) = Instant::now().checked_sub(ALARM_AFTER) else { continue };
        let before = std::mem::take(&mut failing);
        for (owner, (line, _)) in lock(&host.notices.0).iter() {
            let Some(why) = line.failing_since(long_ago) else { continue };
            if !before.contains(owner) {
                tracing::error!(tenant = owner.trim_end_matches('.'), why, "the ends of runs cannot be told");
            }
            failing.insert(owner.clone());
        }
        let why = format!("some runs have ended, and telling {} of that keeps failing", Setting::OnFinish.flag());
        host.alarms.set(Alarm::OnFinishFails, (!failing.is_empty()).then_some(why));
    }
}
