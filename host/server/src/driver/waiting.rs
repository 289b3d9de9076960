//! What the store is told of a run that waits, and how its signals are stored.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_flow::peers::{Sender, Signal};
use pointsman_flow::run::{Origin, Wait};
use pointsman_flow::spans::instant_text;
use pointsman_runner::hosting::{Letter, Mailbox, now};
use pointsman_store::{Fault, Message, Sleep};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cores::Cores;
use crate::tenants::Tenant;

/// Enough to tell a store's bundles apart, and short enough for every timer's subject.
const GROUP_DIGITS: usize = 16;
const MOST_STATUS_BYTES: usize = 32 << 10;
const SMALL_MAIL: usize = 16 << 10;

/// One thing that a run waits for.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Awaited {
    /// Its id, or `<flow>:<node>` in another flow than the one that runs.
    pub node: String,
    /// The signal's name, if one ends it.
    pub signal: Option<String>,
    /// Its deadline, in RFC 3339, if it has one.
    pub until: Option<String>,
    /// The people and groups who may send that signal, unless anyone may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub from: Option<Vec<String>>,
    /// Between two attempts of a node: which is next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub attempt: Option<u32>,
}

/// The line before a stored signal's body.
#[derive(Serialize, Deserialize)]
struct Heading {
    name: String,
    sent: u64,
    #[serde(default, skip_serializing_if = "Sender::is_unknown")]
    sender: Sender,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wait: Option<String>,
}

/// What the timers of the runs with this bundle have in their names.
pub(crate) fn group_of(bundle: &str) -> &str {
    bundle.get(bundle.len().saturating_sub(GROUP_DIGITS)..).unwrap_or_default()
}

/// How a run with these waits sleeps. Its status lists as many of them as fit in `room` bytes.
pub(super) fn sleep_for(waits: &[(Origin, Wait)], flow: &str, bundle: &str, room: usize) -> Sleep {
    let awaited = |(origin, wait): &(Origin, Wait)| Awaited {
        node: if origin.flow == flow { origin.node.clone() } else { format!("{}:{}", origin.flow, origin.node) },
        signal: wait.signal.clone(),
        from: wait.from.clone(),
        until: wait.has_deadline.then(|| instant_text(wait.until)),
        attempt: origin.is_pause.then_some(origin.retries + 1),
    };
    let mut bytes = 1;
    let fits = |awaited: &Awaited| {
        bytes += serde_json::to_vec(awaited).unwrap_or_default().len() + 1;
        bytes <= room.min(MOST_STATUS_BYTES)
    };
    let listed: Vec<_> = waits.iter().map(awaited).take_while(fits).collect();
    Sleep {
        since: now(),
        until: waits.iter().map(|(_, wait)| wait.until).min().unwrap_or_default(),
        listens: waits.iter().any(|(_, wait)| wait.signal.is_some()),
        group: group_of(bundle).to_owned(),
        status: serde_json::to_vec(&listed).unwrap_or_default(),
    }
}

/// Hands a signal to a run that keeps its signals in memory. The run borrows for the signal at its next burst, and
/// would be refused then.
pub(crate) async fn post(
    cores: Arc<Cores>,
    tenant: Arc<Tenant>,
    mailbox: Mailbox,
    signal: Signal,
) -> Result<(), Error> {
    if signal.body.len() + mailbox.bytes() > SMALL_MAIL {
        tenant.purse.check_may_begin()?;
    }
    cores.run(tenant.lane("signals"), move || mailbox.post(signal)).await
}

pub(crate) fn write_letter(signal: &Signal) -> Vec<u8> {
    let heading = serde_json::to_vec(&Heading {
        name: signal.name.clone(),
        sent: now(),
        sender: signal.sender.clone(),
        wait: signal.wait.clone(),
    })
    .unwrap_or_default();
    [&heading[..], b"\n", signal.body.as_bytes()].concat()
}

pub(super) fn read_letter(Message { revision, bytes }: Message) -> Result<Letter, Fault> {
    let read = || {
        let (heading, body) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
        let Heading { name, sent, sender, wait } = serde_json::from_str(heading).ok()?;
        Some(Letter { name, body: body.to_owned(), sender, wait, sent, revision })
    };
    read().ok_or_else(|| Fault::Lasting("a stored signal cannot be read".to_owned()))
}
