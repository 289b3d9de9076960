//! Timers. JetStream keeps the time: a host hands each timer back with a delay, and it comes round when it is nearly due.
//!
//! A server looks for what is due only once no timer has been handed back for 10 ms, and its stored delays are whole
//! seconds. So answers go in bursts, and a timer comes early, for a host to count down the rest.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use pointsman_runner::hosting::now;
use pointsman_store::Ticket;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::sleep;

use crate::jetstream::{CLOCKS, Delivery, TIMER_COMES_BACK_AFTER, Verdict};
use crate::shared::Shared;

const EARLY_BY: Duration = Duration::from_millis(TIMER_COMES_BACK_AFTER.as_millis() as u64 / 2);
/// One that is only this much earlier is not worth another round.
const SLACK: Duration = Duration::from_millis(500);
const ANSWER_EVERY: Duration = Duration::from_millis(200);
/// Two pulls overlap. A 2.9 server that finds only one that has just expired gives its timer out a whole round late.
const PULLS: [Duration; 2] = [Duration::from_millis(500), Duration::from_millis(317)];
const MOST_HELD: usize = 4_096;
const BATCH: usize = 256;
const RUNG_AT_ONCE: usize = 32;
const IDLE_FOR: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// For a timer that this host cannot read. A newer one may.
const LEAVE_FOR: Duration = Duration::from_secs(60);

enum Answer {
    Now(Verdict),
    /// In Unix milliseconds.
    ComeBackBefore(u64),
}

type Answered = (Delivery, Answer, OwnedSemaphorePermit);

fn time_until(due: u64) -> Duration {
    Duration::from_millis(due.saturating_sub(now()))
}

pub(crate) async fn keep_time(host: Arc<Shared>) {
    let (answers, to_send) = mpsc::unbounded_channel();
    let room = Arc::new(Semaphore::new(MOST_HELD));
    let ringing = Arc::new(Semaphore::new(RUNG_AT_ONCE));
    let pulls = PULLS.map(|lasts| take_timers(&host, lasts, (&room, &ringing), answers.clone()));
    drop(answers);
    tokio::join!(join_all(pulls), answer_in_bursts(&host, to_send));
}

async fn take_timers(
    host: &Arc<Shared>,
    lasts: Duration,
    (room, ringing): (&Arc<Semaphore>, &Arc<Semaphore>),
    answers: mpsc::UnboundedSender<Answered>,
) {
    while !host.draining.is_cancelled() {
        let may_pull = host.jetstream.facts_now().is_ok() && room.available_permits() >= BATCH;
        let Some(mut pull) = (if may_pull { host.jetstream.pull(CLOCKS, BATCH, lasts).await } else { None }) else {
            sleep(IDLE_FOR).await;
            continue;
        };
        while let Some(delivery) = pull.next().await {
            let Ok(place) = Arc::clone(room).acquire_owned().await else { return };
            let (host, ringing, answers) = (Arc::clone(host), Arc::clone(ringing), answers.clone());
            tokio::spawn(async move {
                let answer = host.draining.run_until_cancelled(hold(&host, &delivery, &ringing)).await;
                _ = answers.send((delivery, answer.unwrap_or(Answer::Now(Verdict::ComeBackIn(Duration::ZERO))), place));
            });
        }
        if pull.has_failed {
            host.jetstream.trouble.notify_one();
            sleep(IDLE_FOR).await;
        }
    }
}

async fn hold(host: &Shared, delivery: &Delivery, ringing: &Semaphore) -> Answer {
    let Ok(timer) = Ticket::decode(&delivery.ticket) else { return Answer::Now(Verdict::ComeBackIn(LEAVE_FOR)) };
    if time_until(timer.due()) > EARLY_BY + SLACK {
        return Answer::ComeBackBefore(timer.due());
    }
    sleep(time_until(timer.due())).await;
    let _turn = ringing.acquire().await;
    let rung = Box::pin(host.store().ring(&timer)).await;
    Answer::Now(rung.map_or(Verdict::ComeBackIn(RETRY_AFTER), |()| Verdict::Done))
}

async fn answer_in_bursts(host: &Shared, mut answers: mpsc::UnboundedReceiver<Answered>) {
    let mut burst = Vec::new();
    while answers.recv_many(&mut burst, MOST_HELD).await > 0 {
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
