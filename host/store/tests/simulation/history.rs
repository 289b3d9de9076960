//! One seed's history: who acts next, what goes wrong, and what must hold at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Waker};

use fastrand::Rng;
use pointsman_store::{Fault, RESERVE_PIECES, Store};
use serde_json::Value;

use crate::actors::{Actor, ENDINGS, STEPS, Witness, letters_of};
use crate::model::{Call, Line, Model, Name};

pub(crate) type Tally = BTreeMap<&'static str, u64>;

const ROOMY: usize = 1 << 30;
const RESERVE_BYTES: usize = 200 * RESERVE_PIECES;

struct History {
    seed: u64,
    random: Rng,
    model: Arc<Mutex<Model>>,
    witness: Arc<Mutex<Witness>>,
    tasks: BTreeMap<usize, Pin<Box<dyn Future<Output = ()>>>>,
    started: usize,
    /// Calls that timed out, or were carried out once, and may yet land.
    in_transit: Vec<Call>,
    reuses_pids: bool,
    /// One in this many calls goes wrong.
    odds: u32,
    /// Pids that lost both journal and ticket, so that nothing at all was left of them.
    beyond_help: BTreeSet<String>,
    /// Pids whose abandoned pieces may have come back without their mark. A late piece can then complete a submission
    /// that has no start, and its run ends as lost.
    unmarked: BTreeSet<String>,
    /// The revisions of tickets that have come back, and that the queue takes to be acknowledged still.
    undeliverable: BTreeSet<u64>,
    /// The revisions of all that has come back. Such a ticket was spent, and may be on its way out again.
    returned: BTreeSet<u64>,
}

impl Drop for History {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the history of seed {}", self.seed);
        }
    }
}

fn run_id_in(entry: &str) -> String {
    entry.lines().next().unwrap().parse::<Value>().unwrap()["run"]["id"].as_str().unwrap().to_owned()
}

pub(crate) fn play(seed: u64) -> Tally {
    let mut random = Rng::with_seed(seed);
    let mut history = History {
        seed,
        reuses_pids: random.u8(..3) == 0,
        odds: [4, 10, 30, 100][random.usize(..4)],
        random,
        model: Arc::default(),
        witness: Arc::default(),
        tasks: BTreeMap::new(),
        started: 0,
        in_transit: Vec::new(),
        beyond_help: BTreeSet::new(),
        unmarked: BTreeSet::new(),
        undeliverable: BTreeSet::new(),
        returned: BTreeSet::new(),
    };
    history.model().room = [RESERVE_BYTES + 1_700, RESERVE_BYTES + 5_000, ROOMY][history.random.usize(..3)];
    history.start(Actor::mend);
    history.settle();
    for _ in 0..history.random.usize(50..1_500) {
        history.stir();
    }
    history.calm_down();
    history.judge();
    std::mem::take(&mut history.witness.lock().unwrap().tally)
}

impl History {
    fn model(&self) -> MutexGuard<'_, Model> {
        self.model.lock().unwrap()
    }

    fn count(&self, what: &'static str) {
        self.witness.lock().unwrap().count(what);
    }

    fn start<F: Future<Output = ()> + 'static>(&mut self, act: impl FnOnce(Actor) -> F) {
        self.started += 1;
        let store = Store(Line { model: Arc::clone(&self.model), task: self.started });
        let actor = Actor { store, witness: Arc::clone(&self.witness), reuses_pids: self.reuses_pids };
        self.tasks.insert(self.started, Box::pin(act(actor)));
        self.poll(self.started);
    }

    fn poll(&mut self, task: usize) {
        if self.tasks.get_mut(&task).unwrap().as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            self.tasks.remove(&task);
        }
    }

    fn any_task(&mut self) -> Option<usize> {
        // The newest acts most often, so that an old one can sleep through a whole run.
        let newest = self.tasks.keys().last().copied().filter(|_| self.random.bool());
        newest.or_else(|| self.random.choice(self.tasks.keys()).copied())
    }

    /// With the timers that may ring.
    fn tickets(&self) -> Vec<(Name, u64, Vec<u8>)> {
        let is_time_moving = !self.witness.lock().unwrap().signals.is_time_still;
        let is_due =
            |name: &Name| matches!(name, Name::Ticket(..)) || is_time_moving && matches!(name, Name::Timer(..));
        let mut tickets = Vec::new();
        for (name, place) in self.model().places.iter().filter(|(name, _)| is_due(name)) {
            tickets.extend(place.iter().map(|(revision, bytes)| (name.clone(), *revision, bytes.clone())));
        }
        tickets.retain(|(_, revision, _)| !self.undeliverable.contains(revision));
        tickets
    }

    fn stir(&mut self) {
        let pid = format!("p{}", self.random.u8(..3));
        match self.random.u32(..100) {
            0..4 => {
                let (order, padding) = (self.started, [0, 150, 500][self.random.usize(..3)]);
                self.start(|actor| actor.submit(pid, order, padding));
            }
            // A ticket can come round at any time, as when a host is paused or the consumer is made anew.
            4..7 => {
                let tickets = self.tickets();
                if let Some((name, revision, ticket)) = self.random.choice(tickets) {
                    self.start(|actor| actor.work(name, revision, ticket));
                }
            }
            7..9 => {
                let stops = self.random.u8(..8) == 0;
                self.start(|actor| actor.ask(pid, stops));
            }
            9 => self.start(Actor::mend),
            10..12 => {
                // Few, so that some are repeats.
                let number = self.random.usize(..6);
                self.start(|actor| actor.signal(pid, number));
            }
            12..32 if self.random.u32(..self.odds) == 0 => self.mishap(),
            _ => self.answer_one(true),
        }
    }

    fn mishap(&mut self) {
        let model = Arc::clone(&self.model);
        let mut model = model.lock().unwrap();
        match self.random.u8(..20) {
            0..6 => {
                let Some(task) = self.any_task() else { return };
                self.tasks.remove(&task);
                self.in_transit.extend(model.calls.remove(&task));
                self.count("deaths");
            }
            6..12 if !self.in_transit.is_empty() => {
                _ = model.carry_out(&self.in_transit.swap_remove(self.random.usize(..self.in_transit.len())));
                self.count("late calls");
            }
            12..15 => {
                for (name, revision, bytes) in std::mem::take(&mut model.purged) {
                    if !matches!(name, Name::Reserve(_)) && self.random.bool() {
                        self.undeliverable.extend(self.random.bool().then_some(revision));
                        self.returned.insert(revision);
                        model.places.entry(name).or_default().insert(revision, bytes);
                        self.count("purges undone");
                    } else if let (Name::Journal(pid), true) =
                        (name, String::from_utf8_lossy(&bytes).contains("abandoned"))
                    {
                        self.unmarked.insert(pid);
                    }
                }
            }
            15 => {
                let loses_timers = self.random.bool();
                model.places.retain(|name, _| match name {
                    Name::Timer(..) => !loses_timers,
                    Name::Ticket(..) => loses_timers,
                    _ => true,
                });
                if model.era > 0 {
                    self.beyond_help.extend(self.witness.lock().unwrap().acknowledged.values().cloned());
                }
                self.count(if loses_timers { "timers lost" } else { "tickets lost" });
            }
            16 if !self.reuses_pids => self.lose_journals(&mut model),
            17 => model.room = [model.used(), model.used() + 2_000][self.random.usize(..2)],
            _ => model.known_era = model.era,
        }
    }

    fn lose_journals(&mut self, model: &mut Model) {
        // A timer may be on its way out, for a ticket that has been lost since, and the other way round.
        let has_had = |what| self.witness.lock().unwrap().tally.contains_key(what);
        let (counts_timers, has_lost_timers) = (!has_had("tickets lost"), has_had("timers lost"));
        for (name, entries) in &model.places {
            let (Name::Journal(pid), Some(head)) = (name, entries.values().last()) else { continue };
            let id = run_id_in(str::from_utf8(head).unwrap());
            let counts_tickets = !(has_lost_timers && String::from_utf8_lossy(head).contains("naps"));
            let is_own = |own: &String, name: &String| own == pid && name.split('-').next() == Some(&id);
            let has_ticket = model.places.iter().any(|(name, stored)| match name {
                _ if stored.keys().all(|revision| self.returned.contains(revision)) => false,
                Name::Ticket(own, name) => counts_tickets && is_own(own, name),
                Name::Timer(own, name, _) => counts_timers && is_own(own, name),
                _ => false,
            });
            self.beyond_help.extend((!has_ticket).then(|| pid.clone()));
        }
        model.places.retain(|name, _| !matches!(name, Name::Journal(_) | Name::Reserve(_)));
        model.purged.retain(|(name, ..)| !matches!(name, Name::Journal(_)));
        model.era += 1;
        self.count("journals lost");
    }

    fn answer_one(&mut self, may_fail: bool) {
        let Some(task) = self.any_task() else { return };
        let call = self.model().calls.remove(&task).unwrap();
        let away = || Err(Fault::Away("timeout".to_owned()));
        let fault = (may_fail && self.random.u32(..self.odds) == 0).then(|| self.random.u8(..5));
        let reply = match (fault, &call) {
            (Some(0), Call::Purge(name, through)) if *through < u64::MAX => {
                let part = through.saturating_sub(self.random.u64(..10));
                self.model().remove(name, part);
                away()
            }
            (Some(0), _) => away(),
            (Some(1), _) => self.model().carry_out(&call).and_then(|_| away()),
            (Some(2), _) => {
                self.in_transit.push(call);
                away()
            }
            (Some(3), Call::Append(..) | Call::Purge(..)) => {
                self.in_transit.push(call.clone());
                self.count("repeated writes");
                self.model().carry_out(&call)
            }
            // As a cluster answers while another write to the place is undecided.
            (Some(4), Call::Append(name, ..)) if !matches!(name, Name::Reserve(_)) => Err(Fault::Conflict),
            _ => self.model().carry_out(&call),
        };
        if matches!(reply, Err(Fault::Full)) {
            self.count("writes without room");
        }
        self.model().replies.insert(task, reply);
        self.poll(task);
    }

    fn settle(&mut self) {
        for _ in 0..100_000 {
            if self.tasks.is_empty() {
                return;
            }
            self.answer_one(false);
        }
        panic!("a task never ends: {:?}", self.model().calls);
    }

    /// The faults end, though the store may still be short of room, and hosts go on as they do.
    fn calm_down(&mut self) {
        self.settle();
        for call in std::mem::take(&mut self.in_transit) {
            _ = self.model().carry_out(&call);
        }
        for round in 0..24 {
            // Until then, only a signal or a stop can wake a run.
            if round == 9 {
                self.judge_sleepers();
            }
            self.witness.lock().unwrap().signals.is_time_still = round < 9;
            let mut model = self.model();
            model.known_era = model.era;
            // By now old results have expired, or an operator has come.
            model.room = if round < 2 { model.room } else { ROOMY };
            drop(model);
            // And by now a host has made the queue's consumer anew.
            self.undeliverable.retain(|_| round < 5);
            self.start(Actor::mend);
            self.settle();
            for (name, revision, ticket) in self.tickets() {
                self.start(|actor| actor.work(name, revision, ticket));
                self.settle();
            }
            if round >= 2 && self.debris().is_empty() {
                return;
            }
        }
        panic!("stuck, or left behind: {:?}", self.debris());
    }

    fn debris(&self) -> Vec<Name> {
        self.model()
            .places
            .keys()
            .filter(|name| !matches!(name, Name::Result(_) | Name::Stop(_) | Name::Receipt(..) | Name::Reserve(_)))
            .cloned()
            .collect()
    }

    fn judge_sleepers(&mut self) {
        // A ticket that is lost beside a timer that should have gone is found only when that rings.
        if !self.reuses_pids
            && self.model().era == 0
            && !self.witness.lock().unwrap().tally.contains_key("tickets lost")
        {
            for pid in 0..3 {
                self.start(|actor| actor.check_may_sleep(format!("p{pid}")));
            }
            self.settle();
        }
    }

    fn judge(&self) {
        let model = self.model();
        let witness = self.witness.lock().unwrap();
        let mut ended = BTreeSet::new();
        let mut orders = BTreeSet::new();
        for (pid, stored) in &model.results {
            let (header, result) = str::from_utf8(stored).unwrap().split_once('\n').unwrap();
            let id = run_id_in(header);
            if !self.reuses_pids && model.era == 0 {
                witness.signals.judge(pid, result);
            }
            assert!(letters_of(result) == STEPS || ENDINGS.contains(&result), "a wrong result: {result}");
            let may_be_lost = model.era > 0 || self.unmarked.contains(pid);
            assert!(result != "lost" || may_be_lost, "a run was lost, though its stream was not");
            orders.extend(witness.orders.get(&id).copied());
            assert!(ended.insert(if self.reuses_pids { id } else { pid.clone() }), "a second result for {pid}");
        }
        for (order, pid) in witness.acknowledged.iter().filter(|(_, pid)| !self.beyond_help.contains(*pid)) {
            let has_ended = if self.reuses_pids { orders.contains(order) } else { ended.contains(pid) };
            assert!(has_ended, "order {order}, as {pid}, was acknowledged and has no result");
        }
        assert_eq!(model.places.keys().filter(|name| matches!(name, Name::Reserve(_))).count(), RESERVE_PIECES);
    }
}
