//! What a host puts into a run's journal, and into its result. Format 1 had no `tenant` or `version`.

use pointsman_flow::Event;
use pointsman_flow::run::saving::Changes;
use pointsman_flow::run::{Settings, State};
use pointsman_runner::hosting::{OpenRecord, RecordChanges};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::backend::Backend;
use crate::tenants::Tenant;

/// Where a run's flows are, and whose it is.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// The digest of the run's bundle. A backend's run has none until a host has fetched its flows.
    pub(crate) bundle: Option<String>,
    pub(crate) backend: Option<Backend>,
    pub(crate) tenant: Option<String>,
    /// The version of the run's flow.
    pub(crate) version: Option<String>,
    /// The run's key in history, if it is to be kept there.
    pub(crate) history_key: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stored<S = Box<RawValue>> {
    pub(crate) bundle: Option<String>,
    pub(crate) backend: Option<Backend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history_key: Option<String>,
    pub(crate) stage: Option<S>,
    /// Holds the stage of a large result, or in format 1 of any large run.
    pub(crate) object: Option<String>,
    /// All of the result but its context, if the whole is too large for a reply.
    pub(crate) summary: Option<Value>,
    /// The record of a run that is over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) record: Option<Box<RawValue>>,
    /// Holds that record, if it is too large for the result's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) record_object: Option<String>,
    /// The id of the notice that tells of this result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notice: Option<String>,
    /// Format 1 put a result into the journal first.
    #[serde(default, skip_serializing)]
    pub(crate) is_done: bool,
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

/// What has changed in a stage that is `Running`.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredChanges<E = Vec<Event>> {
    pub(crate) state: Changes,
    pub(crate) events: E,
    pub(crate) recording: Option<RecordChanges>,
}

impl<S> Stored<S> {
    pub(crate) fn new(Origin { bundle, backend, tenant, version, history_key }: Origin, stage: Option<S>) -> Self {
        let (object, summary, record, record_object, notice, is_done) = Default::default();
        Self {
            bundle,
            backend,
            tenant,
            version,
            history_key,
            stage,
            object,
            summary,
            record,
            record_object,
            notice,
            is_done,
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        let (tenant, version, history_key) = (self.tenant.clone(), self.version.clone(), self.history_key.clone());
        Origin { bundle: self.bundle.clone(), backend: self.backend.clone(), tenant, version, history_key }
    }

    pub(crate) fn encode(&self) -> Vec<u8>
    where
        S: Serialize,
    {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

impl Origin {
    pub(crate) fn of(tenant: &Tenant) -> Self {
        Self { tenant: tenant.name().map(str::to_owned), ..Self::default() }
    }

    pub(crate) fn submission(self, context: &Value, settings: &Settings) -> Vec<u8> {
        Stored::new(self, Some(BorrowedStage::Queued { context, settings: Box::new(settings.clone()) })).encode()
    }
}
