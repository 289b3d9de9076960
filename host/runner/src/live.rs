//! A run in real time. Its steps, and so its rules, run on tokio's blocking threads, in short bursts.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use pointsman_flow::peers::{Carrier, Conversation, Order, Transport};
use pointsman_flow::run::{Conclusion, Input, PeerCall, Response, Stop, Ticket};
use pointsman_flow::{Event, Run};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::clock::deadline_of;
use crate::mock::Mocks;
use crate::mock_player::MockPlayer;
use crate::outside::{Arrival, Moment, Outside};
use crate::record::Record;
use crate::stepper::{Progress, ReadyRun};

/// A burst ends after about this long, so that events are seen as they happen.
const BURST: Duration = Duration::from_millis(20);

/// A run under way. It moves only while [`LiveRun::advance`] is awaited; dropping it abandons it.
pub struct LiveRun {
    /// Away on a blocking thread during a burst.
    inner: Option<Box<Inner>>,
    stopper: Stopper,
    /// Shared with the other runs of its flow, which bounds the threads that they take together.
    pub(crate) turns: Option<Arc<Semaphore>>,
}

/// Stops a run from anywhere.
#[derive(Debug, Clone)]
pub struct Stopper(UnboundedSender<Arrival>);

enum Peers {
    Real(Carrier),
    Mocked(MockPlayer),
}

struct Inner {
    ready: ReadyRun,
    world: World,
    is_idle: bool,
}

struct World {
    peers: Peers,
    /// Each call sends one input at a time and waits for the response, so this is bounded.
    arrivals: UnboundedReceiver<Arrival>,
    awaited: Option<Arrival>,
    deadline: Option<Instant>,
    unsent: Vec<PeerCall>,
    calls: HashMap<Ticket, (UnboundedSender<Order>, JoinHandle<()>)>,
    ending: Vec<JoinHandle<()>>,
}

impl ReadyRun {
    /// Runs it against real services and plugins.
    pub fn live(self, connections: &impl Transport) -> LiveRun {
        LiveRun::new(self, Peers::Real(connections.carrier()))
    }

    /// Like [`ReadyRun::with_mocks`], but off this thread, within the run's timeout, and open to a stop.
    pub fn live_with_mocks(self, mocks: &Mocks) -> LiveRun {
        LiveRun::new(self, Peers::Mocked(MockPlayer::new(mocks)))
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
        _ = self.0.send(Arrival::Stop(why));
    }
}

impl LiveRun {
    fn new(ready: ReadyRun, peers: Peers) -> Self {
        let (sender, arrivals) = unbounded_channel();
        let deadline = deadline_of(&ready.run);
        let world = World {
            peers,
            arrivals,
            awaited: None,
            deadline,
            unsent: Vec::new(),
            calls: HashMap::new(),
            ending: Vec::new(),
        };
        Self { inner: Some(Box::new(Inner { ready, world, is_idle: false })), stopper: Stopper(sender), turns: None }
    }

    /// `None` only during a burst.
    pub(crate) fn ready(&self) -> Option<&ReadyRun> {
        self.inner.as_ref().map(|inner| &inner.ready)
    }

    pub(crate) fn is_about_to_call(&self) -> bool {
        self.inner.as_ref().is_some_and(|inner| !inner.world.unsent.is_empty())
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.inner.as_ref().is_some_and(|inner| inner.is_idle)
    }

    /// A handle to stop it with.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Takes some steps and returns their events, or `None` once the run is over.
    ///
    /// If this future is dropped before it completes, the run is abandoned.
    pub async fn advance(&mut self) -> Option<Vec<Event>> {
        let mut inner = self.inner.take()?;
        inner.world.send_calls(&self.stopper);
        if inner.is_idle && inner.ready.run.status().is_some() {
            inner.world.wind_down().await;
            self.inner = Some(inner);
            return None;
        } else if inner.is_idle {
            inner.world.wait().await;
        }
        let _turn = match &self.turns {
            Some(turns) => turns.acquire().await.ok(),
            None => None,
        };
        let (inner, events) = tokio::task::spawn_blocking(move || {
            let events = inner.burst();
            (inner, events)
        })
        .await
        .ok()?;
        self.inner = Some(inner);
        Some(events)
    }

    /// Runs it to its end. `None` only if the runtime shuts down under it.
    pub async fn finish(self, on_event: impl FnMut(Event)) -> Option<Run> {
        self.finish_recorded(on_event).await.map(|(run, _)| run)
    }

    /// Like `finish`, and with its record if one was asked for.
    pub async fn finish_recorded(mut self, mut on_event: impl FnMut(Event)) -> Option<(Run, Option<Record>)> {
        while let Some(events) = self.advance().await {
            events.into_iter().for_each(&mut on_event);
        }
        Some(self.inner?.ready.into_parts())
    }
}

impl Inner {
    fn burst(&mut self) -> Vec<Event> {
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
            let channels = Channels { ticket, arrivals: stopper.0.clone(), orders: inbox };
            let task = tokio::spawn(carrier(call, Box::new(channels)));
            self.calls.insert(ticket, (orders, task));
        }
    }

    async fn wait(&mut self) {
        self.awaited = match self.deadline {
            Some(deadline) => tokio::time::timeout_at(deadline.into(), self.arrivals.recv()).await.ok().flatten(),
            None => self.arrivals.recv().await,
        };
    }

    async fn wind_down(&mut self) {
        for task in self.ending.drain(..) {
            _ = task.await;
        }
    }
}

impl Outside for World {
    fn begin(&mut self, call: PeerCall) {
        match &mut self.peers {
            Peers::Real(_) => self.unsent.push(call),
            Peers::Mocked(player) => player.begin(call),
        }
    }

    fn end(&mut self, ticket: Ticket, conclusion: Conclusion) {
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
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Some(Arrival::Stop(Stop::Timeout));
        }
        self.awaited.take().or_else(|| self.arrivals.try_recv().ok()).or_else(|| match &mut self.peers {
            Peers::Mocked(player) => player.poll(moment),
            Peers::Real(_) => None,
        })
    }
}
