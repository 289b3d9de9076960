use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How a durable run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It waits for a host to take it.
    Queued,
    /// A host has it.
    Running,
    /// It waits for a signal or a time, on no host.
    Waiting,
    /// Nothing was left to do.
    Completed,
    /// It went past a limit.
    Failed,
    /// It was stopped, or timed out.
    Stopped,
}

impl RunStatus {
    pub(crate) fn is_over(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Stopped)
    }
}

impl From<pointsman_flow::run::Status> for RunStatus {
    fn from(status: pointsman_flow::run::Status) -> Self {
        serde_json::from_value(serde_json::json!(status)).unwrap_or(Self::Failed)
    }
}
