use std::collections::BTreeSet;

use pointsman_base::{Error, ErrorKind, json};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::sender::Sender;
use crate::wait::check_name;

/// How many signals a run keeps that no wait has taken yet.
const MOST_KEPT_SIGNALS: usize = 100;
const LARGEST_BODY: usize = 256 << 10;

/// A message to one run, which ends one of its waits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Signal {
    /// The name that a wait has in its `op.signal`.
    pub name: String,
    /// It is read as a service's reply, but `{"tags": […]}` names tags too.
    pub body: String,
    /// Signals to one run with the same name and id are one.
    pub id: Option<String>,
    /// Who sent it. Only a host knows that, from a token, and it believes nobody else.
    pub sender: Sender,
    /// The id of the one wait that it answers, if it is for no other.
    pub wait: Option<String>,
}

/// Takes the tags out of a signal's members, whichever way they are named.
pub(crate) fn take_tags(members: &mut Map<String, Value>) -> Option<Vec<String>> {
    let name = match members.get("_cmd") {
        None => "tags",
        Some(command) if command == "next_tags" => "_next_filter",
        Some(_) => return None,
    };
    let tags = match members.get(name) {
        Some(Value::String(tag)) => vec![tag.clone()],
        None | Some(Value::Null) if name == "_next_filter" => Vec::new(),
        tags => json::from_value(tags?).ok()?,
    };
    members.retain(|other, _| other != name && other != "_cmd");
    Some(tags)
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
        let body = pointsman_base::files::without_mark(body);
        if body.trim_start().starts_with(['{', '[']) {
            let sound = json::parse::<IgnoredAny>(body).and_then(|_| json::check_exact(body));
            sound.map_err(|why| Error::input(format!("the signal's JSON is refused: {why}")))?;
        }
        let id = id.filter(|id| !id.is_empty());
        Ok(Self { name: name.to_owned(), body: body.to_owned(), id, sender: Sender::default(), wait: None })
    }

    /// One person's signals to one run with the same key are one. Without an id, that is all that the signal says,
    /// however it is spelt. All answers to one wait have one key, whoever sends them, so only the first is stored.
    pub fn key(&self) -> String {
        if let Some(wait) = &self.wait {
            return format!("{:.32x}", Sha256::digest(format!("\n{wait}")));
        }
        let content = || {
            let Ok(mut members) = json::parse::<Map<String, Value>>(&self.body) else { return self.body.clone() };
            let mut content = json!([take_tags(&mut members).map(BTreeSet::from_iter), members]);
            content.sort_all_objects();
            content.to_string()
        };
        let text = match &self.id {
            Some(id) => format!("{}\n{id}", self.name),
            None => format!("{} {}", self.name, content()),
        };
        // Otherwise someone whom a wait will not hear could use up the key of someone whom it will.
        let person = self.sender.sub.as_ref().map(|sub| json!(sub).to_string()).unwrap_or_default();
        format!("{:.32x}", Sha256::digest(person + &text))
    }

    /// The refusal of a repeat that has no id. It may be a double click, and so must not answer a second wait.
    pub fn repeated() -> Error {
        let why = "the run already has this very signal; if this one is a new decision, send it with an id of its own";
        Error::of(ErrorKind::Conflict, why)
    }

    /// The refusal of one that names a wait which is not open.
    pub fn wait_is_over() -> Error {
        Error::of(ErrorKind::Conflict, "that wait has been answered or has ended, so this answer decides nothing")
    }

    /// How many a run may keep. Those that it has no use for yet must not keep out one that it waits for.
    pub fn most_kept(is_awaited: bool) -> usize {
        if is_awaited { 2 * MOST_KEPT_SIGNALS } else { MOST_KEPT_SIGNALS }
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
