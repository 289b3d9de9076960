use std::collections::HashMap;
use std::time::{Duration, Instant};

use pointsman_base::ErrorKind;

use super::Cores;
use super::turns::{Next, TurnId, Turns, Whose};
use crate::account::{self, Memory, Purse, Stakes};

const STEP: Duration = Duration::from_micros(500);
const STEPS_PER_TICK: u32 = 20;

/// A lane's name, the steps that its job takes, and the step at which it was added.
type Job = (String, u32, u32);

/// Two cores on a clock of our own.
struct Machine {
    turns: Turns<Job>,
    start: Instant,
    step: u32,
    /// Each job, with the steps since it last reported, and whether it is paused.
    jobs: Vec<(TurnId, Job, u32, bool)>,
    used: HashMap<String, u32>,
    longest_wait: HashMap<String, u32>,
}

impl Machine {
    fn new() -> Self {
        let (jobs, used, longest_wait) = Default::default();
        Self { turns: Turns::new(2), start: Instant::now(), step: 0, jobs, used, longest_wait }
    }

    fn now(&self) -> Instant {
        self.start + STEP * self.step
    }

    fn add(&mut self, lane: &str, steps: u32, may_be_refused: bool) -> bool {
        let tenant = lane.split_once('.').map_or("", |(tenant, _)| tenant);
        self.turns.add(Whose(tenant, lane), (lane.to_owned(), steps, self.step), may_be_refused, self.now()).is_ok()
    }

    fn advance(&mut self) {
        let now = self.now();
        while let Some(next) = self.turns.next(now) {
            match next {
                Next::Start(id, job) => {
                    let longest = self.longest_wait.entry(job.0.clone()).or_default();
                    *longest = (self.step - job.2).max(*longest);
                    self.jobs.push((id, job, 0, false));
                }
                Next::Resume(id) => self.jobs.iter_mut().for_each(|job| job.3 &= job.0 != id),
            }
        }
        self.step += 1;
        self.jobs.retain_mut(|(id, (lane, left, _), unreported, is_paused)| {
            if !*is_paused {
                *left -= 1;
                *unreported += 1;
                *self.used.entry(lane.clone()).or_default() += 1;
                if *left == 0 {
                    self.turns.finish(*id, STEP * *unreported);
                } else if self.step.is_multiple_of(STEPS_PER_TICK) {
                    *is_paused = self.turns.tick(*id, STEP * std::mem::take(unreported), now + STEP);
                }
            }
            *left > 0
        });
    }
}

#[test]
fn a_short_job_starts_at_once_beside_any_number_of_long_ones_which_leave_it_a_core() {
    let mut machine = Machine::new();
    machine.add("cheap", 1, true);
    machine.advance();
    machine.add("cheap", 1, true);
    machine.advance();
    (0..64 * 20).for_each(|n| _ = machine.add(&format!("greedy{}", n % 64), 200, false));
    for step in 0..40_000 {
        if step % 40 == 0 {
            assert!(machine.add("cheap", 1, true));
        }
        machine.advance();
        let running = machine.jobs.iter().filter(|job| !job.3).count();
        assert!(machine.jobs.len() <= 30 && running <= 1, "{running} at step {step}");
    }
    assert_eq!(machine.longest_wait["cheap"], 0);

    machine.add("new", 1, true);
    (0..2 * STEPS_PER_TICK).for_each(|_| machine.advance());
    assert_eq!(machine.used["new"], 1);
}

#[test]
fn lanes_get_the_same_time_however_long_and_however_many_their_jobs() {
    let mut machine = Machine::new();
    for (lane, steps, jobs) in [("long", 3_000, 20), ("middling", 40, 2_000), ("flood", 400, 20_000)] {
        (0..jobs).for_each(|_| _ = machine.add(lane, steps, false));
    }
    (0..30_000).for_each(|_| machine.advance());
    assert!(machine.used.values().all(|steps| (19_000..=21_000).contains(steps)), "{:?}", machine.used);
}

#[test]
fn tenants_get_the_same_time_however_many_rules_they_have() {
    for steps in [2, 40, 400] {
        let mut machine = Machine::new();
        (0..60_000).for_each(|n| _ = machine.add(&format!("many.{}", n % 1_000), steps, false));
        (0..60_000).for_each(|_| _ = machine.add("few.only", steps, false));
        (0..30_000).for_each(|_| machine.advance());
        let few = machine.used["few.only"];
        let many = machine.used.values().sum::<u32>() - few;
        assert!(few.abs_diff(many) < 3_000, "{few} against {many}, with jobs of {steps}");
    }
}

#[test]
fn a_quiet_tenants_jobs_of_any_length_start_soon_beside_a_flood() {
    for (flood, quiet) in [(2, 1), (2, 300), (60, 1), (60, 300), (400, 1), (400, 60)] {
        let mut machine = Machine::new();
        (0..40_000).for_each(|n| _ = machine.add(&format!("flood.{}", n % 1_000), flood, false));
        for step in 0..20_000 {
            if step % 1_000 == 500 {
                assert!(machine.add("quiet.gate", quiet, true));
            }
            machine.advance();
        }
        assert_eq!(machine.used["quiet.gate"], 20 * quiet);
        assert!(machine.longest_wait["quiet.gate"] <= 120, "{}, {flood}, {quiet}", machine.longest_wait["quiet.gate"]);
    }
}

#[test]
fn only_requests_are_refused_and_only_in_the_lane_that_is_too_long() {
    let mut machine = Machine::new();
    machine.add("slow", 200, true);
    (0..200).for_each(|_| machine.advance());
    assert_eq!((0..100).filter(|_| machine.add("slow", 200, true)).count(), 22);
    assert!(machine.add("slow", 200, false) && machine.add("other", 200, true));
    assert!(machine.turns.overdue(machine.now() + Duration::from_secs(2)).is_empty());
    assert_eq!(machine.turns.overdue(machine.now() + Duration::from_secs(3)).len(), 22);
}

#[tokio::test]
async fn a_crash_is_a_lasting_error_of_that_job_alone() {
    let job = account::Job { purse: Purse::new(&Memory::new(1 << 30), None), stakes: Stakes::Request };
    let lane = |whose| super::Lane { whose, job: job.clone() };
    let cores = Cores::new();
    let crash = cores.run::<()>(lane(Whose("", "flow")), || std::panic::resume_unwind(Box::new(()))).await.unwrap_err();
    assert!(crash.kind == ErrorKind::Trap && !crash.is_transient() && crash.message.contains("crashed"), "{crash}");
    assert_eq!(cores.run(lane(Whose("", "flow")), || Ok(1)).await, Ok(1));
}
