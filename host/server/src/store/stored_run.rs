//! A durable run as JetStream holds it.

use pointsman_base::{Error, json, unique_id};
use pointsman_flow::Event;
use pointsman_flow::run::{Settings, State};
use pointsman_runner::hosting::OpenRecord;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::backend::Backend;
use crate::jetstream::{self, Objects, RESULTS, RUNS, RunStore, failed, token};

const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredRun {
    format: u32,
    pub(crate) pid: String,
    /// New for each run that is accepted, as a backend may use a pid again.
    pub(crate) id: String,
    /// New for each claim; empty while no host has the run.
    pub(crate) owner: String,
    /// New for each write, so that a writer who got no answer can see whether it landed.
    write: String,
    /// Since a node last finished.
    pub(crate) takeovers: u32,
    pub(crate) bundle: Option<String>,
    pub(crate) backend: Option<Backend>,
    pub(crate) is_done: bool,
    /// A `Stage`, here if it fits in a message, and else in the named object.
    stage: Option<Box<RawValue>>,
    pub(crate) object: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage<S = Box<State>, E = Vec<Event>, V = Value, T = Box<OpenRecord>> {
    Queued {
        context: V,
        settings: Box<Settings>,
    },
    /// `events` are those of a run that is over, until its backend has the last context.
    Running {
        state: S,
        events: E,
        #[serde(rename = "tape", skip_serializing_if = "Option::is_none")]
        recording: Option<T>,
    },
    Done(V),
}

pub(crate) type BorrowedStage<'a> = Stage<&'a State, &'a [Event], &'a Value, &'a OpenRecord>;

impl StoredRun {
    pub(crate) fn new(pid: &str, bundle: Option<String>, backend: Option<Backend>) -> Self {
        Self {
            format: FORMAT,
            pid: pid.to_owned(),
            id: unique_id(),
            owner: String::new(),
            write: String::new(),
            takeovers: 0,
            bundle,
            backend,
            is_done: false,
            stage: None,
            object: None,
        }
    }

    async fn read(
        stream: &async_nats::jetstream::stream::Stream,
        prefix: &str,
        pid: &str,
    ) -> Result<Option<(u64, Self)>, Error> {
        let Some((revision, text)) = jetstream::last(stream, &format!("{prefix}{}", token(pid))).await? else {
            return Ok(None);
        };
        let entry = serde_json::from_str(&text).ok().filter(|entry: &Self| entry.format == FORMAT);
        Ok(Some((
            revision,
            entry.ok_or_else(|| failed(format!("the run `{pid}` is stored in a form that needs a newer Pointsman")))?,
        )))
    }

    /// With its revision, while the run is under way.
    pub(crate) async fn current(store: &RunStore, pid: &str) -> Result<Option<(u64, Self)>, Error> {
        Self::read(&store.runs, RUNS, pid).await
    }

    /// This run as it stands now, and never a later one with its pid.
    pub(crate) async fn reread(&self, store: &RunStore) -> Result<Option<(u64, Self)>, Error> {
        Ok(Self::current(store, &self.pid).await?.filter(|(_, stored)| stored.id == self.id))
    }

    pub(crate) async fn finished(store: &RunStore, pid: &str) -> Result<Option<Self>, Error> {
        Ok(Self::read(&store.results, RESULTS, pid).await?.map(|(_, entry)| entry))
    }

    fn objects<'a>(&self, store: &'a RunStore) -> &'a Objects {
        if self.is_done { &store.large_results } else { &store.large_states }
    }

    pub(crate) async fn stage(&self, store: &RunStore) -> Result<Stage, Error> {
        match (&self.stage, &self.object) {
            (Some(stage), _) => json::parse(stage.get()),
            (_, name) => json::parse(
                str::from_utf8(&self.objects(store).get(name.as_deref().unwrap_or_default(), usize::MAX).await?)
                    .map_err(failed)?,
            ),
        }
        .map_err(Error::input)
    }

    pub(crate) async fn set_stage(&mut self, store: &RunStore, stage: &BorrowedStage<'_>) -> Result<(), Error> {
        let json = serde_json::value::to_raw_value(stage).map_err(failed)?;
        self.is_done = matches!(stage, Stage::Done(_));
        if json.get().len() <= store.context.client().max_payload() / 2 {
            self.stage = Some(json);
            self.object = None;
        } else {
            let name = unique_id();
            self.objects(store).put(&name, json.get().as_bytes()).await?;
            self.stage = None;
            self.object = Some(name);
        }
        Ok(())
    }

    pub(crate) fn renew(&mut self) {
        self.write = unique_id();
    }

    /// Replaces revision `after` (0 for none) and returns the new one, or `None` if someone else got there first.
    /// Calling it again after an error, with no `renew` between, is safe.
    pub(crate) async fn replace(&self, store: &RunStore, after: u64) -> Result<Option<u64>, Error> {
        let text = serde_json::to_string(self).map_err(failed)?;
        if let Some(revision) =
            jetstream::store(&store.context, format!("{RUNS}{}", token(&self.pid)), Some(after), text).await?
        {
            return Ok(Some(revision));
        }
        Ok(Self::current(store, &self.pid)
            .await?
            .filter(|(_, stored)| stored.write == self.write)
            .map(|(revision, _)| revision))
    }

    /// Moves a finished run to where it expires. Every step can be done twice.
    pub(crate) async fn archive(&self, store: &RunStore, revision: u64) -> Result<(), Error> {
        let text = serde_json::to_string(self).map_err(failed)?;
        jetstream::store(&store.context, format!("{RESULTS}{}", token(&self.pid)), None, text).await?;
        self.remove(store, revision).await
    }

    /// Only up to this revision, so that a later run with the same pid is safe.
    pub(crate) async fn remove(&self, store: &RunStore, revision: u64) -> Result<(), Error> {
        store
            .runs
            .purge()
            .filter(format!("{RUNS}{}", token(&self.pid)))
            .sequence(revision + 1)
            .await
            .map(drop)
            .map_err(failed)
    }
}
