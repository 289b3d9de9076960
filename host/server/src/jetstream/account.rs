//! Whether there is JetStream, and what it allows. Only its API knows: the server that we talk to may have none of its own.

use pointsman_base::{Error, ErrorKind};
use serde_json::Value;

use super::api::{Api, Failure, error_of};

/// JetStream's codes for being switched off, on the server and in the account.
const NOT_ENABLED: [u64; 2] = [10_076, 10_039];
/// What our streams share, where each must have a limit and the account has none, or a vast one.
const MOST_SHARED_BYTES: u64 = 10 << 30;

pub(super) struct Account(Value);

pub(crate) fn no_jetstream() -> Error {
    Error::of(
        ErrorKind::NoJetStream,
        "this needs JetStream, which is off for this server or account (`nats-server -js`)",
    )
}

/// A server gives -1 or 0 for none.
pub(super) fn limit(value: &Value) -> Option<u64> {
    value.as_u64().filter(|limit| *limit > 0)
}

impl Account {
    pub(super) async fn ask(api: &Api) -> Result<Self, Error> {
        let is_expected =
            api.domain.is_some() || api.client.as_ref().is_some_and(|client| client.server_info().jetstream);
        let info = match api.call("INFO", Value::Null).await {
            Err(failure) if NOT_ENABLED.contains(&failure.code()) => Err(no_jetstream()),
            Err(Failure::NoResponder) if !is_expected => Err(no_jetstream()),
            info => info.map_err(|failure| error_of(failure).about(api.subject("INFO"))),
        }?;
        api.learn_names(info["domain"].as_str().unwrap_or_default()).await.map_err(error_of)?;
        Ok(Self(info))
    }

    /// An account's limits are for all its streams, or else apart for each number of replicas.
    fn tier(&self, replicas: u64) -> Option<&Value> {
        self.0["tiers"].get(format!("R{replicas}"))
    }

    fn limits(&self, replicas: u64) -> &Value {
        &self.tier(replicas).unwrap_or(&self.0)["limits"]
    }

    /// What streams with this many replicas can hold together.
    pub(super) fn storage(&self, replicas: u64) -> Option<u64> {
        let copies = if self.tier(replicas).is_some() { 1 } else { replicas.max(1) };
        limit(&self.limits(replicas)["max_storage"]).map(|bytes| bytes / copies)
    }

    /// A stream's `max_bytes`, if it must have one.
    pub(super) fn max_bytes(&self, replicas: u64, percent: u64) -> Option<u64> {
        let limits = self.limits(replicas);
        let most = limit(&limits["storage_max_stream_bytes"]);
        let share = self.storage(replicas).map_or(MOST_SHARED_BYTES, |all| all.min(MOST_SHARED_BYTES)) / 100 * percent;
        (limits["max_bytes_required"] == true).then(|| most.map_or(share, |most| most.min(share)))
    }
}
