//! How much the servers have room for. They do not say, but they refuse a stream whose limit is more than that.

use pointsman_store::Fault;
use serde_json::{Value, json};

use super::api::{Api, Failure, NO_ROOM, NO_STREAM};
use super::layout::{NAME_IN_USE, NO_PEERS, RUNS};
use super::survey::Facts;

const PROBE: &str = "POINTSMAN_PROBE";
const SUBJECTS_OVERLAP: u64 = 10_065;
const MOST: u64 = 1 << 44;
const LEAST: u64 = 1 << 20;

impl Api {
    /// The room that the servers have, to within a fifth and never too much. It gives `None` if they will not show it,
    /// or if an account's limits say it all.
    pub(crate) async fn room_on_servers(&self, facts: &Facts) -> Result<Option<u64>, Fault> {
        if facts.store_bytes.is_some() {
            return Ok(None);
        }
        // A lone server looks for room before it sees that our own stream has the subject, so it never makes the probe.
        // A cluster looks for room last, so the first probe that fits is made, and deleted.
        let taken = self.stored_subject(&format!("{}probe", RUNS.prefix)).into_owned();
        let subject =
            if facts.is_clustered { self.stored_subject("pointsman.store.probe").into_owned() } else { taken };
        let mut bytes = MOST;
        while bytes >= LEAST {
            let config =
                json!({"name": PROBE, "subjects": [subject], "max_bytes": bytes, "num_replicas": facts.replicas});
            let failure = match self.call_about(PROBE, "CREATE", config).await {
                Ok(_) => return self.delete_probe().await.map(|()| Some(bytes)),
                Err(failure) => failure,
            };
            match failure {
                _ if NO_ROOM.contains(&failure.code()) || failure.code() == NO_PEERS => bytes = bytes / 5 * 4,
                _ if failure.code() == SUBJECTS_OVERLAP => return Ok((bytes < MOST).then_some(bytes)),
                Failure::Refusal { code, .. } if code != NAME_IN_USE => return Ok(None),
                // It may have been made, by us or by a host that has died since.
                failure => return self.delete_probe().await.and(Err(failure.into())),
            }
        }
        Err(Fault::Full)
    }

    async fn delete_probe(&self) -> Result<(), Fault> {
        match self.call_about(PROBE, "DELETE", Value::Null).await {
            Err(failure) if failure.code() != NO_STREAM => Err(failure.into()),
            _ => Ok(()),
        }
    }
}
