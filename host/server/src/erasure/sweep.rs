//! One pass over the streams for one erasure.

use std::collections::HashSet;
use std::sync::Arc;

use pointsman_base::Error;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::history::subjects::Subjects;
use crate::host::shared::Shared;

/// What an erasure has removed.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Erased {
    /// How many runs, whether they were under way, had a result, or were only in history.
    pub runs: u64,
    /// How many direct calls of rules. Those of a whole tenant are not counted.
    pub calls: u64,
}

pub(super) struct Sweep<'a> {
    pub(super) host: &'a Arc<Shared>,
    /// The revision of the erasure's entry.
    pub(super) revision: u64,
    /// The prefix of whose data it is.
    pub(super) owner: &'a str,
    pub(super) subjects: Subjects,
    pub(super) runs: HashSet<String>,
    pub(super) calls: u64,
}

impl Sweep<'_> {
    /// Asked between finding things and removing them. Once another host has finished the erasure, what is found may
    /// have been stored since, and must stay.
    pub(super) async fn is_still_due(&self) -> Result<bool, Error> {
        self.host.registry.catch_up().await?;
        Ok(self.host.registry.ledger().erasures.unfinished.contains_key(&self.revision))
    }

    pub(super) fn counts(&self) -> Erased {
        Erased { runs: self.runs.len() as u64, calls: self.calls }
    }
}
