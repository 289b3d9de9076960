//! What a serving host needs beyond any other program: to meter runs, save them between steps, and take them over.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_flow::peers::Transport;
use pointsman_flow::run::{Settings, State, Stop};
use pointsman_flow::{Event, Flow, Node, Plan, Problems, Run};
use serde_json::json;
use tokio::sync::Semaphore;

pub use crate::meter::Meter;
pub use crate::record::OpenRecord;
use crate::record::{Packages, Record};
use crate::{LiveRun, LoadedFlow, ReadyRun, Recorder, Stopper};

/// A live run whose state can be read between its bursts of steps.
pub struct HostedRun(LiveRun);

impl HostedRun {
    /// Runs that share `turns` take no more threads together than it has permits.
    pub fn new(mut ready: ReadyRun, transport: &impl Transport, meter: Arc<dyn Meter>, turns: Arc<Semaphore>) -> Self {
        ready.meter = Some(meter);
        let mut live = ready.live(transport);
        live.turns = Some(turns);
        Self(live)
    }

    /// As [`LiveRun::advance`].
    pub async fn advance(&mut self) -> Option<Vec<Event>> {
        self.0.advance().await
    }

    /// As [`LiveRun::stopper`].
    pub fn stopper(&self) -> Stopper {
        self.0.stopper()
    }

    /// `None` if it was abandoned.
    pub fn run(&self) -> Option<&Run> {
        Some(&self.0.ready()?.run)
    }

    /// Its record so far, which is saved with its state.
    pub fn recording(&self) -> Option<&OpenRecord> {
        self.0.ready()?.recording.as_deref()
    }

    /// Whether the next `advance` sends requests, which is the moment to save the run.
    pub fn is_about_to_call(&self) -> bool {
        self.0.is_about_to_call()
    }

    /// Whether it has nothing to do until a peer answers.
    pub fn is_waiting(&self) -> bool {
        self.0.is_waiting()
    }

    /// As [`LiveRun::finish_recorded`], without the events.
    pub async fn finish(self) -> Option<(Run, Option<Record>)> {
        self.0.finish_recorded(drop).await
    }
}

/// Goes on from a saved state.
pub fn restore(flow: &LoadedFlow, state: State) -> Result<ReadyRun, Problems> {
    Run::restore(Arc::clone(&flow.plan), state).map(|run| flow.ready(run))
}

/// Goes on with the record that was saved with a restored run.
pub fn resume_recording(
    recorder: &Recorder,
    ready: &mut ReadyRun,
    mut recording: Box<OpenRecord>,
    packages: Packages,
) -> Result<(), Error> {
    ready.moves = recording.take_over(recorder.keep_rules(ready, packages)?);
    ready.recording = Some(recording);
    Ok(())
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
