//! A notice as it is stored: one message or more, each with a line of JSON and then a piece of what is to be sent.

use std::collections::BTreeMap;

use pointsman_store::Fault;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::address::Address;
use crate::jetstream::{JetStream, NOTICES};

const FORMAT: u32 = 1;

/// What the application is told.
#[derive(Serialize, Deserialize)]
pub(super) struct Ending<'a> {
    pub(super) pid: String,
    #[serde(rename = "ref")]
    pub(super) reference: Option<String>,
    pub(super) flow: String,
    pub(super) status: String,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) context: Option<&'a RawValue>,
    pub(super) errors: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
struct Heading {
    format: u32,
    piece: usize,
    pieces: usize,
    /// The request's headers, which only the first piece has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    headers: Vec<(String, String)>,
}

pub(super) struct Notice {
    pub(super) headers: Vec<(String, String)>,
    pub(super) payload: Vec<u8>,
}

/// What lies at an address.
pub(super) enum Lying {
    Nothing,
    /// Its host is still writing it, or died doing so, or another is removing it.
    Part,
    Whole(Notice),
}

impl Notice {
    /// Its messages, each of which has so many bytes of the payload at most.
    pub(super) fn messages(&self, most: usize) -> impl Iterator<Item = Vec<u8>> + Send {
        let pieces = self.payload.len().div_ceil(most);
        self.payload.chunks(most).enumerate().map(move |(piece, bytes)| {
            let headers = if piece == 0 { self.headers.clone() } else { Vec::new() };
            let heading = serde_json::to_vec(&Heading { format: FORMAT, piece, pieces, headers }).unwrap_or_default();
            [&heading[..], b"\n", bytes].concat()
        })
    }

    /// A write that was repeated may have landed twice, or late, so the pieces go by their numbers.
    pub(super) async fn read(jetstream: &JetStream, address: &Address) -> Result<Lying, Fault> {
        let (subject, mut after, mut found, mut headers) = (address.subject(), 0, BTreeMap::new(), Vec::new());
        while let Some(mut message) = jetstream.api.next(NOTICES.name, &subject, after).await? {
            after = message.revision;
            let end = message.bytes.iter().position(|byte| *byte == b'\n').unwrap_or_default();
            let heading = serde_json::from_slice::<Heading>(&message.bytes[..end]).ok();
            let heading = heading.filter(|heading| heading.format == FORMAT);
            let heading = heading.ok_or_else(|| Fault::Lasting("it needs a newer Pointsman".to_owned()))?;
            if heading.piece == 0 {
                headers = heading.headers;
            }
            found.insert(heading.piece, message.bytes.split_off(end + 1));
            if found.len() == heading.pieces {
                return Ok(Lying::Whole(Self { headers, payload: found.into_values().flatten().collect() }));
            }
        }
        Ok(if found.is_empty() { Lying::Nothing } else { Lying::Part })
    }
}

/// The payload without its context, and with only its first error. It is for one that NATS cannot carry.
pub(super) fn outline(payload: &str) -> Option<String> {
    let mut ending: Ending = serde_json::from_str(payload).ok()?;
    ending.context = None;
    ending.errors.truncate(1);
    serde_json::to_string(&ending).ok()
}
