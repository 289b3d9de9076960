//! One attempt to send one notice.

use std::time::Duration;

use pointsman_base::{Error, json};
use pointsman_flow::peers::Outgoing;
use pointsman_flow::run::Input;
use pointsman_store::{Fault, Standing};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::address::Address;
use super::line::{Outcome, Turn};
use super::notice::{Lying, Notice, outline};
use super::recipient::subject_for;
use crate::account::Kind;
use crate::driver::Stored;
use crate::host::shared::Shared;
use crate::jetstream::{NOTICES, error_of};

/// Its headers count toward a server's `max_payload` too.
const ROOM_FOR_HEADERS: usize = 4 << 10;

/// What a notice's run says of it.
enum Verdict {
    Send,
    /// The run has no result yet.
    Wait,
    /// The result names another notice, or was erased.
    Void,
}

async fn verdict(host: &Shared, address: &Address) -> Result<Verdict, Fault> {
    Ok(match host.store().standing(&address.pid).await? {
        Standing::Unknown if host.store().is_erased(&address.pid).await? => Verdict::Void,
        // Its result has expired, or its pid names a later run.
        standing if standing.ticket().is_none_or(|ticket| ticket.id() != address.run) => Verdict::Send,
        Standing::Over(_, result) => {
            let stored = serde_json::from_slice::<Stored<IgnoredAny>>(&result);
            let named = stored.map_err(|why| Fault::Lasting(why.to_string()))?.notice;
            if named.as_ref() == Some(&address.id) { Verdict::Send } else { Verdict::Void }
        }
        _ => Verdict::Wait,
    })
}

fn outcome_of(subject: &str, heard: Input) -> Outcome {
    let (why, pause) = match heard {
        Input::Http(reply) => (reply.failure(subject).map(|(_, why)| why), reply.retry_after),
        Input::Reply(text) => {
            let error = json::parse::<Value>(&text).ok().as_ref().and_then(json::error_in);
            (error.map(|error| format!("`{subject}` answered with an error: {error}")), None)
        }
        Input::Failed(_, why) => (Some(why), None),
        _ => (Some(format!("`{subject}` gave no reply")), None),
    };
    why.map_or(Outcome::Acknowledged, |why| Outcome::Failed(why, pause.map(Duration::from_millis)))
}

async fn send(host: &Shared, subject: &str, Notice { headers, payload }: Notice) -> Result<Outcome, Error> {
    let mut payload = String::from_utf8(payload).map_err(Error::input)?;
    if host.reach.largest_request(subject).is_some_and(|most| payload.len() + ROOM_FOR_HEADERS > most) {
        payload = outline(&payload).unwrap_or(payload);
    }
    let timeout = host.config.limits.request_timeout;
    let mut call = Outgoing { subject: subject.to_owned(), headers, payload, timeout, needs_answer: false };
    let span = host.traces.as_ref().map(|traces| traces.call(None, subject, &mut call.headers));
    let heard = host.reach.request(call).await;
    span.into_iter().for_each(|span| span.end(&heard));
    Ok(outcome_of(subject, heard))
}

async fn try_to_send(host: &Shared, Turn { address, is_confirmed, .. }: &Turn) -> Result<Outcome, Error> {
    let Some(subject) = subject_for(host, address) else { return Ok(Outcome::Passed) };
    let (api, tenant) = (&host.jetstream.api, host.tenants.owner_or_operator(&address.pid));
    let verdict = if *is_confirmed { Verdict::Send } else { verdict(host, address).await.map_err(error_of)? };
    // It is held twice as it is read. One that is larger than the share must still go out.
    let held = usize::try_from(2 * address.bytes).unwrap_or(usize::MAX).min(tenant.purse.share() / 2);
    let _loan = tenant.purse.admit(held)?;
    let to_send = match verdict {
        Verdict::Wait => return Ok(Outcome::Passed),
        Verdict::Void => None,
        Verdict::Send => match Notice::read(&host.jetstream, address).await.map_err(error_of)? {
            Lying::Nothing => return Ok(Outcome::Passed),
            Lying::Part => None,
            Lying::Whole(notice) => Some(notice),
        },
    };
    let (outcome, removed) = match to_send {
        None => (Outcome::Passed, api.shred_all(NOTICES.name, &address.subject()).await),
        Some(notice) => match send(host, &subject, notice).await? {
            Outcome::Acknowledged => (Outcome::Acknowledged, api.remove(NOTICES.name, &address.subject(), None).await),
            failure => return Ok(failure),
        },
    };
    // Any write has its tenant's storage measured again, which is how the room comes back.
    drop(host.stores.note(&tenant, Kind::Run, 1));
    removed.map(|()| outcome).map_err(error_of)
}

pub(super) async fn attempt(host: &Shared, turn: Turn) -> (Turn, Outcome) {
    let outcome = try_to_send(host, &turn).await.unwrap_or_else(|why| Outcome::Failed(why.message, None));
    if let Outcome::Failed(why, _) = &outcome {
        host.metrics.count_error("on_finish");
        tracing::debug!(pid = turn.address.pid, why, "a run's end is not told yet");
    }
    (turn, outcome)
}
