//! All that is done for a run on a core. Every method blocks.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use pointsman_base::room::{self, Loan};
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::peers::Transport;
use pointsman_flow::run::{Settings, Stop};
use pointsman_flow::{Event, EventKind};
use pointsman_runner::ReadyRun;
use pointsman_runner::hosting::HostedRun;
use pointsman_store::Sleep;

use super::allowance::Allowance;
use super::saver::{Save, Saver};
use super::waiting::sleep_for;
use crate::account::{Stakes, take_needed};
use crate::after_calls::{Account, Party};
use crate::backend::{Due, document};
use crate::catalog::Served;
use crate::driver::unpacked::Part;
use crate::history::KeptSetup;
use crate::host::shared::Shared;
use crate::traces::RunTrace;

/// A run that had to unpack its context goes on for this many times as long, if it has work.
const WORK_PER_UNPACKING: u32 = 4;
/// The memory that is counted for a run's task, its channels and its settings.
const BYTES_PER_RUN: usize = 16 << 10;
/// The most that JSON takes parsed, for each byte of its text.
const PARSED_PER_BYTE: usize = 128;

pub(crate) struct Working {
    pub(super) run: HostedRun,
    pub(super) flow: String,
    pub(super) settings: Settings,
    /// The events that are not published yet.
    pub(crate) events: Vec<Event>,
    pub(crate) saver: Option<Saver>,
    pub(super) account: Arc<Account>,
    part: Part,
    /// The memory for all that the run holds between two bursts.
    pub(super) loan: Loan,
    /// The memory that its loaded flow takes.
    flow_bytes: usize,
    pub(crate) allowance: Allowance,
    /// A backend's flows, until a checkpoint names them, and so keeps them in the store.
    pub(crate) unsaved_bundle: Option<Arc<Served>>,
    /// The setup that its record names, if it can be explained.
    pub(super) setup: Option<Arc<KeptSetup>>,
    /// Its record is given up beyond so many bytes, unless it goes to a file too.
    pub(super) largest_record: Option<usize>,
    /// Whether it has called a service or a plugin from this host.
    has_called: bool,
    trace: Option<RunTrace>,
}

/// What must leave the host before the run goes on, in this order.
#[derive(Default)]
pub(super) struct Output {
    pub(super) save: Option<Save>,
    /// Whether a node has finished.
    pub(super) has_progressed: bool,
    pub(super) events: Vec<Event>,
    pub(super) update: Option<String>,
    /// The changes that ended the run, if they may rest on a reply.
    pub(super) last_changes: Option<Save>,
}

impl Working {
    pub(crate) fn new(
        host: &Shared,
        party: Party,
        (ready, setup): (ReadyRun, Option<Arc<KeptSetup>>),
        flow_bytes: usize,
    ) -> Box<Self> {
        let flow = ready.plan().id().to_owned();
        let settings = ready.settings().clone();
        let account = host.metering.open_account(party, &flow);
        let tenant = &account.party.tenant;
        let reach = host.reach.clone();
        let reach = if tenant.name().is_some() { reach.fenced(Arc::clone(tenant) as _) } else { reach };
        let version = account.party.version.as_deref();
        let trace = host.traces.as_ref().and_then(|traces| RunTrace::begin(traces, &flow, version, &settings));
        let transport: Box<dyn Transport> = match &trace {
            Some(trace) => trace.around(&reach),
            None => Box::new(reach),
        };
        let run = HostedRun::new(ready, &transport, Arc::clone(&account) as _);
        let largest_record = (!host.recording.has_file()).then(|| host.history.largest_record(tenant));
        let part = Part::of(&host.unpacked);
        let mut working = Box::new(Self {
            run,
            flow,
            settings,
            events: Vec::new(),
            saver: None,
            account,
            part,
            loan: Loan::default(),
            flow_bytes,
            allowance: Allowance::default(),
            unsaved_bundle: None,
            setup,
            largest_record,
            has_called: false,
            trace,
        });
        working.bound_record();
        working.leave_core();
        working
    }

    /// A durable run that is refused with `quota` goes back to the queue, so one that can never fit must be told apart.
    pub(super) fn stakes(&self) -> Stakes {
        let too_large = if self.saver.is_some() { ErrorKind::Limit } else { ErrorKind::Quota };
        Stakes::Run { holds: self.flow_bytes + self.resting_bytes(), too_large }
    }

    /// The memory that the run takes with its context as text. A durable run has that text once more while it is saved.
    fn resting_bytes(&self) -> usize {
        let (context, other) = self.run.bytes();
        BYTES_PER_RUN + (context + other) * (1 + usize::from(self.saver.is_some()))
    }

    fn bound_record(&mut self) {
        self.largest_record.into_iter().for_each(|most| self.run.bound_record(most));
    }

    pub(super) fn unpack(&mut self) -> Result<(), Error> {
        self.run.unpack().map(|()| self.loan.add(take_needed()))
    }

    /// Has it end before it does anything.
    pub(crate) fn stop(&mut self, why: &Stop) {
        self.run.stop(why);
    }

    pub(super) fn burst(&mut self, wants_checkpoint: bool, update: Option<Due>) -> Result<Output, Error> {
        let started = Instant::now();
        self.unpack()?;
        let until = Instant::now() + WORK_PER_UNPACKING * started.elapsed();
        loop {
            let traced = self.trace.as_ref().map(|trace| (trace, SystemTime::now()));
            let events = self.run.burst()?;
            traced.inspect(|(trace, began)| trace.follow(&events, *began));
            self.events.extend(events);
            self.bound_record();
            self.loan.add(take_needed());
            if room::is_void() {
                return Ok(Output::default());
            }
            if self.run.is_waiting() || self.run.is_about_to_call() || Instant::now() >= until {
                break;
            }
        }
        let mut output = Output::default();
        if self.run.is_over() {
            // A backend gets its last context before the result is stored, and must get no other after a takeover.
            output.save = update.and_then(|_| self.save(wants_checkpoint));
            output.update = update.map(|_| document(self.run.parts().0));
            output.last_changes = (self.has_called && update.is_none()).then(|| self.save(false)).flatten();
        } else if self.run.parts().0.status().is_none() && (!self.events.is_empty() || self.run.is_about_to_call()) {
            self.has_called |= self.run.is_about_to_call();
            output.has_progressed = self.events.iter().any(|event| event.kind == EventKind::Exit);
            output.events = std::mem::take(&mut self.events);
            output.save = self.save(wants_checkpoint);
            output.update =
                update.filter(|due| due.is_now(self.run.is_waiting())).map(|_| document(self.run.parts().0));
        }
        self.leave_core();
        Ok(output)
    }

    /// How the run sleeps, if it is durable and only waits, and so can leave this host. All that it has done is saved
    /// by then.
    pub(super) fn sleep(&self, status_room: usize) -> Option<Sleep> {
        Some(sleep_for(&self.run.long_waits()?, &self.flow, self.saver.as_ref()?.bundle(), status_room))
    }

    fn save(&mut self, wants_whole: bool) -> Option<Save> {
        Some(self.saver.as_mut()?.save(&mut self.run, &self.events, wants_whole))
    }

    pub(super) fn save_whole(&mut self) -> Result<Option<Save>, Error> {
        self.unpack()?;
        let save = self.save(true);
        self.leave_core();
        Ok(save)
    }

    /// Its context stays parsed only if its tenant can spare the most that this could take.
    fn leave_core(&mut self) {
        self.loan.add(take_needed());
        let parsed = self.resting_bytes() + PARSED_PER_BYTE * self.run.unpacked_bytes();
        if self.part.is_crowded() || !self.account.party.tenant.purse.resize_if_spare(&mut self.loan, parsed) {
            self.pack();
        }
        self.part.set(self.run.unpacked_bytes());
    }

    /// Turns the context into text. If there is no room for that, the job is refused.
    fn pack(&mut self) {
        let resting = self.resting_bytes();
        if room::need(|| resting.saturating_sub(self.loan.bytes())).is_err() {
            return;
        }
        self.loan.add(take_needed());
        let bytes = self.run.unpacked_bytes();
        self.run.pack();
        self.loan.shrink_to(resting);
        self.part.note_packed(bytes);
        self.part.set(0);
    }

    /// Packs a run that has waited a while, and returns how long that took.
    pub(super) fn rest(&mut self) -> Duration {
        let started = Instant::now();
        self.pack();
        started.elapsed()
    }
}
