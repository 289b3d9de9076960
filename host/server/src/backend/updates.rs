use std::time::Instant;

use async_nats::Client;
use pointsman_base::Error;
use pointsman_flow::{Event, EventKind, Level, Run};
use serde_json::{Value, json};

use super::ask::ask;
use super::sources::Backend;

const BACKEND_SILENT: u8 = 19;

/// Sends the context to the backend as the run goes on.
pub(crate) struct Updates<'a> {
    backend: &'a Backend,
    client: &'a Client,
    sent: String,
    /// `None` once the backend has been silent: then only the last update is tried.
    not_before: Option<Instant>,
}

impl<'a> Updates<'a> {
    pub(crate) fn new(backend: &'a Backend, client: &'a Client) -> Self {
        Self { backend, client, sent: String::new(), not_before: Some(Instant::now()) }
    }

    async fn send(&mut self, run: &Run, only_if_changed: bool) -> Result<(), Error> {
        let document = json!({"data": run.context().to_string(), "header": run.header()}).to_string();
        if !only_if_changed || document != self.sent {
            ask(
                self.client,
                self.backend.context.update.clone(),
                document.clone(),
                run.settings(),
                self.backend.flow_id(),
            )
            .await?;
            self.sent = document;
        }
        Ok(())
    }

    /// A run that waits is always up to date. A busy one spends at most a tenth of its time on this.
    pub(crate) async fn progress(&mut self, run: &Run, is_waiting: bool) {
        let started = Instant::now();
        if self.not_before.is_some_and(|not_before| is_waiting || started >= not_before) {
            self.not_before = self.send(run, true).await.ok().map(|()| started + 10 * started.elapsed());
        }
    }

    /// A run whose last context the backend did not take has failed, whatever its nodes did.
    pub(crate) async fn last(mut self, run: &Run, events: &mut Vec<Event>, result: &mut Value) {
        let Err(Error { message: why, .. }) = self.send(run, false).await else { return };
        let Some(mut finish) = events.pop() else { return };
        let mut log = finish.clone();
        log.kind = EventKind::Log;
        log.level = Level::Error;
        log.detail = json!({"msg": why, "code": BACKEND_SILENT, "kind": "system"});
        finish.seq += 1;
        finish.level = Level::Error;
        finish.detail["status"] = "failed".into();
        finish.detail["error"] = why.into();
        result["status"] = "failed".into();
        result["errors"].as_array_mut().into_iter().for_each(|errors| errors.push(log.detail.clone()));
        events.extend([log, finish]);
    }
}
