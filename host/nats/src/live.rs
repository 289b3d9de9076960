//! A run in real time. Its steps, and so its rules, run on tokio's blocking threads, in short bursts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_flow::run::{Call, Conclusion, Response, Stop, Ticket};
use pointsman_flow::{Event, Run};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::bridge::{self, Order};
use crate::mock::Player;
use crate::record::{Record, Tape};
use crate::stepper::{Arrival, Moment, Outside, Progress, now};
use crate::{Connections, ReadyRun};

/// A burst ends after about this long, so that events are seen as they happen.
const BURST: Duration = Duration::from_millis(20);

/// A run under way. It moves only while [`LiveRun::advance`] is awaited; dropping it abandons it.
pub struct LiveRun {
    /// Away on a blocking thread during a burst.
    inner: Option<Box<Inner>>,
    stopper: Stopper,
    /// Shared with the other runs of its flow, which bounds the threads that they take together.
    turns: Option<Arc<Semaphore>>,
}

/// Stops a run from anywhere.
#[derive(Debug, Clone)]
pub struct Stopper(UnboundedSender<Arrival>);

pub(crate) enum Peers {
    Nats(Connections),
    Mocked(Player),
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
    unsent: Vec<Call>,
    calls: HashMap<Ticket, (UnboundedSender<Order>, JoinHandle<()>)>,
    ending: Vec<JoinHandle<()>>,
}

impl ReadyRun {
    /// Runs it against real services and plugins.
    pub fn live(self, connections: &Connections) -> LiveRun {
        LiveRun::new(self, Peers::Nats(connections.clone()))
    }
}

impl Stopper {
    /// Ends the run cleanly: jobs are told, and every visit gets its exit.
    pub fn stop(&self, why: Stop) {
        _ = self.0.send(Arrival::Stop(why));
    }
}

impl LiveRun {
    pub(crate) fn new(ready: ReadyRun, peers: Peers) -> Self {
        let (sender, arrivals) = unbounded_channel();
        let spent = Duration::from_millis(now().saturating_sub(ready.run.started_at()));
        let deadline = Instant::now().checked_add(ready.run.settings().timeout.saturating_sub(spent));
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

    pub(crate) fn taking_turns(self, turns: Arc<Semaphore>) -> Self {
        Self { turns: Some(turns), ..self }
    }

    pub(crate) fn run(&self) -> Option<&Run> {
        self.inner.as_ref().map(|inner| &inner.ready.run)
    }

    pub(crate) fn tape(&self) -> Option<&Tape> {
        self.inner.as_ref()?.ready.tape.as_deref()
    }

    /// Whether the next `advance` sends requests, which is the moment to save the run.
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
    #[doc(hidden)]
    pub async fn finish_recorded(mut self, mut on_event: impl FnMut(Event)) -> Option<(Run, Option<Record>)> {
        while let Some(events) = self.advance().await {
            events.into_iter().for_each(&mut on_event);
        }
        let ReadyRun { run, tape, .. } = self.inner?.ready;
        let record = tape.map(|tape| tape.finish(&run));
        Some((run, record))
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
        let Peers::Nats(connections) = &self.peers else { return };
        self.ending.retain(|task| !task.is_finished());
        for call in self.unsent.drain(..) {
            let (orders, inbox) = unbounded_channel();
            let ticket = call.ticket;
            let task = tokio::spawn(bridge::carry_out(call, connections.clone(), stopper.0.clone(), inbox));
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
    fn begin(&mut self, call: Call) {
        match &mut self.peers {
            Peers::Nats(_) => self.unsent.push(call),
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
            Peers::Nats(_) => None,
        })
    }
}
