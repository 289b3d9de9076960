use std::time::Instant;

use async_nats::Client;
use pointsman_base::Error;
use pointsman_flow::run::Settings;
use pointsman_flow::{Event, EventKind, Level, Run};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::ask::ask;
use super::sources::Backend;

const BACKEND_SILENT: u8 = 19;

/// Sends the context to the backend as the run goes on.
pub(crate) struct Updates<'a> {
    backend: &'a Backend,
    client: &'a Client,
    settings: Settings,
    /// The digest of the last that it took.
    sent: [u8; 32],
    due: Due,
}

/// When the next update may be sent. Once the backend has been silent there is no such time, and only the last update
/// is tried.
#[derive(Clone, Copy)]
pub(crate) struct Due(Option<Instant>);

/// The body of an update. This blocks.
pub(crate) fn document(run: &Run) -> String {
    json!({"data": serde_json::to_string(run.context()).unwrap_or_default(), "header": run.header()}).to_string()
}

impl Due {
    /// Whether an update is due. A run that waits is always kept up to date, and a busy one spends at most a tenth of
    /// its time on updates.
    pub(crate) fn is_now(self, is_waiting: bool) -> bool {
        self.0.is_some_and(|not_before| is_waiting || Instant::now() >= not_before)
    }
}

impl<'a> Updates<'a> {
    pub(crate) fn new(backend: &'a Backend, client: &'a Client, settings: Settings) -> Self {
        Self { backend, client, settings, sent: [0; 32], due: Due(Some(Instant::now())) }
    }

    pub(crate) fn due(&self) -> Due {
        self.due
    }

    async fn send(&self, document: String) -> Result<String, Error> {
        ask(self.client, self.backend.context.update.clone(), document, &self.settings, self.backend.flow_id()).await
    }

    pub(crate) async fn progress(&mut self, document: String) {
        let started = Instant::now();
        let digest = Sha256::digest(&document).into();
        if std::mem::replace(&mut self.sent, digest) != digest {
            self.due = Due(self.send(document).await.ok().map(|_| started + 10 * started.elapsed()));
        }
    }

    /// A run whose last context the backend did not take has failed, whatever its nodes did. Returns that error.
    pub(crate) async fn last(self, document: String, events: &mut Vec<Event>) -> Option<Value> {
        let why = self.send(document).await.err()?.message;
        let error = json!({"msg": why, "code": BACKEND_SILENT, "kind": "system"});
        if let Some(mut finish) = events.pop() {
            let mut log = finish.clone();
            log.kind = EventKind::Log;
            log.level = Level::Error;
            log.detail = error.clone();
            finish.seq += 1;
            finish.level = Level::Error;
            finish.detail["status"] = "failed".into();
            finish.detail["error"] = why.into();
            events.extend([log, finish]);
        }
        Some(error)
    }
}
