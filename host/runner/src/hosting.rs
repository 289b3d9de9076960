//! What a serving host needs beyond any other program: to meter runs, save them between steps, and take them over.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pointsman_base::Error;
use pointsman_base::room::{self, Loan};
use pointsman_flow::peers::Transport;
use pointsman_flow::run::saving::{self, Packed};
use pointsman_flow::run::{Clock, Origin, Settings, State, Stop, Wait};
use pointsman_flow::{Event, Flow, JsonPath, Node, Plan, Problems, Run};
use pointsman_rules::Limits;
use serde_json::json;

pub use crate::clock::now;
use crate::live::Driver;
pub use crate::mailbox::Mailbox;
pub use crate::meter::{Given, Meter};
pub use crate::record::{Decided, OpenRecord, RecordChanges, RecordMark};
use crate::record::{Packages, Record};
pub use crate::waits::Letter;
use crate::waits::Waits;
use crate::{LoadedFlow, ReadyRun, Recorder, Stopper};

/// A run stays on its host for a wait that ends sooner than this, as leaving and coming back would take as long.
const SHORT_WAIT: Duration = Duration::from_millis(50);
/// A run also stays on its host for a pause this short before a retry. It is the longer of the two, as a caller is more
/// likely to be waiting.
const SHORT_PAUSE: Duration = Duration::from_secs(1);

const SMALL_RECORD: usize = 256 << 10;

/// A live run whose host chooses the thread for each burst of steps, and can save it between them.
pub struct HostedRun {
    driver: Box<Driver>,
    packed: Option<Packed>,
}

impl HostedRun {
    /// Sets a run up on a host. It takes no step yet.
    pub fn new(mut ready: ReadyRun, transport: &impl Transport, meter: Arc<dyn Meter>) -> Self {
        ready.meter = Some(meter);
        // Its instant is that of its submit, however long it was queued.
        ready.run.set_clock(Clock::Ahead(0));
        Self { driver: Driver::with_peers(ready, transport), packed: None }
    }

    /// A handle to stop it with.
    pub fn stopper(&self) -> Stopper {
        self.driver.stopper()
    }

    /// Sends the last burst's requests, and returns when another burst is due. It may be dropped and called again.
    pub async fn wait(&mut self) {
        self.driver.wait().await;
    }

    /// Takes some steps, and returns their events. This blocks.
    pub fn burst(&mut self) -> Result<Vec<Event>, Error> {
        self.unpack().map(|()| self.driver.burst())
    }

    /// Stops the run before its first burst, as [`ReadyRun::stop`] does.
    pub fn stop(&mut self, why: &Stop) {
        self.driver.ready.stop(why);
    }

    /// Parses its context, if that is packed. This blocks.
    pub fn unpack(&mut self) -> Result<(), Error> {
        self.packed.take().map_or(Ok(()), |packed| packed.return_to(&mut self.driver.ready.run))
    }

    /// Keeps its context as text until it is unpacked. This blocks.
    pub fn pack(&mut self) {
        if self.packed.is_none() {
            self.packed = Some(Packed::take_from(&mut self.driver.ready.run));
        }
    }

    /// The size of its context as JSON, or 0 while that is packed.
    pub fn unpacked_bytes(&self) -> usize {
        if self.packed.is_some() { 0 } else { saving::context_bytes(&self.driver.ready.run) }
    }

    /// About the memory that it takes: for its context as JSON, and beside that.
    pub fn bytes(&self) -> (usize, usize) {
        let ReadyRun { run, recording, .. } = &self.driver.ready;
        let recorded = recording.as_ref().map_or(0, |recording| recording.bytes());
        (saving::context_bytes(run), saving::other_bytes(run) + recorded + self.driver.world.mailbox.bytes())
    }

    /// The run, which lacks its context while that is packed, and its record so far.
    pub fn parts(&mut self) -> (&mut Run, Option<&OpenRecord>) {
        let ready = &mut self.driver.ready;
        (&mut ready.run, ready.recording.as_deref())
    }

    /// Gives up its record if that has grown beyond so many bytes.
    pub fn bound_record(&mut self, most: usize) {
        self.driver.ready.recording.take_if(|recording| recording.bytes() > most);
    }

    /// Gives up a large record if its tenant cannot spare the memory to finish it, which would fail the run.
    pub fn keep_record_if_spare(&mut self) {
        let lacks_room = |bytes: usize| bytes > SMALL_RECORD && room::borrow_if_spare(bytes).is_none();
        self.driver.ready.recording.take_if(|recording| lacks_room(recording.bytes_to_finish()));
    }

    /// How long it is until the run's timeout, unless that is too far off to say.
    pub fn time_left(&self) -> Option<Duration> {
        self.driver.time_left()
    }

    /// Whether `wait` will send requests, which is the moment to save the run.
    pub fn is_about_to_call(&self) -> bool {
        self.driver.is_about_to_call()
    }

    /// Whether it has nothing to do until a peer answers.
    pub fn is_waiting(&self) -> bool {
        self.driver.is_idle
    }

    /// Where the run's signals come in, if it waits for any.
    pub fn mailbox(&self) -> Option<Mailbox> {
        self.driver.ready.plan().awaits_signals().then(|| self.driver.world.mailbox.clone())
    }

    /// Whether its stored signals must be fetched before the next burst.
    pub fn needs_mail(&self) -> bool {
        let world = &self.driver.world;
        let state = world.mailbox.lock();
        let overdue = world.waits.as_ref().and_then(Waits::overdue);
        state.is_stale || overdue.is_some_and(|(_, wait)| state.mail.may_lack_signal_for(wait))
    }

    /// Its waits, if it has nothing else and none is about to end. It can then leave its host.
    pub fn long_waits(&self) -> Option<Vec<(Origin, Wait)>> {
        let waits = self.driver.world.waits.as_ref().filter(|waits| !waits.open.is_empty())?;
        let is_long = |(origin, wait): &(Origin, Wait)| {
            waits.time_left_of(wait) > if origin.is_pause { SHORT_PAUSE } else { SHORT_WAIT }
        };
        (self.driver.only_waits() && waits.open.values().all(is_long)).then(|| waits.open.values().cloned().collect())
    }

    /// Whether it has ended, and given all its events.
    pub fn is_over(&self) -> bool {
        self.driver.is_over()
    }

    /// Returns once the plugins of the jobs that are over have been told.
    pub async fn wind_down(&mut self) {
        self.driver.wind_down().await;
    }

    /// Gives the run that is over, and its record if one was asked for. This blocks.
    pub fn finish(self) -> (Run, Option<Record>) {
        self.driver.ready.into_parts()
    }
}

/// The same flow, with other limits on its rules.
pub fn under(mut flow: LoadedFlow, limits: &Arc<Limits>) -> LoadedFlow {
    flow.limits = Some(Arc::clone(limits));
    flow
}

/// The same flow, which holds this loan for as long as it or any of its runs lasts.
pub fn holding(mut flow: LoadedFlow, loan: Loan) -> LoadedFlow {
    flow.loan = Arc::new(loan);
    flow
}

/// About the memory that a flow takes: that loan, and each of its rules once.
pub fn footprint(flow: &LoadedFlow) -> usize {
    let rules = (0..flow.plan().nodes().count()).filter_map(|node| flow.rule(node));
    let rules: HashMap<_, _> = rules.map(|rule| (rule.digest(), rule.footprint())).collect();
    flow.loan.bytes() + rules.values().sum::<usize>()
}

/// Adds a record of each of these direct calls, with these paths blanked. `stored` gives a rule's bytes by its digest.
pub fn record_calls(
    recorder: &Recorder,
    calls: &[Decided],
    blanked: &[JsonPath],
    stored: &dyn Fn(&str) -> Result<Vec<u8>, Error>,
) -> Result<(), Error> {
    let mut setups = HashMap::new();
    let mut records = Vec::new();
    for call in calls {
        let setup = setups.entry((call.name, call.version, call.rule.digest(), call.given.wants_tags, call.limits));
        let keep = || recorder.keep_rule(call.flow(), &call.rule, call.limits, &mut |_, digest| stored(digest));
        // What is nested too deeply to be read was refused, and so decided nothing.
        records.extend(call.record(setup.or_insert_with(keep).clone()?, blanked).ok());
    }
    recorder.append_all(&records)
}

/// Goes on from a saved state. If the run left its last host to wait, that was at `asleep_since`.
pub fn restore(flow: &LoadedFlow, state: State, asleep_since: Option<u64>) -> Result<ReadyRun, Problems> {
    let mut run = Run::restore(Arc::clone(&flow.plan), state)?;
    run.set_spelling(pointsman_base::Spelling::Flags);
    run.note_slept(asleep_since.map_or(0, |since| now().saturating_sub(since)));
    Ok(flow.ready(run))
}

/// Has a durable run that has not begun count as started when it was submitted.
pub fn date_from_submit(ready: &mut ReadyRun) {
    ready.run.date_from_its_instant();
}

/// Has a run that has not begun recorded, by a host that keeps the setup with this digest itself.
pub fn begin_recording(ready: &mut ReadyRun, rules: String) {
    ready.begin_record(rules);
}

/// What a record's setup says of its engine, once a host with this one goes on with it. `own` is the digest that the
/// setup would have on that host.
pub fn engine_for<'a>(recording: &OpenRecord, own: &str, engine: &'a str) -> &'a str {
    if recording.rules() == own { engine } else { crate::record::SEVERAL_ENGINES }
}

/// Keeps the rules of a restored run beside a file of records, and gives the digest of their setup.
pub fn keep_rules_again(
    recorder: &Recorder,
    ready: &ReadyRun,
    recording: &OpenRecord,
    packages: Packages,
) -> Result<String, Error> {
    recorder.keep_rules_again(recording.rules(), ready, packages)
}

/// Goes on with the record that was saved with a restored run, under the setup with this digest.
pub fn resume_recording(ready: &mut ReadyRun, mut recording: Box<OpenRecord>, rules: String) {
    ready.moves = recording.take_over(rules, &ready.run);
    ready.recording = Some(recording);
}

/// Stands for a run that could not be set up, so that it ends with events and a result like any other.
pub fn failed_before_start(flow: &str, settings: &Settings, why: &Stop) -> Result<ReadyRun, Problems> {
    let start = settings.starts.first().filter(|start| !start.is_empty()).map_or("start", String::as_str);
    let mut bare = Settings::default();
    bare.pid.clone_from(&settings.pid);
    bare.context_id.clone_from(&settings.context_id);
    let plan = Plan::new([Flow::new(flow).node(Node::void(start))])?;
    let mut ready = LoadedFlow::without_rules(plan).start(json!({}), bare)?;
    ready.stop(why);
    Ok(ready)
}
