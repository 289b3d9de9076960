//! A peer that answers only to say that it failed.

use async_nats::Message;
use async_nats::service::{NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use pointsman_flow::json::excerpt;
use pointsman_flow::run::{Cause, Input};

/// The error that a reply's headers report, as those of a NATS micro service do. Its body is then no answer.
pub(crate) fn reported_by(reply: &Message) -> Option<String> {
    let header = |wanted: &str| {
        let mut headers = reply.headers.iter().flat_map(|headers| headers.iter());
        let (_, values) = headers.find(|(name, _)| AsRef::<str>::as_ref(name).eq_ignore_ascii_case(wanted))?;
        Some(values.first().map_or("", |value| value.as_str()))
    };
    let said = match (header(NATS_SERVICE_ERROR), header(NATS_SERVICE_ERROR_CODE), reply.status) {
        (Some(message), Some(code), _) => format!("{message} (code {code})"),
        (Some(message), None, _) => message.to_owned(),
        (None, Some(code), _) => format!("code {code}"),
        (None, None, Some(status)) if status.as_u16() >= 400 => {
            format!("{} (status {status})", reply.description.as_deref().unwrap_or_default())
        }
        (None, None, _) => return None,
    };
    Some(excerpt(said.trim()))
}

/// What a run hears of it, live or from a mock.
pub(crate) fn input(subject: &str, why: &str) -> Input {
    Input::Failed(Cause::Crashed, format!("`{subject}` failed: {why}"))
}

/// The peer's own words in such an input.
pub(crate) fn words_in(input: &Input) -> Option<&str> {
    let Input::Failed(Cause::Crashed, message) = input else { return None };
    Some(message.split_once("` failed: ")?.1)
}
