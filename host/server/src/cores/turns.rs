//! Who gets a core next. It starts no thread and reads no clock.
//!
//! The tenant that has used the least time goes first, and then the least used of its lanes. The operator counts as one
//! tenant. Short jobs and long ones wait apart, so a long one never holds up a short one. Long ones take turns at the
//! ticks of the clock, and leave one core free while others have short ones.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lanes::{Class, Lane, Lanes, QUANTUM, SHORT, Waiting};

/// Waking a thread takes longer than less work than this.
const WORTH_A_THREAD: Duration = Duration::from_micros(200);
const TINY: Duration = Duration::from_micros(100);
/// With so few jobs under way, a call never has to wait for one of the sandbox's slots.
const FEW_STARTED: usize = 6;
/// A tenant may have this many jobs under way, however many the others have, while this many more than usual are.
const ASSURED_STARTS: usize = 2;
const SPARE_STARTS: usize = 16;
const KEEP_A_CORE_FOR: Duration = Duration::from_secs(1);
/// A job that has not been heard of for this long is taken to be waiting for something other than a core.
const OUT_OF_TOUCH: Duration = Duration::from_millis(250);
const LONG_CLASSES: [Class; 3] = [Class::Untried, Class::Middling, Class::Long];

/// Whose work a job is: its tenant's name, and its lane's.
#[derive(Clone, Copy)]
pub(crate) struct Whose<'a>(pub(crate) &'a str, pub(crate) &'a str);

/// A tenant's number, and the name of one of its lanes.
type Place = (usize, Arc<str>);
/// The time that a tenant has used, and then the time that one of its lanes has.
type Rank = (Duration, Duration);

struct Tenant<J> {
    lanes: Lanes<J>,
    /// The time that it has used on short jobs, and on long ones.
    used: [Duration; 2],
    started: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TurnId(u64);

/// A job that has started.
struct Turn {
    id: TurnId,
    place: Place,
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
    tenants: Vec<Tenant<J>>,
    numbers: HashMap<String, usize>,
    /// The tenants that have a job to start.
    queued: BTreeSet<usize>,
    /// For short jobs and for long ones, the time used by the tenant whose turn it last was.
    fronts: [Duration; 2],
    started: Vec<Turn>,
    turns: u64,
    last_short: Option<(Instant, Place)>,
}

/// A paused job keeps its thread and its memory. So the dearer the class, the sooner it starts no more.
fn most_started(class: Class, cores: usize) -> usize {
    match class {
        Class::Short => 3 * cores + 24,
        Class::Untried | Class::Middling => 2 * cores + 16,
        Class::Long => cores + 8,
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
            tenants: Vec::new(),
            numbers: HashMap::new(),
            queued: BTreeSet::new(),
            fronts: Default::default(),
            started: Vec::new(),
            turns: 0,
            last_short: None,
        }
    }

    /// Gives the job back if it is refused.
    pub(super) fn add(&mut self, whose: Whose, job: J, may_be_refused: bool, now: Instant) -> Result<(), J> {
        let number = self.numbers.get(whose.0).copied().unwrap_or_else(|| {
            self.numbers.insert(whose.0.to_owned(), self.tenants.len());
            self.tenants.push(Tenant { lanes: Lanes::new(), used: Default::default(), started: 0 });
            self.tenants.len() - 1
        });
        let tenant = &mut self.tenants[number];
        // Time that it left unused is not saved up.
        for (used, front) in tenant.used.iter_mut().zip(self.fronts) {
            *used = front.saturating_sub(QUANTUM).max(*used);
        }
        let added = tenant.lanes.add(whose.1, Waiting { since: now, may_be_refused, job }, self.cores);
        self.requeue(number);
        added
    }

    fn requeue(&mut self, number: usize) {
        match self.tenants[number].lanes.queued().next() {
            Some(_) => self.queued.insert(number),
            None => self.queued.remove(&number),
        };
    }

    fn change<T>(&mut self, (number, name): &Place, change: impl FnOnce(&mut Lane<J>) -> T) -> Option<T> {
        let outcome = self.tenants[*number].lanes.change(name, change);
        self.requeue(*number);
        outcome
    }

    fn find(&self, whose: Whose) -> Option<(Place, &Lane<J>)> {
        let number = *self.numbers.get(whose.0)?;
        self.tenants[number].lanes.get(whose.1).map(|(name, lane)| ((number, Arc::clone(name)), lane))
    }

    fn rank(&self, (number, name): &Place, is_long: bool) -> Rank {
        let tenant = &self.tenants[*number];
        (tenant.used[usize::from(is_long)], tenant.lanes.get(name).map(|(_, lane)| lane.used).unwrap_or_default())
    }

    fn may_start(&self, tenant: &Tenant<J>, class: Class) -> bool {
        let started = self.started.len();
        started < most_started(class, self.cores)
            || tenant.started < ASSURED_STARTS && started < most_started(Class::Short, self.cores) + SPARE_STARTS
    }

    fn first_of(&self, classes: &[Class]) -> Option<(Rank, Place)> {
        let first = |(number, class): (usize, Class)| {
            let tenant = &self.tenants[number];
            let (used, name) = tenant.lanes.queue(class).first().filter(|_| self.may_start(tenant, class))?;
            Some(((tenant.used[usize::from(class.is_long())], *used), number, name))
        };
        let queues = self.queued.iter().flat_map(|number| classes.iter().map(|class| (*number, *class)));
        queues.filter_map(first).min().map(|(rank, number, name)| (rank, (number, Arc::clone(name))))
    }

    /// The long job that is furthest behind, with its turn if it has started.
    fn first_long(&self) -> Option<(Rank, Place, Option<TurnId>)> {
        let paused = self.started.iter().filter(|turn| turn.is_paused);
        let paused = paused.map(|turn| (self.rank(&turn.place, true), turn.place.clone(), Some(turn.id)));
        let new = self.first_of(&LONG_CLASSES).map(|(rank, place)| (rank, place, None));
        paused.chain(new).min_by_key(|(rank, ..)| *rank)
    }

    /// How many long jobs have a core, and how many may have one beside this lane's.
    fn long_cores(&self, place: &Place, now: Instant) -> (usize, usize) {
        let is_wanted =
            |(at, other): &(Instant, Place)| other != place && now.saturating_duration_since(*at) < KEEP_A_CORE_FOR;
        let kept = usize::from(self.cores > 1 && self.last_short.as_ref().is_some_and(is_wanted));
        (self.started.iter().filter(|turn| turn.has_long_core(now)).count(), self.cores - kept)
    }

    pub(super) fn next(&mut self, now: Instant) -> Option<Next<J>> {
        if let Some(place) = self.next_short(now) {
            return self.start(place, now);
        }
        let (_, place, paused) = self.first_long()?;
        let (taken, allowed) = self.long_cores(&place, now);
        (taken < allowed).then_some(())?;
        let Some(id) = paused else { return self.start(place, now) };
        self.move_fronts(&place, true);
        let turn = self.started.iter_mut().find(|turn| turn.id == id)?;
        turn.is_paused = false;
        turn.heard_at = now;
        Some(Next::Resume(id))
    }

    fn move_fronts(&mut self, place: &Place, is_long: bool) {
        let (tenants, lanes) = self.rank(place, is_long);
        for (fronts, used) in [(&mut self.fronts, tenants), (&mut self.tenants[place.0].lanes.fronts, lanes)] {
            fronts[usize::from(is_long)] = fronts[usize::from(is_long)].max(used);
        }
    }

    fn next_short(&self, now: Instant) -> Option<Place> {
        let (_, place) = self.first_of(&[Class::Short])?;
        let lanes = &self.tenants[place.0].lanes;
        let (_, lane) = lanes.get(&place.1)?;
        let jobs = lane.waiting.len().max(lanes.queue(Class::Short).len()).max(self.queued.len());
        let is_worth_a_thread = lane.cost.is_some_and(|cost| cost * jobs as u32 >= WORTH_A_THREAD);
        let taken = self.started.iter().filter(|turn| turn.has_short_core(now)).count();
        (taken == 0 || taken < self.cores && is_worth_a_thread).then_some(place)
    }

    fn start(&mut self, place: Place, now: Instant) -> Option<Next<J>> {
        let (waiting, is_long) = self.change(&place, |lane| {
            lane.started += 1;
            (lane.waiting.pop_front(), lane.class().is_long())
        })?;
        self.tenants[place.0].started += 1;
        self.move_fronts(&place, is_long);
        if !is_long {
            self.last_short = Some((now, place.clone()));
        }
        self.turns += 1;
        let id = TurnId(self.turns);
        self.started.push(Turn { id, place, heard_at: now, used: Duration::ZERO, is_long, is_paused: false });
        Some(Next::Start(id, waiting?.job))
    }

    /// Counts time to a turn and its tenant.
    fn charge(&mut self, id: TurnId, time: Duration) -> Option<usize> {
        let at = self.started.iter().position(|turn| turn.id == id)?;
        let turn = &mut self.started[at];
        turn.used += time;
        turn.is_long |= turn.used > SHORT;
        self.tenants[turn.place.0].used[usize::from(turn.is_long)] += time;
        Some(at)
    }

    /// A job has used this much more time, and can pause here. Returns whether it must.
    pub(super) fn tick(&mut self, id: TurnId, time: Duration, now: Instant) -> bool {
        let Some(at) = self.charge(id, time) else { return false };
        self.started[at].heard_at = now;
        let (place, so_far) = (self.started[at].place.clone(), self.started[at].used);
        self.change(&place, |lane| {
            // A new lane has its head start only to show that it is short.
            lane.used += if lane.cost.is_none() && so_far > SHORT { time + QUANTUM } else { time };
            lane.cost = lane.cost.max(Some(so_far).filter(|so_far| *so_far > SHORT));
        });
        let own = self.rank(&place, true);
        let is_ahead = self.first_long().is_some_and(|(other, (number, _), _)| match number == place.0 {
            true => other.1 + QUANTUM < own.1,
            false => other.0 + QUANTUM < own.0,
        });
        let (taken, allowed) = self.long_cores(&place, now);
        self.started[at].is_paused = so_far > SHORT && (taken > allowed || taken == allowed && is_ahead);
        self.started[at].is_paused
    }

    /// A job has used this much more time, and is done.
    pub(super) fn finish(&mut self, id: TurnId, time: Duration) {
        let Some(at) = self.charge(id, time) else { return };
        let turn = self.started.swap_remove(at);
        self.tenants[turn.place.0].started -= 1;
        self.change(&turn.place, |lane| {
            lane.started -= 1;
            lane.used += time;
            lane.cost = Some(lane.cost.map_or(turn.used, |before| (before + turn.used) / 2));
        });
    }

    /// Whether a lane's next job is better done where it is, than handed to another thread.
    pub(super) fn is_tiny(&self, whose: Whose) -> bool {
        let is_tiny = |lane: &Lane<J>| lane.waiting.is_empty() && lane.cost.is_some_and(|cost| cost < TINY);
        self.started.len() < FEW_STARTED && self.find(whose).is_some_and(|(_, lane)| is_tiny(lane))
    }

    /// Such a job took this long.
    pub(super) fn finish_tiny(&mut self, whose: Whose, time: Duration, now: Instant) {
        let Some((place, _)) = self.find(whose) else { return };
        // Any more was the system's doing, or shows when the job is done again on a core.
        self.change(&place, |lane| lane.cost = lane.cost.map(|before| (before + time.min(SHORT)) / 2));
        self.last_short = Some((now, place));
    }

    /// Takes out the requests that have waited too long.
    pub(super) fn overdue(&mut self, now: Instant) -> Vec<J> {
        let of = |number: usize| self.tenants[number].lanes.queued().map(move |name| (number, Arc::clone(name)));
        let started = self.started.iter().map(|turn| turn.place.clone());
        let places: Vec<_> = self.queued.iter().copied().flat_map(of).chain(started).collect();
        places.iter().filter_map(|place| self.change(place, |lane| lane.overdue(now))).flatten().collect()
    }

    /// Whether any short job is waiting, and whether any other is.
    pub(super) fn waiting(&self) -> (bool, bool) {
        let has = |class| self.queued.iter().any(|number| !self.tenants[*number].lanes.queue(class).is_empty());
        (has(Class::Short), LONG_CLASSES.into_iter().any(has) || !self.started.is_empty())
    }
}
