//! Listing a stream's subjects.
//!
//! A server sends up to 100,000 in one reply, and cannot be asked for fewer. A leaf node cuts its link at a message that is
//! larger than its `max_payload`, so from behind one, a long list is read message by message.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use async_nats::Request;
use axum::body::Bytes;
use futures_util::future::try_join_all;
use pointsman_store::Fault;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, Failure};
use pointsman_base::lock;

/// Few subjects are half as long, so more may come between counting and listing them.
const BYTES_PER_SUBJECT: u64 = 512;
const STRETCHES: u64 = 16;

/// A stream's info, read in place: as a `Value`, that of 100,000 runs would take five times its size.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Page<'a> {
    #[serde(borrow)]
    state: State<'a>,
    total: u64,
    error: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct State<'a> {
    #[serde(borrow)]
    subjects: BTreeMap<Name<'a>, IgnoredAny>,
    first_seq: u64,
    last_seq: u64,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Page<'a> {
    fn read(reply: &'a [u8]) -> Result<Self, Failure> {
        let page: Self = serde_json::from_slice(reply).map_err(|why| Failure::Silence(why.to_string()))?;
        if page.error.is_null() { Ok(page) } else { Err(Failure::of(&page.error)) }
    }
}

impl Api {
    /// What `name` makes of each subject that matches and holds a message.
    pub(crate) async fn subjects(
        &self,
        stream: &str,
        pattern: &str,
        name: impl Fn(&str) -> Option<String>,
    ) -> Result<Vec<String>, Fault> {
        let mut names = Vec::new();
        self.for_each_subject(stream, pattern, |subject| names.extend(name(subject))).await?;
        Ok(names)
    }

    /// Gives `take` each of those subjects.
    pub(crate) async fn for_each_subject(
        &self,
        stream: &str,
        pattern: &str,
        mut take: impl FnMut(&str),
    ) -> Result<(), Fault> {
        let plain = self.plain_subject();
        if self.is_remote() {
            let reply = self.ask_for_subjects(stream, pattern, None).await?;
            let Page { state, total, .. } = Page::read(&reply)?;
            if total * BYTES_PER_SUBJECT > self.max_payload() as u64 {
                let subjects = self.walk_subjects(stream, pattern, state.first_seq, state.last_seq).await?;
                subjects.iter().for_each(|subject| take(&plain(subject)));
                return Ok(());
            }
        }
        let mut offset = 0;
        loop {
            let reply = self.ask_for_subjects(stream, pattern, Some(offset)).await?;
            let page = Page::read(&reply)?;
            page.state.subjects.keys().for_each(|Name(subject)| take(&plain(subject)));
            offset += page.state.subjects.len() as u64;
            if page.state.subjects.is_empty() || offset >= page.total {
                return Ok(());
            }
        }
    }

    /// A subject's message may be replaced by a later one meanwhile, so the stream's new end is read after all the rest.
    async fn walk_subjects(
        &self,
        stream: &str,
        pattern: &str,
        first: u64,
        last: u64,
    ) -> Result<BTreeSet<String>, Fault> {
        let found = Mutex::new(BTreeSet::new());
        let walk = async |mut after: u64, through: u64| {
            while after < through
                && let Some((subject, revision)) = self.next_subject(stream, pattern, after).await?
            {
                lock(&found).insert(subject);
                after = revision;
            }
            Ok::<_, Fault>(())
        };
        let (start, length) = (first.saturating_sub(1), (last + 1).saturating_sub(first).div_ceil(STRETCHES));
        try_join_all((0..STRETCHES).map(|nth| walk(start + nth * length, last.min(start + (nth + 1) * length))))
            .await?;
        walk(last, self.last_revision(stream).await?).await?;
        Ok(std::mem::take(&mut lock(&found)))
    }

    pub(crate) async fn count_subjects(&self, stream: &str, pattern: &str) -> Result<u64, Fault> {
        Ok(Page::read(&self.ask_for_subjects(stream, pattern, None).await?)?.total)
    }

    /// Asks for a page of a stream's subjects. With no `offset`, the reply only counts them.
    async fn ask_for_subjects(&self, stream: &str, pattern: &str, offset: Option<u64>) -> Result<Bytes, Failure> {
        let offset = offset.unwrap_or(i32::MAX.unsigned_abs().into());
        let which = json!({"subjects_filter": self.stored_subject(pattern), "offset": offset}).to_string();
        let call = format!("STREAM.INFO.{}", self.stream_name(stream));
        self.exchange(self.subject(&call), Request::new().payload(which.into())).await
    }
}
