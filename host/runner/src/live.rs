//! A run in real time. Its steps, and so its rules, run on tokio's blocking threads, in short bursts.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use pointsman_base::pace;
use pointsman_flow::peers::{Carrier, Conversation, Listener, Listening, Order, Transport};
use pointsman_flow::run::{Conclusion, Input, PeerCall, Response, Stop, Ticket};
use pointsman_flow::{Event, Run};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::clock::{deadline_of, has_passed, time_until};
use crate::mailbox::Mailbox;
use crate::mock::Mocks;
use crate::mock_player::MockPlayer;
use crate::outside::{Arrival, Moment, Outside};
use crate::record::Record;
use crate::stepper::{Progress, ReadyRun};
use crate::waits::Waits;

/// A burst ends after about this long, so that events are seen as they happen.
const BURST: Duration = Duration::from_millis(20);

/// A run under way. It moves only while [`LiveRun::advance`] is awaited; dropping it abandons it.
pub struct LiveRun {
    /// Away on a blocking thread during a burst.
    driver: Option<Box<Driver>>,
    stopper: Stopper,
    /// Listens for the run's signals until its first step. The mutex only keeps the run `Sync`.
    listener: Option<Mutex<Listener>>,
    listening: Option<Listening>,
}

/// Stops a run from anywhere.
#[derive(Debug, Clone)]
pub struct Stopper {
    arrivals: UnboundedSender<Arrival>,
    /// Work that is under way hears no arrivals, so it looks at this.
    has_stopped: Arc<AtomicBool>,
}

enum Peers {
    Real(Carrier),
    Mocked(Box<MockPlayer>),
}

/// A run and its world, whichever thread has them.
pub(crate) struct Driver {
    pub(crate) ready: ReadyRun,
    pub(crate) world: World,
    stopper: Stopper,
    pub(crate) is_idle: bool,
}

pub(crate) struct World {
    peers: Peers,
    /// The run's real waits. There are none if mocks end them.
    pub(crate) waits: Option<Waits>,
    pub(crate) mailbox: Mailbox,
    /// Each call sends one input at a time and waits for the response, so this is bounded.
    arrivals: UnboundedReceiver<Arrival>,
    awaited: Option<Arrival>,
    deadline: Option<Instant>,
    unsent: Vec<PeerCall>,
    calls: HashMap<Ticket, (UnboundedSender<Order>, JoinHandle<()>)>,
    ending: Vec<JoinHandle<()>>,
}

impl ReadyRun {
    /// Runs it against real services and plugins, and takes the signals that are sent to it.
    pub fn live(self, connections: &impl Transport) -> LiveRun {
        let (pid, awaits_signals) = (self.settings().pid.clone(), self.plan().awaits_signals());
        let driver = Driver::with_peers(self, connections);
        let mailbox = driver.world.mailbox.clone();
        let listener =
            connections.listener(&pid, Arc::new(move |signal| Box::pin(std::future::ready(mailbox.post(signal)))));
        LiveRun { listener: listener.filter(|_| awaits_signals).map(Mutex::new), ..LiveRun::new(driver) }
    }

    /// Like [`ReadyRun::with_mocks`], but off this thread, within the run's timeout, and open to a stop.
    pub fn live_with_mocks(mut self, mocks: &Mocks) -> LiveRun {
        let waits = self.real_waits(mocks);
        LiveRun::new(Driver::new(self, Peers::Mocked(Box::new(MockPlayer::new(mocks))), waits))
    }
}

/// The channels between one call's task and its run.
struct Channels {
    ticket: Ticket,
    arrivals: UnboundedSender<Arrival>,
    orders: UnboundedReceiver<Order>,
}

impl Conversation for Channels {
    fn tell(&mut self, input: Input) {
        _ = self.arrivals.send(Arrival::Input(self.ticket, input));
    }

    fn poll_order(&mut self, task: &mut Context<'_>) -> Poll<Option<Order>> {
        self.orders.poll_recv(task)
    }
}

impl Stopper {
    /// Ends the run cleanly: jobs are told, and every visit gets its exit.
    pub fn stop(&self, why: Stop) {
        _ = self.arrivals.send(Arrival::Stop(why));
        self.has_stopped.store(true, Ordering::Release);
    }
}

impl LiveRun {
    fn new(driver: Box<Driver>) -> Self {
        Self { stopper: driver.stopper(), driver: Some(driver), listener: None, listening: None }
    }

    /// A handle to stop it with.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Takes some steps and returns their events, or `None` once the run is over.
    ///
    /// If this future is dropped before it completes, the run is abandoned.
    pub async fn advance(&mut self) -> Option<Vec<Event>> {
        let mut driver = self.driver.take()?;
        if let Some(Ok(listener)) = self.listener.take().map(Mutex::into_inner) {
            self.listening = Some(listener.await);
        }
        if driver.is_over() {
            if let Some(listening) = self.listening.take() {
                listening.close.await;
            }
            driver.wind_down().await;
            self.driver = Some(driver);
            return None;
        }
        driver.wait().await;
        let (events, driver) = tokio::task::spawn_blocking(move || (driver.burst(), driver)).await.ok()?;
        self.driver = Some(driver);
        Some(events)
    }

    /// Runs it to its end. It gives `None` only if the runtime shuts down under it.
    pub async fn finish(self, on_event: impl FnMut(Event)) -> Option<Run> {
        self.finish_recorded(on_event).await.map(|(run, _)| run)
    }

    /// Like `finish`, and with its record if one was asked for.
    pub async fn finish_recorded(mut self, mut on_event: impl FnMut(Event)) -> Option<(Run, Option<Record>)> {
        while let Some(events) = self.advance().await {
            events.into_iter().for_each(&mut on_event);
        }
        Some(self.driver?.ready.into_parts())
    }
}

impl Driver {
    fn new(ready: ReadyRun, peers: Peers, waits: Option<Waits>) -> Box<Self> {
        let (sender, arrivals) = unbounded_channel();
        let deadline = deadline_of(&ready.run);
        let world = World {
            peers,
            waits,
            mailbox: Mailbox::new(&ready.settings().pid, Arc::clone(&ready.flow.plan)),
            arrivals,
            awaited: None,
            deadline,
            unsent: Vec::new(),
            calls: HashMap::new(),
            ending: Vec::new(),
        };
        let stopper = Stopper { arrivals: sender, has_stopped: Arc::default() };
        Box::new(Self { ready, world, stopper, is_idle: false })
    }

    pub(crate) fn with_peers(ready: ReadyRun, transport: &impl Transport) -> Box<Self> {
        let waits = Waits::of(&ready.run);
        Self::new(ready, Peers::Real(transport.carrier()), Some(waits))
    }

    pub(crate) fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        time_until(self.world.deadline)
    }

    pub(crate) fn is_about_to_call(&self) -> bool {
        !self.world.unsent.is_empty()
    }

    /// Whether it has nothing to do, and no request or job under way.
    pub(crate) fn only_waits(&self) -> bool {
        self.is_idle && self.ready.run.status().is_none() && self.world.unsent.is_empty() && self.world.calls.is_empty()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.is_idle && self.ready.run.status().is_some()
    }

    /// Sends the last burst's requests, and returns when another burst is due.
    pub(crate) async fn wait(&mut self) {
        self.world.send_calls(&self.stopper);
        if self.is_idle {
            self.world.wait().await;
            self.is_idle = false;
        }
    }

    pub(crate) async fn wind_down(&mut self) {
        for task in self.world.ending.drain(..) {
            _ = task.await;
        }
    }

    pub(crate) fn burst(&mut self) -> Vec<Event> {
        let deadline = self.world.deadline;
        let has_stopped = Arc::clone(&self.stopper.has_stopped);
        pace::endable(move || has_stopped.load(Ordering::Acquire) || has_passed(deadline), || self.take_steps())
    }

    fn take_steps(&mut self) -> Vec<Event> {
        let started = Instant::now();
        let mut events = Vec::new();
        self.is_idle = false;
        while !self.is_idle && started.elapsed() < BURST {
            match self.ready.step(&mut self.world) {
                Progress::Event(event) => events.push(event),
                // Requests go out first, so that they overlap with the rule.
                Progress::AboutToEvaluate if !self.world.unsent.is_empty() => break,
                Progress::AboutToEvaluate | Progress::Stepped => {}
                Progress::Idle => self.is_idle = true,
            }
        }
        self.world.mailbox.lock().is_closed = self.ready.run.status().is_some();
        events
    }
}

impl World {
    fn send_calls(&mut self, stopper: &Stopper) {
        let Peers::Real(carrier) = &self.peers else { return };
        self.ending.retain(|task| !task.is_finished());
        for call in self.unsent.drain(..) {
            let (orders, inbox) = unbounded_channel();
            let ticket = call.ticket;
            let channels = Channels { ticket, arrivals: stopper.arrivals.clone(), orders: inbox };
            let task = tokio::spawn(carrier(call, Box::new(channels)));
            self.calls.insert(ticket, (orders, task));
        }
    }

    async fn wait(&mut self) {
        let ends = [time_until(self.deadline), self.waits.as_ref().and_then(Waits::time_left)];
        self.awaited = tokio::select! {
            biased;
            arrival = self.arrivals.recv() => arrival,
            () = self.mailbox.news() => None,
            () = tokio::time::sleep(ends.into_iter().flatten().min().unwrap_or(Duration::MAX)) => None,
        };
    }
}

impl Outside for World {
    fn begin(&mut self, call: PeerCall) {
        if let Some((waits, wait)) = self.waits.as_mut().zip(call.wait.as_ref()) {
            self.mailbox.lock().open.extend(wait.signal.clone().zip(call.answers).map(|open| (call.ticket, open)));
            waits.open.insert(call.ticket, (call.origin, wait.clone()));
            return;
        }
        match &mut self.peers {
            Peers::Real(_) => self.unsent.push(call),
            Peers::Mocked(player) => player.begin(call),
        }
    }

    fn end(&mut self, ticket: Ticket, conclusion: Conclusion) {
        self.waits.iter_mut().for_each(|waits| _ = waits.open.remove(&ticket));
        self.mailbox.lock().open.remove(&ticket);
        match self.calls.remove(&ticket) {
            Some((orders, task)) => {
                _ = orders.send(Order::End(conclusion));
                self.ending.push(task);
            }
            None => self.unsent.retain(|call| call.ticket != ticket),
        }
    }

    fn respond(&mut self, ticket: Ticket, response: Response) {
        match (&mut self.peers, self.calls.get(&ticket)) {
            (Peers::Mocked(player), _) => player.respond(ticket, response),
            (_, Some((orders, _))) => _ = orders.send(Order::Respond(response)),
            (_, None) => {}
        }
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        if has_passed(self.deadline) {
            return Some(Arrival::Stop(Stop::Timeout));
        }
        let arrival = self.awaited.take().or_else(|| self.arrivals.try_recv().ok()).or_else(|| match &mut self.peers {
            Peers::Mocked(player) => player.poll(moment),
            Peers::Real(_) => None,
        });
        arrival.or_else(|| {
            let waits = self.waits.as_mut().filter(|waits| !waits.open.is_empty())?;
            let (mut state, takers) = self.mailbox.lock_with_takers();
            let state = &mut *state;
            let admit = |place: usize, ticket, body: &str| {
                Some(state.open.get(&ticket).filter(|_| takers[place].contains(&ticket))?.1.as_read(body))
            };
            waits.poll(&mut state.mail, admit).map(|(ticket, input)| Arrival::Input(ticket, input))
        })
    }
}
