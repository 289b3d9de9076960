//! All that is done for a run on a core. Every method blocks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::Error;
use pointsman_flow::peers::Transport;
use pointsman_flow::run::{Settings, Stop};
use pointsman_flow::{Event, EventKind};
use pointsman_runner::ReadyRun;
use pointsman_runner::hosting::HostedRun;
use pointsman_store::Sleep;
use pointsman_wire::Fenced;

use super::offline::Offline;
use super::saver::{Save, Saver};
use super::waiting::sleep_for;
use crate::backend::{Due, document};
use crate::metering::{Account, Party};
use crate::shared::Shared;
use crate::unpacked::Part;

/// A run that had to unpack its context goes on for this many times as long, if it has work.
const WORK_PER_UNPACKING: u32 = 4;

pub(crate) struct Working {
    pub(super) run: HostedRun,
    pub(super) flow: String,
    pub(super) settings: Settings,
    /// Those that are not published yet.
    pub(crate) events: Vec<Event>,
    pub(crate) saver: Option<Saver>,
    pub(super) account: Arc<Account>,
    part: Part,
}

/// What must leave the host before the run goes on, in this order.
#[derive(Default)]
pub(super) struct Output {
    pub(super) save: Option<Save>,
    /// Whether a node has finished.
    pub(super) has_progressed: bool,
    pub(super) events: Vec<Event>,
    pub(super) update: Option<String>,
}

impl Working {
    pub(crate) fn new(host: &Shared, party: Party, ready: ReadyRun) -> Box<Self> {
        let flow = ready.plan().id().to_owned();
        let settings = ready.settings().clone();
        let account = host.metering.open_account(party, &flow);
        let tenant = &account.party.tenant;
        let transport: Box<dyn Transport> = match (&host.bus, tenant.name()) {
            (None, _) => Box::new(Offline),
            (Some(bus), None) => Box::new(bus.connections.clone()),
            (Some(bus), Some(_)) => Box::new(Fenced(bus.connections.clone(), Arc::clone(tenant) as _)),
        };
        let run = HostedRun::new(ready, &transport, Arc::clone(&account) as _);
        let part = Part::of(&host.unpacked);
        let mut working = Box::new(Self { run, flow, settings, events: Vec::new(), saver: None, account, part });
        working.leave_core();
        working
    }

    /// Has it end before it does anything.
    pub(crate) fn stop(&mut self, why: &Stop) {
        self.run.stop(why);
    }

    pub(super) fn burst(&mut self, wants_checkpoint: bool, update: Option<Due>) -> Result<Output, Error> {
        let started = Instant::now();
        self.run.unpack()?;
        let until = Instant::now() + WORK_PER_UNPACKING * started.elapsed();
        loop {
            self.events.extend(self.run.burst()?);
            if self.run.is_waiting() || self.run.is_about_to_call() || Instant::now() >= until {
                break;
            }
        }
        let mut output = Output::default();
        if self.run.is_over() {
            // A backend gets its last context before the result is stored, and must get no other after a takeover.
            output.save = update.and_then(|_| self.save(wants_checkpoint));
            output.update = update.map(|_| document(self.run.parts().0));
        } else if self.run.parts().0.status().is_none() && (!self.events.is_empty() || self.run.is_about_to_call()) {
            output.has_progressed = self.events.iter().any(|event| event.kind == EventKind::Exit);
            output.events = std::mem::take(&mut self.events);
            output.save = self.save(wants_checkpoint);
            output.update =
                update.filter(|due| due.is_now(self.run.is_waiting())).map(|_| document(self.run.parts().0));
        }
        self.leave_core();
        Ok(output)
    }

    /// If it is durable and only waits, so that it can leave this host. All that it has done is saved by then.
    pub(super) fn sleep(&self, status_room: usize) -> Option<Sleep> {
        Some(sleep_for(&self.run.long_waits()?, &self.flow, self.saver.as_ref()?.bundle(), status_room))
    }

    fn save(&mut self, wants_whole: bool) -> Option<Save> {
        Some(self.saver.as_mut()?.save(&mut self.run, &self.events, wants_whole))
    }

    pub(super) fn save_whole(&mut self) -> Result<Option<Save>, Error> {
        self.run.unpack()?;
        let save = self.save(true);
        self.leave_core();
        Ok(save)
    }

    fn leave_core(&mut self) {
        if self.part.is_crowded() {
            self.pack();
        }
        self.part.set(self.run.unpacked_bytes());
    }

    fn pack(&mut self) {
        let bytes = self.run.unpacked_bytes();
        self.run.pack();
        self.part.note_packed(bytes);
        self.part.set(0);
    }

    /// For a run that has waited a while. Returns how long packing took.
    pub(super) fn rest(&mut self) -> Duration {
        let started = Instant::now();
        self.pack();
        started.elapsed()
    }
}
