//! Timers. JetStream keeps the time: a host hands each timer back with a delay, and it comes round when it is nearly due.
//!
//! A server looks for what is due only once no timer has been handed back for 10 ms, so answers go in bursts. It stores
//! delays in whole seconds, and 2.9 now and then skips a round. So a timer comes early, and a host counts down the rest.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use pointsman_runner::hosting::now;
use pointsman_store::Ticket;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::sleep;

use crate::host::shared::Shared;
use crate::jetstream::{CLOCKS, Delivery, TIMER_COMES_BACK_AFTER, Verdict};

const EARLY_BY: Duration = TIMER_COMES_BACK_AFTER.saturating_add(Duration::from_millis(250));
/// A timer that is only this much early is not worth another round.
const SLACK: Duration = Duration::from_millis(500);
/// Together with `ANSWER_EVERY`, this is well within the time after which a timer goes to another host.
const BEAT_EVERY: Duration = Duration::from_millis(1_250);
const ANSWER_EVERY: Duration = Duration::from_millis(200);
/// Two pulls overlap, as a 2.9 server skips a timer's round if it finds only a pull that has just expired.
const PULLS: [Duration; 2] = [Duration::from_millis(500), Duration::from_millis(317)];
const MOST_HELD: usize = 8_192;
const BATCH: usize = 256;
const RUNG_AT_ONCE: usize = 32;
const IDLE_FOR: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How long this host leaves alone a timer that it cannot read. A newer host may be able to.
const LEAVE_FOR: Duration = Duration::from_secs(60);

enum Answer {
    Now(Verdict),
    /// The timer is to come back before this time, in Unix milliseconds.
    ComeBackBefore(u64),
}

/// The last answer for a timer has its place among those that are held.
type Answered = (Delivery, Answer, Option<OwnedSemaphorePermit>);

struct Clock {
    host: Arc<Shared>,
    places: Arc<Semaphore>,
    ringing: Semaphore,
    answers: mpsc::UnboundedSender<Answered>,
}

fn time_until(due: u64) -> Duration {
    Duration::from_millis(due.saturating_sub(now()))
}

pub(crate) async fn keep_time(host: Arc<Shared>) {
    let (answers, to_send) = mpsc::unbounded_channel();
    let (places, ringing) = (Arc::new(Semaphore::new(MOST_HELD)), Semaphore::new(RUNG_AT_ONCE));
    let clock = Arc::new(Clock { host: Arc::clone(&host), places, ringing, answers });
    let pulls = PULLS.map(move |lasts| Arc::clone(&clock).take_timers(lasts));
    tokio::join!(join_all(pulls), answer_in_bursts(&host, to_send));
}

impl Clock {
    async fn take_timers(self: Arc<Self>, lasts: Duration) {
        let Shared { jetstream, draining, .. } = &*self.host;
        while !draining.is_cancelled() {
            let may_pull = jetstream.facts_now().is_ok() && self.places.available_permits() >= PULLS.len() * BATCH;
            let Some(mut pull) = (if may_pull { jetstream.pull(CLOCKS, BATCH, lasts).await } else { None }) else {
                sleep(IDLE_FOR).await;
                continue;
            };
            while let Some(delivery) = pull.next().await {
                let place = Arc::clone(&self.places).acquire_owned().await.ok();
                let clock = Arc::clone(&self);
                tokio::spawn(async move {
                    let answer = clock.host.draining.run_until_cancelled(clock.hold(&delivery)).await;
                    let answer = answer.unwrap_or(Answer::Now(Verdict::ComeBackIn(Duration::ZERO)));
                    _ = clock.answers.send((delivery, answer, place));
                });
            }
            jetstream.conclude(CLOCKS, &pull);
            if pull.has_failed {
                sleep(IDLE_FOR).await;
            }
        }
    }

    async fn hold(&self, delivery: &Delivery) -> Answer {
        let Ok(timer) = Ticket::decode(&delivery.ticket) else { return Answer::Now(Verdict::ComeBackIn(LEAVE_FOR)) };
        if time_until(timer.due()) > EARLY_BY + SLACK {
            return Answer::ComeBackBefore(timer.due());
        }
        let ring = async {
            sleep(time_until(timer.due())).await;
            let _turn = self.ringing.acquire().await;
            Box::pin(self.host.store().ring(&timer)).await
        };
        let mut ring = std::pin::pin!(ring);
        loop {
            if let Ok(rung) = tokio::time::timeout(BEAT_EVERY, &mut ring).await {
                return Answer::Now(rung.map_or(Verdict::ComeBackIn(RETRY_AFTER), |()| Verdict::Done));
            }
            _ = self.answers.send((delivery.clone(), Answer::Now(Verdict::StillWorking), None));
        }
    }
}

async fn answer_in_bursts(host: &Shared, mut answers: mpsc::UnboundedReceiver<Answered>) {
    let mut burst = Vec::new();
    while answers.recv_many(&mut burst, usize::MAX).await > 0 {
        for (delivery, answer, _place) in burst.drain(..) {
            let verdict = match answer {
                Answer::Now(verdict) => verdict,
                Answer::ComeBackBefore(due) => Verdict::ComeBackIn(time_until(due).saturating_sub(EARLY_BY)),
            };
            delivery.answer(verdict).await;
        }
        host.draining.run_until_cancelled(sleep(ANSWER_EVERY)).await;
    }
}
