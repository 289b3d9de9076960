//! Runs jobs on tokio's blocking threads, in the order that `Turns` gives.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind, pace};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::lanes::SHORT;
use super::turns::{Next, TurnId, Turns, Whose};
use crate::account;
use pointsman_base::lock;

/// A runtime that is shutting down has no timers, and waits for the jobs that are paused.
const LOOK_WHILE_PAUSED_EVERY: Duration = Duration::from_secs(1);
const LOOK_FOR_OVERDUE_EVERY: Duration = Duration::from_millis(100);

thread_local! {
    static TIME_ELSEWHERE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// A job for a core. One that is refused is dropped.
type Job = Box<dyn FnOnce() + Send>;

/// Where a job waits, and who pays for it.
#[derive(Clone)]
pub(crate) struct Lane<'a> {
    pub(crate) whose: Whose<'a>,
    pub(crate) job: account::Job,
}

pub(crate) struct Cores {
    state: Mutex<State>,
    runtime: Handle,
    count: usize,
}

struct State {
    turns: Turns<Job>,
    paused: Vec<(TurnId, mpsc::Sender<()>)>,
    /// When a timer will next see to the queue, as a job that turns out long makes room without any event.
    alarm: Option<Instant>,
    looked_for_overdue: Instant,
}

/// The time that this thread has had on a core. Where the system does not say, all that has passed.
fn thread_time() -> Duration {
    #[cfg(unix)]
    return rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default();
    #[cfg(not(unix))]
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Waits for another process or thread, and counts its time to the job.
pub(crate) fn elsewhere<T>(work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let done = work();
    TIME_ELSEWHERE.set(TIME_ELSEWHERE.get() + started.elapsed());
    done
}

fn lap(last: &Cell<Duration>) -> Duration {
    let now = thread_time() + TIME_ELSEWHERE.get();
    now.saturating_sub(last.replace(now))
}

impl Cores {
    pub(crate) fn new() -> Arc<Self> {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        let turns = Turns::new(count);
        let state = State { turns, paused: Vec::new(), alarm: None, looked_for_overdue: Instant::now() };
        Arc::new(Self { state: Mutex::new(state), runtime: Handle::current(), count })
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Does a request's work, which is refused if its lane has too much waiting.
    pub(crate) async fn answer<T: Send + 'static>(
        self: &Arc<Self>,
        lane: Lane<'_>,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let outcome = self.add(lane, true, work).await;
        outcome.unwrap_or_else(|_| Err(Error::of(ErrorKind::Busy, "too many calls are waiting for this rule or flow")))
    }

    /// Does `work` on this thread, if its lane's jobs cost less than waking another would. It must give up quickly.
    pub(crate) fn try_here<T>(&self, Lane { whose, job }: Lane<'_>, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let work = || job.run(|| Ok(work())).ok().flatten();
        if !self.lock().turns.is_tiny(whose) {
            return None;
        }
        let started = Instant::now();
        let done = pace::endable(move || started.elapsed() > SHORT, || catch_unwind(AssertUnwindSafe(work)));
        let now = Instant::now();
        self.lock().turns.finish_tiny(whose, now - started, now);
        done.ok().flatten()
    }

    /// Does work that has been promised, and so is never refused for a full lane.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        lane: Lane<'_>,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.add(lane, false, work).await.unwrap_or_else(|_| Err(Error::unavailable("the host is shutting down")))
    }

    fn add<T: Send + 'static>(
        self: &Arc<Self>,
        Lane { whose, job: payer }: Lane<'_>,
        may_be_refused: bool,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> oneshot::Receiver<Result<T, Error>> {
        let (sender, outcome) = oneshot::channel();
        // The same work would crash again, so this is not of a kind that may pass.
        let crashed =
            |_| Err(Error::of(ErrorKind::Trap, "Pointsman crashed on this work, which is a bug; the host goes on"));
        let job = move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| payer.run(work))).unwrap_or_else(crashed));
        let now = Instant::now();
        let mut state = self.lock();
        let refused = state.turns.add(whose, Box::new(job), may_be_refused, now);
        self.dispatch(state, now, false);
        drop(refused);
        outcome
    }

    /// Starts and resumes all that may. With `takes_one`, the first job to start is the caller's.
    fn dispatch(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        now: Instant,
        takes_one: bool,
    ) -> Option<(TurnId, Job)> {
        let mut own = None;
        let mut others = Vec::new();
        while let Some(next) = state.turns.next(now) {
            match next {
                Next::Start(id, job) if takes_one && own.is_none() => own = Some((id, job)),
                Next::Start(id, job) => others.push((id, job)),
                Next::Resume(id) => state.paused.retain(|(paused, _)| *paused != id),
            }
        }
        let due = match state.turns.waiting() {
            (true, _) => Some(now + SHORT),
            (_, true) => Some(now + LOOK_FOR_OVERDUE_EVERY),
            _ => None,
        };
        let due = due.filter(|due| state.alarm.is_none_or(|set| *due < set));
        state.alarm = due.or(state.alarm);
        drop(state);
        for first in others {
            let cores = Arc::clone(self);
            self.runtime.spawn_blocking(move || cores.work(first));
        }
        due.inspect(|due| _ = self.runtime.spawn(Arc::clone(self).look_at(*due)));
        own
    }

    async fn look_at(self: Arc<Self>, due: Instant) {
        tokio::time::sleep_until(due.into()).await;
        let now = Instant::now();
        let mut state = self.lock();
        if state.alarm.take_if(|set| *set == due).is_none() {
            return;
        }
        let mut overdue = Vec::new();
        if now - state.looked_for_overdue >= LOOK_FOR_OVERDUE_EVERY {
            state.looked_for_overdue = now;
            overdue = state.turns.overdue(now);
        }
        self.dispatch(state, now, false);
        drop(overdue);
    }

    /// Takes jobs until there is none for this thread, since waking one costs more than a small rule.
    fn work(self: Arc<Self>, first: (TurnId, Job)) {
        let clock = Rc::new(Cell::new(thread_time() + TIME_ELSEWHERE.get()));
        let mut next = Some(first);
        while let Some((id, job)) = next {
            let (cores, own_clock) = (Arc::clone(&self), Rc::clone(&clock));
            pace::sharing(move || cores.give_way(id, lap(&own_clock)), job);
            let time = lap(&clock);
            let mut state = self.lock();
            state.turns.finish(id, time);
            next = self.dispatch(state, Instant::now(), true);
        }
    }

    fn give_way(self: &Arc<Self>, id: TurnId, time: Duration) {
        let now = Instant::now();
        let mut state = self.lock();
        let resumed = state.turns.tick(id, time, now).then(|| {
            // Dropping the sender ends the pause.
            let (sender, resumed) = mpsc::channel();
            state.paused.push((id, sender));
            resumed
        });
        self.dispatch(state, now, false);
        let Some(resumed) = resumed else { return };
        while resumed.recv_timeout(LOOK_WHILE_PAUSED_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
            self.dispatch(self.lock(), Instant::now(), false);
        }
    }
}
