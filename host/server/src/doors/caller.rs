//! Who asks. A pid is a run's only key, so a client must not be able to work out another's.
//!
//! Most pids are random. One that comes from a `Nats-Msg-Id` is not, so it belongs to the caller's NATS account.

use async_nats::Message;
use async_nats::header::NATS_MESSAGE_ID;
use pointsman_base::Error;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::durable::not_stored;

/// The server sets this on each request that it brings in from another account.
const REQUEST_INFO: &str = "Nats-Request-Info";
const ACCOUNT_DIGITS: usize = 16;
const RUN_DIGITS: usize = 32;

pub(crate) struct Caller<'a> {
    request: &'a Message,
    /// The digits that its pids start with, if it is in another account than the host.
    account: Option<String>,
}

fn digits(text: impl AsRef<[u8]>, count: usize) -> String {
    format!("{:x}", Sha256::digest(text)).chars().take(count).collect()
}

/// The same for each repeat of a submit, on whichever host it lands and by whichever door.
pub(super) fn run_id(flow: &str, key: &[u8]) -> String {
    digits([flow.as_bytes(), b"\n", key].concat(), RUN_DIGITS)
}

fn account_in(line: &str) -> Option<String> {
    let info: Value = line.strip_prefix(REQUEST_INFO)?.strip_prefix(':')?.parse().ok()?;
    info["acc"].as_str().map(str::to_owned)
}

impl<'a> Caller<'a> {
    pub(crate) fn of(request: &'a Message) -> Self {
        let headers = request.headers.iter().flat_map(|headers| headers.iter());
        let lines = headers.flat_map(|(name, values)| values.iter().map(move |value| format!("{name}:{value}")));
        // A client can write the header too. Whatever it adds, the server's own is then not the only mention.
        let mentions: Vec<_> = lines.filter(|line| line.contains(REQUEST_INFO)).collect();
        let account = match &mentions[..] {
            [] => None,
            [only] => Some(account_in(only).unwrap_or_default()),
            _ => Some(String::new()),
        };
        Self { request, account: account.map(|account| digits(&account, ACCOUNT_DIGITS)) }
    }

    pub(crate) fn is_in_own_account(&self) -> bool {
        self.account.is_none()
    }

    /// What follows the tenant in the pid of a submit that has a `Nats-Msg-Id`.
    pub(crate) fn pid_for(&self, flow: &str) -> Option<String> {
        let run = run_id(flow, self.request.headers.as_ref()?.get(NATS_MESSAGE_ID)?.as_str().as_bytes());
        Some(self.account.as_ref().map_or(run.clone(), |account| format!("{account}-{run}")))
    }

    /// Refuses another account's pid as if there were no such run. The host's own account may name any.
    pub(crate) fn check_may_name(&self, pid: &str) -> Result<(), Error> {
        let own_part = pid.rsplit('.').next().unwrap_or_default();
        let owner = own_part
            .split_once('-')
            .filter(|(account, run)| (account.len(), run.len()) == (ACCOUNT_DIGITS, RUN_DIGITS));
        match (owner, &self.account) {
            (Some((owner, _)), Some(account)) if owner != account => Err(not_stored(pid)),
            _ => Ok(()),
        }
    }
}
