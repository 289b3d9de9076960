//! The names of a store that lies in a JetStream domain.
//!
//! A message crosses leaf nodes to every stream that has its subject, in whichever domain. So such a store has its domain
//! in its subjects, and in the names from which the server makes subjects: its buckets' and its consumers'. A store that was
//! made without those keeps the names that it has.
//!
//! All other code uses the plain names, and `Api` turns them into these as a request leaves.

use std::borrow::Cow;

use super::api::{Api, Failure, Naming};
use super::layout::{QUEUE, REGISTRY, RESULTS, RUNS, TIMERS};
use pointsman_base::lock;

const STORE: &str = "pointsman.store.";
const BUCKET_SUBJECTS: &str = "$O.";
const BUCKET_STREAMS: &str = "OBJ_";

impl Api {
    fn mark(&self) -> Option<String> {
        lock(&self.naming).mark.clone()
    }

    pub(crate) fn own_domain(&self) -> Option<String> {
        lock(&self.naming).domain.clone()
    }

    /// Whether this host may be in a domain. One that has not reached JetStream yet may be in any.
    pub(crate) fn is_in_domain(&self, domain: &str) -> bool {
        self.own_domain().is_none_or(|own| own == domain)
    }

    pub(super) fn stored_subject<'a>(&self, subject: &'a str) -> Cow<'a, str> {
        let Some(mark) = self.mark() else { return subject.into() };
        if let Some(rest) = subject.strip_prefix(STORE) {
            return format!("{STORE}in.{mark}.{rest}").into();
        }
        let parts = subject.strip_prefix(BUCKET_SUBJECTS).and_then(|rest| rest.split_once('.'));
        parts.map_or(subject.into(), |(bucket, rest)| format!("{BUCKET_SUBJECTS}{bucket}-{mark}.{rest}").into())
    }

    /// The other way, for a run's or the registry's subject.
    pub(super) fn plain_subject(&self) -> impl Fn(&str) -> Cow<'_, str> + use<> {
        let start = self.mark().map(|mark| format!("{STORE}in.{mark}."));
        move |subject| {
            let rest = start.as_ref().and_then(|start| subject.strip_prefix(start));
            rest.map_or(subject.into(), |rest| format!("{STORE}{rest}").into())
        }
    }

    pub(super) fn stream_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if name.starts_with(BUCKET_STREAMS) { self.marked(name) } else { name.into() }
    }

    pub(super) fn marked<'a>(&self, name: &'a str) -> Cow<'a, str> {
        self.mark().map_or(name.into(), |mark| format!("{name}-{mark}").into())
    }

    /// Goes by whichever of the store's streams there is, or else by the domain.
    pub(super) async fn learn_names(&self, domain: &str) -> Result<(), Failure> {
        let plain: String =
            domain.chars().map(|own| if own.is_ascii_alphanumeric() || own == '-' { own } else { '_' }).collect();
        let mut mark = Some(plain).filter(|mark| !mark.is_empty());
        let marked_start = format!("{STORE}in.");
        for stream in [REGISTRY, RUNS, RESULTS, QUEUE, TIMERS] {
            if let Some(info) = self.stream_info(stream.name).await? {
                let subject = info["config"]["subjects"][0].as_str();
                let rest = subject.and_then(|subject| subject.strip_prefix(&marked_start));
                mark = rest.and_then(|rest| rest.split('.').next()).map(str::to_owned);
                break;
            }
        }
        *lock(&self.naming) = Naming { domain: Some(domain.to_owned()), mark };
        Ok(())
    }
}
