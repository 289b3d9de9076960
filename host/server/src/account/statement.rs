//! What is used of each share, as the API and the metrics show it.

use serde::Serialize;
use utoipa::ToSchema;

/// What tenants use of their shares.
#[derive(Serialize, ToSchema)]
pub(crate) struct Statements {
    /// A tenant gets its own, and an admin all, in the order of their names.
    pub(crate) tenants: Vec<Statement>,
    /// The totals of the whole host. Only an admin gets them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub(crate) host: Option<Totals>,
}

/// What there is to share.
#[derive(Serialize, ToSchema)]
pub(crate) struct Totals {
    /// Bytes, of the budget of the host that answered.
    pub(crate) memory: Share,
    /// The bytes that JetStream is taken to have room for.
    pub(crate) store: u64,
}

/// What one tenant uses of its shares.
#[derive(Serialize, ToSchema)]
pub(crate) struct Statement {
    pub(crate) tenant: String,
    /// Bytes on the host that answered (`memory-share`).
    pub(crate) memory: Share,
    /// How much of that memory its loaded rules and flows take. They make way for its requests and runs.
    pub(crate) loaded: u64,
    /// Bytes in JetStream (`storage`).
    pub(crate) storage: Share,
    pub(crate) stored: Stored,
    /// Its runs under way on the host that answered (`runs`).
    pub(crate) runs: Share,
    /// Its unfinished durable runs (`queued`).
    pub(crate) queued: Share,
}

/// What is used of something.
#[derive(Serialize, ToSchema)]
pub(crate) struct Share {
    pub(crate) used: u64,
    /// The limit, or `null` if there is none.
    pub(crate) limit: Option<u64>,
}

/// What a tenant's bytes in JetStream are for.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub(crate) struct Stored {
    /// The bytes of its versions and its audit trail.
    pub(crate) registry: u64,
    /// The bytes of its unfinished runs, with their signals and flows.
    pub(crate) runs: u64,
    /// The bytes of its results, which count until they expire.
    pub(crate) results: u64,
    /// The bytes of its history, which makes way for the rest.
    pub(crate) history: u64,
}

impl Stored {
    /// All that can have a request refused, which history never does.
    pub(crate) fn all(self) -> u64 {
        self.registry + self.runs + self.results
    }

    pub(crate) fn with_history(self) -> u64 {
        self.all() + self.history
    }
}
