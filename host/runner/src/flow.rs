//! A flow as an application uses it: load it once, give it its services, and run it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use pointsman_base::Error;
use pointsman_flow::peers::{Reply, Request};
use pointsman_flow::run::Settings;
use pointsman_flow::subject::Topic;
use pointsman_flow::{Event, Run, drafts};
use pointsman_hooks::{Compiler, Palette};
use pointsman_rules::Sandbox;
use serde_json::Value;

use crate::record::Record;
use crate::{FlowFiles, LoadedFlow, Mocks, ReadyRun, Recorder, fresh_settings};

type Handler = Arc<dyn Fn(Request) -> Reply + Send + Sync>;

/// A flow from its file, with its rules loaded. It runs any number of times, on any number of threads.
#[derive(Clone)]
pub struct Flow {
    files: Arc<FlowFiles>,
    sandbox: Sandbox,
    loaded: LoadedFlow,
    topics: Vec<Topic>,
    /// There is one handler for each topic.
    handlers: Vec<Handler>,
    mocks: Mocks,
}

impl Flow {
    /// Loads a flow or a canvas, and the packages that it names, with the default options and the built-in palette.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_files(FlowFiles::read(&[path], &Compiler::new(Palette::built_in()?))?, &Sandbox::new()?)
    }

    /// Loads files that were read already, under this sandbox's limits and trusted keys.
    pub fn from_files(files: FlowFiles, sandbox: &Sandbox) -> Result<Self, Error> {
        Ok(Self {
            loaded: files.load(sandbox)?,
            files: Arc::new(files),
            sandbox: sandbox.clone(),
            topics: Vec::new(),
            handlers: Vec::new(),
            mocks: Mocks::default(),
        })
    }

    /// Has a function answer a topic such as `svc.save.{TABLE}`, in place of any that did. One that panics fails its
    /// node.
    pub fn service(
        mut self,
        topic: &str,
        handler: impl Fn(Request) -> Reply + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        // Of two that match equally well, the first answers.
        self.topics.insert(0, Topic::new(topic)?);
        self.handlers.insert(0, Arc::new(handler));
        Ok(self)
    }

    /// Has mocks answer the plugins, and the services that have no function.
    #[must_use]
    pub fn mocks(self, mocks: Mocks) -> Self {
        Self { mocks, ..self }
    }

    /// Runs it to its end on this thread. The error is for a run that cannot start: a node that fails is in
    /// [`Run::errors`].
    pub fn run(&self, context: Value) -> Result<Run, Error> {
        let (run, _) = self.finish(self.start(context, fresh_settings())?, drop);
        Ok(run)
    }

    /// Sets a run up, to be recorded, [finished](Self::finish) here, or run against NATS.
    pub fn start(&self, context: Value, settings: Settings) -> Result<ReadyRun, Error> {
        self.loaded.start(context, settings).map_err(|problems| self.files.refusal(&problems.0))
    }

    /// Has a run that [`Flow::start`] set up recorded. Give its record to [`Recorder::append`] when it is over.
    pub fn record(&self, ready: &mut ReadyRun, recorder: &Recorder) -> Result<(), Error> {
        recorder.begin(ready, &mut |flow, name| self.files.read_rule(&self.sandbox, flow, name)?.into_stored())
    }

    /// Takes a run to its end on this thread, with this flow's functions and mocks.
    pub fn finish(&self, ready: ReadyRun, mut on_event: impl FnMut(Event)) -> (Run, Option<Record>) {
        let mut local = ready.in_process(self.topics.clone(), &self.mocks);
        let mut waiting = VecDeque::from(local.advance(&mut on_event));
        while let Some(question) = waiting.pop_front().filter(|_| !local.is_over()) {
            let handler = &self.handlers[question.service];
            let started = Instant::now();
            let reply = catch_unwind(AssertUnwindSafe(|| handler(question.request)));
            local.answer(question.id, reply.map_err(|_| Error::new("the handler panicked")), started.elapsed());
            waiting.extend(local.advance(&mut on_event));
        }
        local.finish()
    }

    /// Its plan and its rules.
    pub fn loaded(&self) -> &LoadedFlow {
        &self.loaded
    }

    /// A sentence for each unfinished node of a canvas. Such a node fails if a run gets to it.
    pub fn warnings(&self) -> Vec<String> {
        let defects = self.loaded.plan().flows().iter().flat_map(drafts::defects);
        defects.map(|problem| self.files.finding(&problem).to_string()).collect()
    }
}

impl std::fmt::Debug for Flow {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Flow").field(&self.loaded.plan().id()).finish()
    }
}
