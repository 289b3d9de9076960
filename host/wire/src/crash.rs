//! A peer that answers only to say that it failed.

use async_nats::Message;
use async_nats::service::{NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use pointsman_base::json::excerpt;

/// The error that a reply's headers report, as those of a NATS micro service do. Its body is then no answer.
pub fn crash_reported_by(reply: &Message) -> Option<String> {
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
