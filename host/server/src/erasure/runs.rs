//! Erasing runs, and the calls and runs that have one reference.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_base::Error;
use pointsman_flow::run::Stop;
use pointsman_store::{Fault, Place, Standing};
use serde::de::IgnoredAny;

use super::sweep::Sweep;
use crate::driver::Stored;
use crate::durable::{objects_of, tell_holder};
use crate::history::subjects::{Subjects, last_in};
use crate::history::{Heading, Pointer};
use crate::host::shared::Shared;
use crate::jetstream::{HISTORY, INDEX, NOTICES, RESULTS, error_of};
use crate::notices::{Address, Pattern};

const AT_ONCE: usize = 16;

/// Messages that are to go, with the runs that they lead to.
#[derive(Default)]
struct Finds {
    /// Each message's stream, revision and size, in the order in which they go.
    messages: Vec<(&'static str, u64, usize)>,
    /// The ids that each pid's runs had. `None` stands for whichever run has the pid now.
    runs: BTreeMap<String, BTreeSet<Option<String>>>,
    calls: u64,
}

/// Whether anything of the tenant with this prefix has the reference with this key.
pub(crate) async fn has_reference(host: &Shared, prefix: &str, key: &str) -> Result<bool, Error> {
    let subjects = Subjects::of(prefix);
    let notices = Pattern { owner: Some(prefix), key: Some(key), pid: None }.subject();
    for (stream, pattern) in [
        (INDEX, subjects.note(key, None)),
        (HISTORY, subjects.entries(key)),
        (RESULTS, subjects.receipt(key, None)),
        (NOTICES, notices),
    ] {
        if host.jetstream.api.find_next(stream.name, &pattern, 0).await.map_err(error_of)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Sweep<'_> {
    /// Shows `take` each message of a stream whose subject fits, and notes it if that says so.
    async fn gather(
        &self,
        finds: &mut Finds,
        (stream, pattern): (&'static str, String),
        mut take: impl FnMut(&mut Finds, &str, &[u8]) -> bool,
    ) -> Result<(), Fault> {
        let mut after = 0;
        while let Some(found) = self.host.jetstream.api.find_next(stream, &pattern, after).await? {
            after = found.revision;
            if take(finds, &found.subject, &found.bytes) {
                finds.messages.push((stream, found.revision, found.bytes.len()));
            }
        }
        Ok(())
    }

    /// Finds what history has under a key, or of that only what is one run's. A note goes after its entry has come, so
    /// the notes are read first.
    async fn find(&self, finds: &mut Finds, key: &str, only: Option<&str>) -> Result<(), Fault> {
        let (subjects, mut leads) = (&self.subjects, Finds::default());
        let note = |finds: &mut Finds, subject: &str, _: &[u8]| {
            finds.runs.entry(last_in(subject)).or_default().insert(None);
            true
        };
        self.gather(&mut leads, (INDEX.name, subjects.note(key, only)), note).await?;
        let receipt = |finds: &mut Finds, subject: &str, id: &[u8]| {
            finds.runs.entry(last_in(subject)).or_default().insert(Some(String::from_utf8_lossy(id).into_owned()));
            true
        };
        self.gather(&mut leads, (RESULTS.name, subjects.receipt(key, only)), receipt).await?;
        // A notice can outlast all else that its run has left.
        let notice = |finds: &mut Finds, subject: &str, _: &[u8]| {
            Address::of(subject).map(|at| finds.runs.entry(at.pid).or_default().insert(Some(at.run))).is_some()
        };
        let notices = Pattern { owner: Some(self.owner), key: Some(key), pid: only }.subject();
        self.gather(&mut leads, (NOTICES.name, notices), notice).await?;
        let is_meant = |heading: Option<&Heading>| {
            only.is_none_or(|pid| heading.is_some_and(|heading| heading.pid.as_deref() == Some(pid)))
        };
        let piece = |_: &mut Finds, _: &str, bytes: &[u8]| {
            is_meant(Heading::decode(bytes).map(|(heading, _)| heading).as_ref())
        };
        let entry = |finds: &mut Finds, _: &str, bytes: &[u8]| {
            let heading = Heading::decode(bytes).map(|(heading, _)| heading);
            let is_meant = is_meant(heading.as_ref());
            match heading.filter(|_| is_meant) {
                // A run that was not durable has no id, and must not stand for a later one that is.
                Some(Heading { pid: Some(pid), run, .. }) => {
                    _ = finds.runs.entry(pid).or_default().insert(Some(run.unwrap_or_default()))
                }
                Some(_) => finds.calls += 1,
                None => {}
            }
            is_meant
        };
        self.gather(finds, (HISTORY.name, subjects.pieces(key)), piece).await?;
        self.gather(&mut leads, (HISTORY.name, subjects.entries(key)), entry).await?;
        let pointer =
            |_: &mut Finds, _: &str, bytes: &[u8]| Pointer::decode(bytes).is_none_or(|pointer| pointer.key == key);
        for pid in leads.runs.keys() {
            self.gather(finds, (HISTORY.name, subjects.pointer(pid)), pointer).await?;
        }
        // What leads to the rest goes last, so that an erasure which is broken off can find it again.
        finds.messages.extend(leads.messages.into_iter().rev());
        finds.runs.extend(leads.runs);
        finds.calls += leads.calls;
        Ok(())
    }

    pub(super) async fn reference(&mut self, key: &str) -> Result<(), Error> {
        let mut finds = Finds::default();
        self.find(&mut finds, key, None).await.map_err(error_of)?;
        self.remove(finds).await
    }

    pub(super) async fn run(&mut self, pid: &str) -> Result<(), Error> {
        let (mut finds, mut keys) = (Finds::default(), BTreeSet::new());
        let key_in = |subject: &str| subject.rsplit('.').nth(1).map(str::to_owned);
        let (api, subjects) = (&self.host.jetstream.api, &self.subjects);
        keys.extend(api.subjects(INDEX.name, &subjects.note("*", Some(pid)), key_in).await.map_err(error_of)?);
        keys.extend(api.subjects(RESULTS.name, &subjects.receipt("*", Some(pid)), key_in).await.map_err(error_of)?);
        let pointer = |_: &mut Finds, _: &str, bytes: &[u8]| {
            keys.extend(Pointer::decode(bytes).map(|pointer| pointer.key));
            false
        };
        self.gather(&mut finds, (HISTORY.name, subjects.pointer(pid)), pointer).await.map_err(error_of)?;
        for key in keys {
            self.find(&mut finds, &key, Some(pid)).await.map_err(error_of)?;
        }
        finds.runs.entry(pid.to_owned()).or_default().insert(None);
        self.remove(finds).await
    }

    async fn remove(&mut self, Finds { messages, runs, calls }: Finds) -> Result<(), Error> {
        if !self.is_still_due().await? {
            return Ok(());
        }
        self.remove_from_store(&runs).await?;
        for (stream, revision, _) in &messages {
            self.host.jetstream.api.shred(stream, *revision).await.map_err(error_of)?;
        }
        let of_history = messages.iter().filter(|(stream, ..)| *stream == HISTORY.name);
        let sizes = Vec::from_iter(of_history.map(|(_, revision, bytes)| (*revision, *bytes)));
        if !sizes.is_empty() {
            self.host.history.note_erased(self.owner, &sizes).await;
        }
        self.runs.extend(runs.into_keys());
        self.calls += calls;
        Ok(())
    }

    /// Removes these runs' journals, signals, results and notices. Each leaves a mark, as a server that is killed may
    /// bring back its journal.
    pub(super) async fn remove_from_store(
        &self,
        runs: &BTreeMap<String, BTreeSet<Option<String>>>,
    ) -> Result<(), Error> {
        let one = async |(pid, ids): (&String, &BTreeSet<Option<String>>)| self.remove_run(pid, ids).await;
        let removed: Vec<_> =
            stream::iter(runs).map(one).buffer_unordered(AT_ONCE).boxed().try_collect().await.map_err(error_of)?;
        let starts = BTreeSet::from_iter(removed.into_iter().flatten());
        let is_meant = |name: &str| name.rfind('/').is_some_and(|end| starts.contains(&name[..=end]));
        if starts.is_empty() {
            Ok(())
        } else {
            self.host.jetstream.large_results.shred_where(is_meant).await.map_err(error_of)
        }
    }

    /// Gives what the names of its objects start with, unless the pid is another run's by now.
    async fn remove_run(&self, pid: &str, ids: &BTreeSet<Option<String>>) -> Result<Option<String>, Fault> {
        let (host, jetstream) = (self.host, &self.host.jetstream);
        let standing = host.store().standing(pid).await?;
        match &standing {
            _ if standing
                .ticket()
                .is_some_and(|ticket| !ids.contains(&None) && !ids.contains(&Some(ticket.id().to_owned()))) =>
            {
                return Ok(None);
            }
            Standing::Over(ticket, result) => {
                // An earlier release gave the object a name that does not show whose it is.
                let object = serde_json::from_slice::<Stored<IgnoredAny>>(result).ok().and_then(|stored| stored.object);
                if let Some(object) = object.filter(|name| !name.starts_with(&objects_of(pid))) {
                    jetstream.large_results.shred_where(|name| name == object).await?;
                }
                jetstream.shred(Place::Result(pid)).await?;
                host.store().erase(ticket).await?;
            }
            Standing::Queued(ticket) | Standing::Running(ticket) | Standing::Waiting(ticket, _) => {
                host.store().erase(ticket).await?
            }
            Standing::Unknown => {}
        }
        if matches!(standing, Standing::Running(_)) && !host.running.stop(pid, Stop::User) {
            tell_holder(host, pid).await;
        }
        jetstream.shred(Place::Journal(pid)).await?;
        jetstream.shred_signals(pid).await?;
        jetstream.api.shred_all(NOTICES.name, &Pattern { pid: Some(pid), ..Pattern::default() }.subject()).await?;
        Ok(Some(objects_of(pid)))
    }
}
