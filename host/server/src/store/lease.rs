//! One host's hold on one run. Every write names the revision that it replaces, so of two hosts that
//! both think they have a run, only one can get past its next checkpoint.

use std::time::Duration;

use pointsman_base::{Error, ErrorKind, unique_id};
use pointsman_flow::{Event, Run};
use pointsman_runner::hosting::OpenRecord;
use serde_json::Value;

use super::stored_run::{BorrowedStage, Stage, StoredRun};
use crate::jetstream::RunStore;

pub(crate) struct Lease<'a> {
    store: &'a RunStore,
    pub(crate) entry: StoredRun,
    pub(crate) revision: u64,
}

pub(crate) fn lost() -> Error {
    Error::of(ErrorKind::Lost, "another host has the run")
}

/// Tries for as long as JetStream is away.
pub(crate) async fn patiently<T, F: Future<Output = Result<T, Error>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, Error> {
    loop {
        match attempt().await {
            Err(why) if why.kind == ErrorKind::Unavailable => {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(100..400))).await
            }
            outcome => return outcome,
        }
    }
}

impl<'a> Lease<'a> {
    pub(crate) async fn claim(store: &'a RunStore, revision: u64, mut entry: StoredRun) -> Result<Self, Error> {
        entry.takeovers += u32::from(!entry.owner.is_empty());
        entry.owner = unique_id();
        let mut lease = Self { store, entry, revision };
        lease.write().await.map(|()| lease)
    }

    async fn write(&mut self) -> Result<(), Error> {
        self.entry.renew();
        self.revision = patiently(|| self.entry.replace(self.store, self.revision)).await?.ok_or_else(lost)?;
        Ok(())
    }

    async fn advance(&mut self, stage: &BorrowedStage<'_>) -> Result<(), Error> {
        let superseded = self.entry.object.clone();
        self.entry = patiently(|| async {
            let mut entry = self.entry.clone();
            entry.set_stage(self.store, stage).await.map(|()| entry)
        })
        .await?;
        let written = self.write().await;
        if let Some(unused) = if written.is_ok() { superseded } else { self.entry.object.clone() } {
            self.store.large_states.discard(&unused).await;
        }
        written
    }

    pub(crate) async fn checkpoint(
        &mut self,
        run: &Run,
        recording: Option<&OpenRecord>,
        events: &[Event],
        has_progressed: bool,
    ) -> Result<(), Error> {
        if has_progressed {
            self.entry.takeovers = 0;
        }
        self.advance(&Stage::Running { state: run.state(), events, recording }).await
    }

    pub(crate) async fn finish(&mut self, result: &Value) -> Result<(), Error> {
        self.advance(&Stage::Done(result)).await
    }

    /// Gives the run up in good order, which does not count against it.
    pub(crate) async fn release(store: &RunStore, pid: &str, owner: &str) -> Result<(), Error> {
        let Some((revision, mut entry)) =
            StoredRun::current(store, pid).await?.filter(|(_, entry)| entry.owner == owner)
        else {
            return Ok(());
        };
        entry.owner.clear();
        entry.renew();
        entry.replace(store, revision).await.map(drop)
    }
}
