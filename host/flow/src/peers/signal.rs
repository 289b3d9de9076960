use pointsman_base::{Error, ErrorKind, json};
use serde::de::IgnoredAny;

use crate::wait::check_name;

/// How many signals a run keeps that no wait has taken yet.
pub const MOST_KEPT_SIGNALS: usize = 100;
const LARGEST_BODY: usize = 256 << 10;

/// A message to one run, which ends one of its waits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Signal {
    /// As in a wait's `op.signal`.
    pub name: String,
    /// It is read as a service's reply.
    pub body: String,
    /// Signals to one run with the same name and id are one.
    pub id: Option<String>,
}

impl Signal {
    /// Refuses now what would fail the waiting node, while its sender can still mend it.
    pub fn new(name: &str, body: &[u8], id: Option<String>) -> Result<Self, Error> {
        check_name(name)?;
        if body.len() > LARGEST_BODY {
            let why = format!("the signal has {} bytes, and the limit is {LARGEST_BODY}", body.len());
            return Err(Error::of(ErrorKind::Limit, why));
        }
        let body = str::from_utf8(body).map_err(|why| Error::input(format!("the signal is not UTF-8 text: {why}")))?;
        let body = body.trim_start_matches('\u{feff}');
        if body.trim_start().starts_with(['{', '[']) {
            let sound = json::parse::<IgnoredAny>(body).and_then(|_| json::check_exact(body));
            sound.map_err(|why| Error::input(format!("the signal's JSON is refused: {why}")))?;
        }
        Ok(Self { name: name.to_owned(), body: body.to_owned(), id: id.filter(|id| !id.is_empty()) })
    }

    /// The refusal of one too many.
    pub fn too_many() -> Error {
        Error::of(ErrorKind::Limit, format!("the run already keeps {MOST_KEPT_SIGNALS} signals that no wait has taken"))
    }

    /// The refusal of one that comes too late.
    pub fn too_late(pid: &str) -> Error {
        Error::of(ErrorKind::Conflict, format!("the run `{pid}` is over"))
    }
}
