//! Asking the hosts that are listening what they make of a version, and telling them of a change.
//!
//! Every host hears the question. It says at once, and then every second, that it is at work, and at last gives its
//! verdict. So one that dies meanwhile is not waited for, and one that compiles for a minute is.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::{Client, HeaderMap, Message};
use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout, timeout_at};

use super::entries::{Kind, Version};

/// An empty message has hosts look at the registry now, as they do twice a second anyway.
pub(crate) const ASK_HOSTS: &str = "pointsman.hosts.reload";
pub(crate) const SAY_EVERY: Duration = Duration::from_secs(1);
const SILENT_AFTER: Duration = Duration::from_secs(3);
/// A host that takes longer to load a change serves what it had until then.
const WAIT_FOR_CHANGE: Duration = Duration::from_secs(5);

const DOMAIN: &str = "Pointsman-Domain";

/// The JetStream domain of the registry that a question is about, if it says.
pub(crate) fn domain_of(question: &Message) -> Option<&str> {
    Some(question.headers.as_ref()?.get(DOMAIN)?.as_str())
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    MayPush(Version),
    /// A version, and who would release it.
    MayRelease(Version, Option<String>),
    /// A flow's name, and the digest of its canvas in the object store. The answer is the digest of the compiled flow.
    Compile(String, String),
    /// Answered once the name is served as it now stands.
    Changed(Kind, String),
    /// Answered once the registry has been read to its end.
    Read,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Said {
    /// Tells the hosts apart.
    pub(crate) by: String,
    /// The host's notes, or its refusal. There is no verdict while the host is at work.
    pub(crate) verdict: Option<Result<Vec<String>, (ErrorKind, String)>>,
}

/// Asks the hosts that are listening, and gives their notes, or the first refusal.
pub(super) async fn ask_hosts(
    client: &Client,
    inbox: String,
    question: &Question,
    domain: Option<String>,
) -> Result<Vec<String>, Error> {
    let mut headers = HeaderMap::new();
    domain.into_iter().for_each(|domain| headers.insert(DOMAIN, domain));
    let mut replies = client.subscribe(inbox.clone()).await.map_err(Error::unavailable)?;
    let question = serde_json::to_vec(question).map_err(Error::input)?;
    client
        .publish_with_reply_and_headers(ASK_HOSTS, inbox, headers, question.into())
        .await
        .map_err(Error::unavailable)?;
    let mut notes = Vec::new();
    let mut at_work = HashMap::new();
    let mut deadline = Instant::now() + SILENT_AFTER;
    // The server's own word that nobody listens is no `Said`.
    while let Ok(Some(reply)) = timeout_at(deadline, replies.next()).await
        && let Ok(Said { by, verdict }) = serde_json::from_slice(&reply.payload)
    {
        match verdict {
            None => _ = at_work.insert(by, Instant::now() + SILENT_AFTER),
            Some(verdict) => {
                at_work.remove(&by);
                notes.extend(verdict.map_err(|(kind, message)| Error::of(kind, message))?);
            }
        }
        let Some(latest) = at_work.values().max() else { break };
        deadline = *latest;
    }
    notes.sort();
    notes.dedup();
    Ok(notes)
}

/// Returns once they have read all that the registry holds, or after some seconds.
pub(crate) async fn alert_hosts(client: &Client, inbox: String) {
    _ = timeout(WAIT_FOR_CHANGE, ask_hosts(client, inbox, &Question::Read, None)).await;
}

/// Returns once they serve the name as it now stands, or after some seconds.
pub(crate) async fn tell_hosts(client: &Client, inbox: String, kind: Kind, name: &str) {
    _ = timeout(WAIT_FOR_CHANGE, ask_hosts(client, inbox, &Question::Changed(kind, name.to_owned()), None)).await;
}
