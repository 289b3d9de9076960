//! History, through a host's HTTP API.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use pointsman::author::Effects;
use pointsman::record::{Archive, Record};
use pointsman::server::{Erased, HistoryEntry, HistoryPage, HistoryQuery, RunStatus};
use pointsman::{Error, Files, Value};
use serde::Deserialize;

use super::http::{Http, Route};
use super::remote::client_for;
use crate::terminal::warn;

const RECORD_FILE: &str = "record.jsonl";

#[derive(clap::Args)]
#[command(next_help_heading = "History")]
pub(crate) struct HostArgs {
    /// The HTTP address of a host, whose history is meant
    #[arg(long, value_name = "URL")]
    pub(crate) url: Option<String>,
    /// The token for --url, from `pointsman token`
    #[arg(long, value_name = "TOKEN", env = "POINTSMAN_BEARER", hide_env_values = true)]
    bearer: Option<String>,
}

pub(crate) struct History(Http);

/// What is to be erased.
pub(crate) enum Target<'a> {
    /// A reference, and for an admin whose it is.
    Reference(&'a str, Option<&'a str>),
    Run(&'a str),
    Tenant(&'a str),
}

const NEEDS_A_HOST: &str = "history is read through a host, so give its address with --url";

impl HostArgs {
    pub(crate) fn open(&self) -> Result<History> {
        client_for(self.url.as_deref().context(NEEDS_A_HOST)?, self.bearer.as_deref()).map(History)
    }
}

impl super::WayArgs {
    pub(crate) fn history(&self) -> Result<History> {
        self.http(None)?.map(History).context(NEEDS_A_HOST)
    }
}

impl History {
    /// Gives `take` each entry, for as long as that says to go on.
    pub(crate) fn for_each(
        &self,
        query: &HistoryQuery,
        mut take: impl FnMut(HistoryEntry) -> Result<bool>,
    ) -> Result<()> {
        let HistoryQuery { reference, name, since, until, tenant, records, .. } = query.clone();
        let filters = [("ref", reference), ("name", name), ("since", since), ("until", until), ("tenant", tenant)];
        let mut after = None;
        loop {
            let paging = [("records", Some(records.to_string())), ("limit", Some("1000".to_owned())), ("after", after)];
            let page: HistoryPage =
                self.0.get(&Route { query: &[&filters[..], &paging].concat(), ..Route::below("history") })?;
            for entry in page.entries {
                if !take(entry)? {
                    return Ok(());
                }
            }
            let Some(next) = page.next else { return Ok(()) };
            after = Some(next);
        }
    }

    pub(crate) fn explanation(&self, id: &str, is_full: bool) -> Result<Value, Error> {
        self.0.get(&Route { name: Some(id), query: &[("full", Some(is_full.to_string()))], ..Route::below("history") })
    }

    /// Writes the rules of an entry beside a file of records, and gives its record.
    fn fetch(&self, id: &str, file: &Path) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Fetched {
            files: Files,
        }
        let Fetched { files } = self.0.get(&Route { name: Some(id), action: "/files", ..Route::below("history") })?;
        let (mut record, archive) = (Vec::new(), Archive::beside(file));
        for (name, bytes) in files.iter() {
            // What the host calls a file must not say where it lands, so each goes by its digest.
            match name.extension().and_then(|extension| extension.to_str()) {
                _ if name == Path::new(RECORD_FILE) => record = bytes.to_vec(),
                extension => _ = archive.put(bytes, if extension == Some("json") { "json" } else { "wasm" })?,
            }
        }
        Ok(record)
    }

    /// Writes the records that a query finds, or the one with this `id`, to a new file, and their rules beside it.
    /// Returns how many there are.
    pub(crate) fn save(&self, query: &HistoryQuery, id: Option<&str>, file: &Path) -> Result<usize> {
        let mut options = std::fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let created = options.write(true).create_new(true).open(file);
        let mut lines = BufWriter::new(created.with_context(|| format!("cannot make `{}`", file.display()))?);
        let mut write = |id: &str, text: &[u8]| -> Result<String> {
            let mut record = Record::parse(text).with_context(|| format!("the record of `{id}`"))?;
            id.clone_into(&mut record.pid);
            serde_json::to_writer(&mut lines, &record)?;
            Ok(writeln!(lines).map(|()| record.rules)?)
        };
        let (mut saved, mut left_out) = (0, 0);
        if let Some(id) = id {
            saved += write(id, &self.fetch(id, file)?).map(|_| 1)?;
        } else {
            // A run that ends between two pages is on both.
            let (mut setups, mut under_way) = (HashSet::new(), HashSet::new());
            self.for_each(
                &HistoryQuery { records: true, ..query.clone() },
                |HistoryEntry { id, status, record, .. }| {
                    let Some(record) = record else {
                        left_out += usize::from(status != RunStatus::Queued);
                        return Ok(true);
                    };
                    if !under_way.contains(&id) {
                        if setups.insert(write(&id, record.get().as_bytes())?) {
                            self.fetch(&id, file)?;
                        }
                        saved += 1;
                        under_way.extend(
                            matches!(status, RunStatus::Queued | RunStatus::Running | RunStatus::Waiting).then_some(id),
                        );
                    }
                    Ok(true)
                },
            )?;
        }
        if left_out > 0 {
            warn(format!(
                "{left_out} are left out, as they have no record, or use a rule or a flow that this token may not read"
            ));
        }
        Ok(lines.flush().map(|()| saved)?)
    }

    pub(crate) fn erase(&self, target: &Target, comment: Option<&str>) -> Result<Erased, Error> {
        let (top, name, reference, tenant) = match *target {
            Target::Reference(reference, tenant) => ("history", None, Some(reference), tenant),
            Target::Run(pid) => ("runs", Some(pid), None, None),
            Target::Tenant(name) => ("tenants", Some(name), None, None),
        };
        let query = [("ref", reference), ("tenant", tenant), ("comment", comment)]
            .map(|(key, value)| (key, value.map(str::to_owned)));
        self.0.delete(&Route { name, query: &query, ..Route::below(top) })
    }

    /// What a change to the rule of this name would do. `tell` hears how many decisions are done, and what share that is.
    pub(crate) fn effect(&self, name: &str, change: &Value, tell: impl Fn(u64, f64)) -> Result<Effects, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Line {
            Progress { decisions: u64, share: Option<f64> },
            Result(Effects),
            Error(Error),
        }
        let route = Route { name: Some(name), action: "/effect", ..Route::below("registry") };
        self.0.follow(&route, change, |line| match serde_json::from_str(line).map_err(Error::input)? {
            Line::Progress { decisions, share } => {
                tell(decisions, share.unwrap_or_default());
                Ok(None)
            }
            Line::Result(effects) => Ok(Some(effects)),
            Line::Error(why) => Err(why),
        })
    }
}
