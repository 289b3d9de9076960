//! Who gets a core next. It starts no thread and reads no clock.
//!
//! Each rule and each flow has a *lane*, and the lane that has used the least time goes first. Short jobs and long
//! ones wait apart, so a long one never holds up a short one. Long ones take turns at the ticks of the clock, and leave
//! one core free while others have short ones.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) const SHORT: Duration = Duration::from_millis(2);
/// How far a long job's lane may get ahead of one that waits. A lane that was idle starts this far behind.
const QUANTUM: Duration = Duration::from_millis(50);
/// Waking a thread takes longer than less work than this.
const WORTH_A_THREAD: Duration = Duration::from_micros(200);
const TINY: Duration = Duration::from_micros(100);
/// With so few jobs under way, a call never has to wait for one of the sandbox's slots.
const FEW_STARTED: usize = 6;
const KEEP_A_CORE_FOR: Duration = Duration::from_secs(1);
/// A job that has not been heard of for this long is taken to be waiting for something other than a core.
const OUT_OF_TOUCH: Duration = Duration::from_millis(250);
/// A request that would wait longer for its own lane is refused at once, and one that has waited twice that is then.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_WAITING: usize = 2_048;
const LANES_KEPT: usize = 16_384;

/// By what a lane's jobs have lately cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Short,
    Untried,
    Middling,
    Long,
}

struct Waiting<J> {
    since: Instant,
    may_be_refused: bool,
    job: J,
}

struct Lane<J> {
    used: Duration,
    /// A moving average.
    cost: Option<Duration>,
    waiting: VecDeque<Waiting<J>>,
    started: usize,
    /// Its key in `Turns::queues`.
    queued_as: Option<(Class, Duration)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TurnId(u64);

/// A job that has started.
struct Turn {
    id: TurnId,
    lane: Arc<str>,
    heard_at: Instant,
    used: Duration,
    is_long: bool,
    is_paused: bool,
}

pub(super) enum Next<J> {
    Start(TurnId, J),
    Resume(TurnId),
}

pub(super) struct Turns<J> {
    cores: usize,
    lanes: HashMap<Arc<str>, Lane<J>>,
    /// For each class, the lanes that have a job to start, by the time that they have used.
    queues: [BTreeSet<(Duration, Arc<str>)>; 4],
    /// For short jobs and for long ones, the time used by the lane whose turn it last was.
    fronts: [Duration; 2],
    started: Vec<Turn>,
    turns: u64,
    last_short: Option<(Instant, Arc<str>)>,
    /// How many lanes there may be before the idle ones are forgotten.
    most_lanes: usize,
}

impl Class {
    /// A lane that has not been tried may be anything.
    fn is_long(self) -> bool {
        self != Self::Short
    }

    /// A paused job keeps its thread and its memory. So the dearer the class, the sooner it starts no more.
    fn most_started(self, cores: usize) -> usize {
        match self {
            Self::Short => 3 * cores + 24,
            Self::Untried | Self::Middling => 2 * cores + 16,
            Self::Long => cores + 8,
        }
    }
}

impl<J> Lane<J> {
    fn class(&self) -> Class {
        match self.cost {
            None => Class::Untried,
            Some(cost) if cost <= SHORT => Class::Short,
            Some(cost) if cost <= QUANTUM => Class::Middling,
            Some(_) => Class::Long,
        }
    }
}

impl Turn {
    fn has_long_core(&self, now: Instant) -> bool {
        !self.is_paused && !self.has_short_core(now) && now.saturating_duration_since(self.heard_at) < OUT_OF_TOUCH
    }

    fn has_short_core(&self, now: Instant) -> bool {
        !self.is_long && now.saturating_duration_since(self.heard_at) <= SHORT
    }
}

impl<J> Turns<J> {
    pub(super) fn new(cores: usize) -> Self {
        Self {
            cores,
            lanes: HashMap::new(),
            queues: Default::default(),
            fronts: Default::default(),
            started: Vec::new(),
            turns: 0,
            last_short: None,
            most_lanes: LANES_KEPT,
        }
    }

    /// Gives the job back if it is refused.
    pub(super) fn add(&mut self, name: &str, job: J, may_be_refused: bool, now: Instant) -> Result<(), J> {
        let name = self.lanes.get_key_value(name).map(|(name, _)| Arc::clone(name)).unwrap_or_else(|| self.open(name));
        let (cores, fronts) = (self.cores, self.fronts);
        let added = self.change(&name, |lane| {
            let ahead = lane.waiting.len();
            let wait = lane.cost.unwrap_or_default() * (ahead / cores) as u32;
            if may_be_refused && (ahead >= MOST_WAITING || wait > LONGEST_WAIT) {
                return Err(job);
            } else if ahead == 0 && lane.started == 0 {
                // Time that it left unused is not saved up.
                lane.used = lane.used.max(fronts[usize::from(lane.class().is_long())].saturating_sub(QUANTUM));
            }
            lane.waiting.push_back(Waiting { since: now, may_be_refused, job });
            Ok(())
        });
        added.unwrap_or(Ok(()))
    }

    fn open(&mut self, name: &str) -> Arc<str> {
        if self.lanes.len() >= self.most_lanes {
            self.lanes.retain(|_, lane| lane.started > 0 || !lane.waiting.is_empty());
            self.most_lanes = LANES_KEPT.max(2 * self.lanes.len());
        }
        let name: Arc<str> = name.into();
        let lane = Lane { used: Duration::ZERO, cost: None, waiting: VecDeque::new(), started: 0, queued_as: None };
        self.lanes.insert(Arc::clone(&name), lane);
        name
    }

    /// Changes a lane, and keeps its place in the queues right.
    fn change<T>(&mut self, name: &Arc<str>, change: impl FnOnce(&mut Lane<J>) -> T) -> Option<T> {
        let lane = self.lanes.get_mut(name)?;
        let was_long = lane.class().is_long();
        let outcome = change(lane);
        let class = lane.class();
        if class.is_long() != was_long {
            let [from, to] = [was_long, class.is_long()].map(|is_long| self.fronts[usize::from(is_long)]);
            lane.used = (to + lane.used).saturating_sub(from);
        }
        // One job shows what an untried lane's cost.
        let can_start = !lane.waiting.is_empty() && (class != Class::Untried || lane.started == 0);
        let key = can_start.then_some((class, lane.used));
        if key != lane.queued_as {
            lane.queued_as.inspect(|(class, used)| _ = self.queues[*class as usize].remove(&(*used, Arc::clone(name))));
            key.inspect(|(class, used)| _ = self.queues[*class as usize].insert((*used, Arc::clone(name))));
            lane.queued_as = key;
        }
        Some(outcome)
    }

    fn first_of<const N: usize>(&self, classes: [Class; N]) -> Option<(Duration, Arc<str>)> {
        let open = classes.into_iter().filter(|class| self.started.len() < class.most_started(self.cores));
        open.filter_map(|class| self.queues[class as usize].first()).min().cloned()
    }

    /// The long job that is furthest behind: its lane's time and name, and its turn if it has started.
    fn first_long(&self) -> Option<(Duration, Arc<str>, Option<TurnId>)> {
        let paused = self.started.iter().filter(|turn| turn.is_paused);
        let paused =
            paused.filter_map(|turn| Some((self.lanes.get(&turn.lane)?.used, Arc::clone(&turn.lane), Some(turn.id))));
        let new = self.first_of([Class::Untried, Class::Middling, Class::Long]).map(|(used, name)| (used, name, None));
        paused.chain(new).min_by_key(|(used, ..)| *used)
    }

    /// How many long jobs have a core, and how many may have one beside this lane's.
    fn long_cores(&self, lane: &str, now: Instant) -> (usize, usize) {
        let is_wanted = |(at, other): &(Instant, Arc<str>)| {
            **other != *lane && now.saturating_duration_since(*at) < KEEP_A_CORE_FOR
        };
        let kept = usize::from(self.cores > 1 && self.last_short.as_ref().is_some_and(is_wanted));
        (self.started.iter().filter(|turn| turn.has_long_core(now)).count(), self.cores - kept)
    }

    pub(super) fn next(&mut self, now: Instant) -> Option<Next<J>> {
        if let Some(name) = self.next_short(now) {
            return self.start(&name, now);
        }
        let (used, name, paused) = self.first_long()?;
        let (taken, allowed) = self.long_cores(&name, now);
        (taken < allowed).then_some(())?;
        let Some(id) = paused else { return self.start(&name, now) };
        self.fronts[1] = self.fronts[1].max(used);
        let turn = self.started.iter_mut().find(|turn| turn.id == id)?;
        turn.is_paused = false;
        turn.heard_at = now;
        Some(Next::Resume(id))
    }

    fn next_short(&self, now: Instant) -> Option<Arc<str>> {
        let (_, name) = self.first_of([Class::Short])?;
        let lane = self.lanes.get(&name)?;
        let jobs = lane.waiting.len().max(self.queues[Class::Short as usize].len());
        let is_worth_a_thread = lane.cost.is_some_and(|cost| cost * jobs as u32 >= WORTH_A_THREAD);
        let taken = self.started.iter().filter(|turn| turn.has_short_core(now)).count();
        (taken == 0 || taken < self.cores && is_worth_a_thread).then_some(name)
    }

    fn start(&mut self, name: &Arc<str>, now: Instant) -> Option<Next<J>> {
        let (waiting, class, used) = self.change(name, |lane| {
            lane.started += 1;
            (lane.waiting.pop_front(), lane.class(), lane.used)
        })?;
        let is_long = class.is_long();
        self.fronts[usize::from(is_long)] = self.fronts[usize::from(is_long)].max(used);
        if class == Class::Short {
            self.last_short = Some((now, Arc::clone(name)));
        }
        self.turns += 1;
        let id = TurnId(self.turns);
        self.started.push(Turn {
            id,
            lane: Arc::clone(name),
            heard_at: now,
            used: Duration::ZERO,
            is_long,
            is_paused: false,
        });
        Some(Next::Start(id, waiting?.job))
    }

    /// A job has used this much more time, and can pause here. Returns whether it must.
    pub(super) fn tick(&mut self, id: TurnId, time: Duration, now: Instant) -> bool {
        let Some(at) = self.started.iter().position(|turn| turn.id == id) else { return false };
        let turn = &mut self.started[at];
        turn.used += time;
        turn.heard_at = now;
        turn.is_long |= turn.used > SHORT;
        let (name, so_far) = (Arc::clone(&turn.lane), turn.used);
        self.change(&name, |lane| {
            // A new lane has its head start only to show that it is short.
            lane.used += if lane.cost.is_none() && so_far > SHORT { time + QUANTUM } else { time };
            lane.cost = lane.cost.max(Some(so_far).filter(|so_far| *so_far > SHORT));
        });
        let used = self.lanes.get(&name).map(|lane| lane.used).unwrap_or_default();
        let (taken, allowed) = self.long_cores(&name, now);
        let is_ahead = self.first_long().is_some_and(|(other, ..)| other + QUANTUM < used);
        self.started[at].is_paused = so_far > SHORT && (taken > allowed || taken == allowed && is_ahead);
        self.started[at].is_paused
    }

    /// A job has used this much more time, and is done.
    pub(super) fn finish(&mut self, id: TurnId, time: Duration) {
        let Some(at) = self.started.iter().position(|turn| turn.id == id) else { return };
        let turn = self.started.swap_remove(at);
        self.change(&turn.lane, |lane| {
            let cost = turn.used + time;
            lane.started -= 1;
            lane.used += time;
            lane.cost = Some(lane.cost.map_or(cost, |before| (before + cost) / 2));
        });
    }

    /// Whether a lane's next job is better done where it is, than handed to another thread.
    pub(super) fn is_tiny(&self, name: &str) -> bool {
        let is_tiny = |lane: &Lane<J>| lane.waiting.is_empty() && lane.cost.is_some_and(|cost| cost < TINY);
        self.started.len() < FEW_STARTED && self.lanes.get(name).is_some_and(is_tiny)
    }

    /// Such a job took this long.
    pub(super) fn finish_tiny(&mut self, name: &str, time: Duration, now: Instant) {
        let Some((name, _)) = self.lanes.get_key_value(name) else { return };
        let name = Arc::clone(name);
        // Any more was the system's doing, or shows when the job is done again on a core.
        self.change(&name, |lane| lane.cost = lane.cost.map(|before| (before + time.min(SHORT)) / 2));
        self.last_short = Some((now, name));
    }

    /// Takes out the requests that have waited too long.
    pub(super) fn overdue(&mut self, now: Instant) -> Vec<J> {
        let is_late = |waiting: &Waiting<J>| now.saturating_duration_since(waiting.since) > 2 * LONGEST_WAIT;
        let queued = self.queues.iter().flatten().map(|(_, name)| name);
        let names: Vec<_> = queued.chain(self.started.iter().map(|turn| &turn.lane)).cloned().collect();
        let mut overdue = Vec::new();
        for name in names {
            self.change(&name, |lane| {
                if lane.waiting.front().is_some_and(is_late) {
                    // One call gets to show what an untried lane's cost, however many others came first.
                    lane.waiting[0].may_be_refused &= lane.cost.is_some() || lane.started > 0;
                    let waiting = std::mem::take(&mut lane.waiting).into_iter();
                    let (late, kept): (VecDeque<_>, _) = waiting.partition(|one| one.may_be_refused && is_late(one));
                    lane.waiting = kept;
                    overdue.extend(late.into_iter().map(|late| late.job));
                }
            });
        }
        overdue
    }

    /// Whether any short job is waiting, and whether any other is.
    pub(super) fn waiting(&self) -> (bool, bool) {
        let [short, untried, middling, long] = self.queues.each_ref().map(|queue| !queue.is_empty());
        (short, untried || middling || long || !self.started.is_empty())
    }
}
