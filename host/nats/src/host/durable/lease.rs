//! One host's hold on one run. Every write names the revision that it replaces, so of two hosts that
//! both think they have a run, only one can get past its next checkpoint.

use std::time::Duration;

use pointsman_flow::{Event, Run};
use serde_json::Value;

use super::record::{BorrowedStage, Record, Stage};
use crate::host::Refusal;
use crate::host::jetstream::RunStore;
use crate::record::Tape;
use crate::stepper::unique_id;

pub(in crate::host) struct Lease<'a> {
    store: &'a RunStore,
    pub(super) record: Record,
    pub(super) revision: u64,
}

pub(super) fn lost() -> Refusal {
    Refusal::new("lost", "another host has the run")
}

/// Tries for as long as JetStream is away.
pub(super) async fn patiently<T, F: Future<Output = Result<T, Refusal>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, Refusal> {
    loop {
        match attempt().await {
            Err(why) if why.kind == "unavailable" => {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(100..400))).await
            }
            outcome => return outcome,
        }
    }
}

impl<'a> Lease<'a> {
    pub(super) async fn claim(store: &'a RunStore, revision: u64, mut record: Record) -> Result<Self, Refusal> {
        record.takeovers += u32::from(!record.owner.is_empty());
        record.owner = unique_id();
        let mut lease = Self { store, record, revision };
        lease.write().await.map(|()| lease)
    }

    async fn write(&mut self) -> Result<(), Refusal> {
        self.record.renew();
        self.revision = patiently(|| self.record.replace(self.store, self.revision)).await?.ok_or_else(lost)?;
        Ok(())
    }

    async fn advance(&mut self, stage: &BorrowedStage<'_>) -> Result<(), Refusal> {
        let superseded = self.record.object.clone();
        self.record = patiently(|| async {
            let mut record = self.record.clone();
            record.set_stage(self.store, stage).await.map(|()| record)
        })
        .await?;
        let written = self.write().await;
        if let Some(unused) = if written.is_ok() { superseded } else { self.record.object.clone() } {
            self.store.large_states.discard(&unused).await;
        }
        written
    }

    pub(in crate::host) async fn checkpoint(
        &mut self,
        run: &Run,
        tape: Option<&Tape>,
        events: &[Event],
        has_progressed: bool,
    ) -> Result<(), Refusal> {
        if has_progressed {
            self.record.takeovers = 0;
        }
        self.advance(&Stage::Running { state: run.state(), events, tape }).await
    }

    pub(in crate::host) async fn finish(&mut self, result: &Value) -> Result<(), Refusal> {
        self.advance(&Stage::Done(result)).await
    }

    /// Gives the run up in good order, which does not count against it.
    pub(super) async fn release(store: &RunStore, pid: &str, owner: &str) -> Result<(), Refusal> {
        let Some((revision, mut record)) =
            Record::current(store, pid).await?.filter(|(_, record)| record.owner == owner)
        else {
            return Ok(());
        };
        record.owner.clear();
        record.renew();
        record.replace(store, revision).await.map(drop)
    }
}
