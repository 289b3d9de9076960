//! Sorts a plugin's commands by job.
//!
//! One subscription for each plugin keeps a job's commands in order, and lasts as long as any job
//! needs it. It hears other hosts' jobs too, and never answers those.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use async_nats::{Client, Message, Subscriber};
use futures_util::StreamExt;
use pointsman_flow::run::{Cause, Input};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

/// More than a job may send in all, so that a flood meets the limit on commands first.
const QUEUED_COMMANDS: usize = 2048;
const UNCLAIMED_BYTES: usize = 64 << 20;

type Command = (String, Message);

#[derive(Default)]
pub(crate) struct Switchboards(tokio::sync::Mutex<HashMap<String, Weak<Switchboard>>>);

struct Switchboard {
    routes: Arc<Mutex<Routes>>,
    pump: AbortHandle,
}

#[derive(Default)]
struct Routes {
    jobs: HashMap<String, mpsc::Sender<Command>>,
    /// Handshakes and unclaimed commands are numbered from one count, to tell which came first.
    count: u64,
    handshakes: BTreeSet<u64>,
    /// Commands of unknown jobs, kept while a handshake from before them may yet name the job.
    unclaimed: VecDeque<(u64, String, Command)>,
    unclaimed_bytes: usize,
}

/// One job's commands.
pub(crate) struct Line {
    board: Arc<Switchboard>,
    handshake: u64,
    job: Option<(String, mpsc::Receiver<Command>)>,
}

fn lock(routes: &Mutex<Routes>) -> MutexGuard<'_, Routes> {
    routes.lock().unwrap_or_else(PoisonError::into_inner)
}

fn weight((_, message): &Command) -> usize {
    message.length + size_of::<Command>()
}

impl Switchboards {
    pub(crate) async fn open_line(&self, client: &Client, prefix: &str) -> Result<Line, Input> {
        let mut boards = self.0.lock().await;
        let board = match boards.get(prefix).and_then(Weak::upgrade) {
            Some(board) => board,
            None => {
                // The request follows on the same connection, so the server has this by then.
                let subscribed = client.subscribe(format!("{prefix}.*.>")).await;
                let subscriber =
                    subscribed.map_err(|error| Input::Failed(Cause::Connection, format!("`{prefix}`: {error}")))?;
                let routes = Arc::default();
                let pump = tokio::spawn(pump(subscriber, prefix.len() + 1, Arc::clone(&routes))).abort_handle();
                let board = Arc::new(Switchboard { routes, pump });
                boards.retain(|_, board| board.strong_count() > 0);
                boards.insert(prefix.to_owned(), Arc::downgrade(&board));
                board
            }
        };
        let mut routes = lock(&board.routes);
        routes.count += 1;
        let handshake = routes.count;
        routes.handshakes.insert(handshake);
        drop(routes);
        Ok(Line { board, handshake, job: None })
    }
}

async fn pump(mut subscriber: Subscriber, prefix_bytes: usize, routes: Arc<Mutex<Routes>>) {
    while let Some(message) = subscriber.next().await {
        let Some((job, name)) = message.subject.get(prefix_bytes..).and_then(|rest| rest.split_once('.')) else {
            continue;
        };
        let job = job.to_owned();
        let command = (name.to_owned(), message);
        let mut routes = lock(&routes);
        match routes.jobs.get(&job) {
            Some(line) => _ = line.try_send(command),
            None => {
                routes.count += 1;
                routes.unclaimed_bytes += weight(&command);
                let number = routes.count;
                routes.unclaimed.push_back((number, job, command));
                routes.prune();
            }
        }
    }
}

impl Routes {
    fn prune(&mut self) {
        let oldest = self.handshakes.first().copied().unwrap_or(u64::MAX);
        while let Some((.., command)) =
            self.unclaimed.pop_front_if(|(number, ..)| *number < oldest || self.unclaimed_bytes > UNCLAIMED_BYTES)
        {
            self.unclaimed_bytes -= weight(&command);
        }
    }
}

impl Line {
    /// Gives the line this job's commands from now on, starting with those that have come already.
    pub(crate) fn claim(&mut self, job: &str) -> Result<(), Input> {
        let mut routes = lock(&self.board.routes);
        if routes.jobs.contains_key(job) {
            return Err(Input::Failed(Cause::Refused, format!("the plugin gave the id `{job}` to two jobs at once")));
        }
        let (sender, receiver) = mpsc::channel(QUEUED_COMMANDS);
        let unclaimed = std::mem::take(&mut routes.unclaimed).into_iter();
        let (early, others): (VecDeque<_>, _) =
            unclaimed.partition(|(number, id, _)| id == job && *number > self.handshake);
        routes.unclaimed = others;
        for (.., command) in early {
            routes.unclaimed_bytes -= weight(&command);
            _ = sender.try_send(command);
        }
        routes.jobs.insert(job.to_owned(), sender);
        routes.handshakes.remove(&self.handshake);
        routes.prune();
        self.job = Some((job.to_owned(), receiver));
        Ok(())
    }

    pub(crate) async fn next(&mut self) -> Result<Command, Input> {
        let closed = || Input::Failed(Cause::Connection, "the job's subscription closed".to_owned());
        self.job.as_mut().ok_or_else(closed)?.1.recv().await.ok_or_else(closed)
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let mut routes = lock(&self.board.routes);
        routes.handshakes.remove(&self.handshake);
        if let Some((job, _)) = &self.job {
            routes.jobs.remove(job);
        }
        routes.prune();
    }
}

impl Drop for Switchboard {
    fn drop(&mut self) {
        self.pump.abort();
    }
}
