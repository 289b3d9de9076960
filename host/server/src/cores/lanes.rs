//! One tenant's waiting jobs. Each rule and each flow has a *lane*, and the lane that has used the least time goes first.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) const SHORT: Duration = Duration::from_millis(2);
/// How far a long job's lane, or tenant, may get ahead of one that waits. One that was idle starts this far behind.
pub(super) const QUANTUM: Duration = Duration::from_millis(50);
/// A request that would wait longer for its own lane is refused at once, and one that has waited twice that is then.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_WAITING: usize = 2_048;
const LANES_KEPT: usize = 16_384;

/// How a lane is classed, by what its jobs have lately cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Short,
    Untried,
    Middling,
    Long,
}

pub(super) struct Waiting<J> {
    pub(super) since: Instant,
    pub(super) may_be_refused: bool,
    pub(super) job: J,
}

pub(super) struct Lane<J> {
    pub(super) used: Duration,
    /// A moving average of the time that its jobs take.
    pub(super) cost: Option<Duration>,
    pub(super) waiting: VecDeque<Waiting<J>>,
    pub(super) started: usize,
    /// Its key in `Lanes::queues`.
    queued_as: Option<(Class, Duration)>,
}

pub(super) struct Lanes<J> {
    lanes: HashMap<Arc<str>, Lane<J>>,
    /// For each class, the lanes that have a job to start, by the time that they have used.
    queues: [BTreeSet<(Duration, Arc<str>)>; 4],
    /// For short jobs and for long ones, the time used by the lane whose turn it last was.
    pub(super) fronts: [Duration; 2],
    /// How many lanes there may be before the idle ones are forgotten.
    most_lanes: usize,
}

impl Class {
    /// Whether jobs of this class may take long. Those of a lane that has not been tried may.
    pub(super) fn is_long(self) -> bool {
        self != Self::Short
    }
}

impl<J> Lane<J> {
    pub(super) fn class(&self) -> Class {
        match self.cost {
            None => Class::Untried,
            Some(cost) if cost <= SHORT => Class::Short,
            Some(cost) if cost <= QUANTUM => Class::Middling,
            Some(_) => Class::Long,
        }
    }

    /// Takes out the requests that have waited too long.
    pub(super) fn overdue(&mut self, now: Instant) -> Vec<J> {
        let is_late = |waiting: &Waiting<J>| now.saturating_duration_since(waiting.since) > 2 * LONGEST_WAIT;
        let Some(first) = self.waiting.front_mut().filter(|first| is_late(first)) else { return Vec::new() };
        // One call gets to show what an untried lane's cost, however many others came first.
        first.may_be_refused &= self.cost.is_some() || self.started > 0;
        let waiting = std::mem::take(&mut self.waiting).into_iter();
        let (late, kept): (VecDeque<_>, _) = waiting.partition(|one| one.may_be_refused && is_late(one));
        self.waiting = kept;
        late.into_iter().map(|late| late.job).collect()
    }
}

impl<J> Lanes<J> {
    pub(super) fn new() -> Self {
        Self { lanes: HashMap::new(), queues: Default::default(), fronts: Default::default(), most_lanes: LANES_KEPT }
    }

    pub(super) fn get(&self, name: &str) -> Option<(&Arc<str>, &Lane<J>)> {
        self.lanes.get_key_value(name)
    }

    pub(super) fn queue(&self, class: Class) -> &BTreeSet<(Duration, Arc<str>)> {
        &self.queues[class as usize]
    }

    /// The lanes that have a job to start.
    pub(super) fn queued(&self) -> impl Iterator<Item = &Arc<str>> {
        self.queues.iter().flatten().map(|(_, name)| name)
    }

    /// Gives the job back if it is refused.
    pub(super) fn add(&mut self, name: &str, waiting: Waiting<J>, cores: usize) -> Result<(), J> {
        let name = self.get(name).map(|(name, _)| Arc::clone(name)).unwrap_or_else(|| self.open(name));
        let fronts = self.fronts;
        let added = self.change(&name, |lane| {
            let ahead = lane.waiting.len();
            let wait = lane.cost.unwrap_or_default() * (ahead / cores) as u32;
            if waiting.may_be_refused && (ahead >= MOST_WAITING || wait > LONGEST_WAIT) {
                return Err(waiting.job);
            } else if ahead == 0 && lane.started == 0 {
                // Time that it left unused is not saved up.
                lane.used = lane.used.max(fronts[usize::from(lane.class().is_long())].saturating_sub(QUANTUM));
            }
            lane.waiting.push_back(waiting);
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
    pub(super) fn change<T>(&mut self, name: &Arc<str>, change: impl FnOnce(&mut Lane<J>) -> T) -> Option<T> {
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
}
