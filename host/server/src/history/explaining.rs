//! From a record to its explanation, and to the files that it needs. It all blocks.

use std::collections::HashMap;
use std::sync::Arc;

use pointsman_author::{Explanation, Telling};
use pointsman_base::{Error, ErrorKind, json};
use pointsman_rules::Files;
use pointsman_runner::{Archive, Record, RecordedFlow, Setup, hosting};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entry::HistoryEntry;
use super::finding::Past;
use crate::access::Names;
use crate::driver::Awaited;
use crate::durable::RunStatus;
use crate::host::shared::Shared;

/// Why one call or run went as it did.
#[derive(Serialize, ToSchema)]
pub(crate) struct Explained {
    #[serde(flatten)]
    entry: HistoryEntry,
    #[serde(flatten)]
    explanation: Explanation,
    /// What it waits for, if it is waiting.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waits: Vec<Awaited>,
}

/// The rules and flows that a caller may read. It may only call those that the operator shares with it.
pub(crate) struct Reach {
    pub(crate) prefix: String,
    pub(crate) names: Names,
}

impl Reach {
    fn includes(&self, name: &str) -> bool {
        name.starts_with(&self.prefix) && self.names.include(name)
    }

    fn includes_all_of(&self, setup: &Setup) -> bool {
        let rules = setup.flows.iter().flat_map(|flow| &flow.nodes).filter_map(|node| Some(node.rule_origin()?.0));
        setup.flows.iter().map(|flow| flow.uuid.as_str()).chain(rules).all(|name| self.includes(name))
    }
}

fn setup_named(host: &Shared, digest: &str) -> Result<(Setup, Vec<u8>), Error> {
    let bytes = host.catalog.shelf().bytes(digest).map_err(|why| match why.kind {
        ErrorKind::NotFound => Error::of(ErrorKind::NotFound, "the rules that it ran with are no longer stored"),
        _ => why,
    })?;
    Ok((Setup::parse(&bytes)?, bytes))
}

/// The flow that the records with this setup were made with.
pub(crate) fn recorded_flow(host: &Shared, digest: &str) -> Result<RecordedFlow, Error> {
    let (Setup { engine, limits, flows, .. }, bytes) = setup_named(host, digest)?;
    let flow = host.catalog.shelf().recorded_flow(digest, flows, &bytes)?;
    Ok(RecordedFlow::unchanged(hosting::under(flow, &Arc::new(limits)), engine == host.history.setups.engine))
}

fn rules_of(record: &[u8]) -> Result<String, Error> {
    #[derive(Deserialize)]
    struct Outline {
        rules: String,
    }
    serde_json::from_slice(record).map(|Outline { rules }| rules).map_err(Error::input)
}

pub(crate) fn explain(
    host: &Shared,
    past: Past,
    record: Option<&[u8]>,
    reach: &Reach,
    telling: Telling,
) -> Result<Explained, Error> {
    let entry = past.heading.listed(&past.id);
    let told = |record: &[u8]| {
        let mut record = Record::parse(record).map_err(Error::input)?;
        record.pid.clone_from(&past.id);
        Explanation::of(&record, &recorded_flow(host, &record.rules)?, telling)
    };
    let untold = |why: Option<String>| {
        let title =
            format!("{} {} of {}", if past.heading.pid.is_some() { "Run" } else { "Call" }, entry.id, entry.name);
        let summary =
            entry.at.iter().cloned().chain([serde_json::json!(entry.status).as_str().unwrap_or_default().to_owned()]);
        Explanation::without_steps(title, Vec::from_iter(summary).join(", "), why)
    };
    let mut explanation = match record.map(told) {
        Some(Err(why)) if why.kind == ErrorKind::NotFound => untold(Some(why.message)),
        Some(told) => told?,
        None if matches!(entry.status, RunStatus::Queued | RunStatus::Running) => untold(None),
        None => {
            let why = "it has no record, as it never began, was too large for one, or began under an earlier release";
            untold(Some(why.to_owned()))
        }
    };
    for step in &mut explanation.steps {
        if !step.rule.iter().chain([&step.flow]).all(|name| reach.includes(name)) {
            step.conceal();
        }
    }
    explanation.drawing.iter_mut().for_each(|drawing| drawing.conceal(|name| reach.includes(name)));
    Ok(Explained { entry, explanation, waits: past.waits })
}

/// Takes out each record that shows the inside of a rule or a flow which the caller may not read.
pub(crate) fn without_foreign_records(host: &Shared, entries: &mut [HistoryEntry], reach: &Reach) -> Result<(), Error> {
    let mut verdicts = HashMap::new();
    for entry in entries {
        let Some(digest) = entry.record.as_ref().map(|record| rules_of(record.get().as_bytes())).transpose()? else {
            continue;
        };
        if !verdicts.contains_key(&digest) {
            let is_own = match setup_named(host, &digest) {
                Err(why) if why.kind == ErrorKind::NotFound => false,
                setup => reach.includes_all_of(&setup?.0),
            };
            verdicts.insert(digest.clone(), is_own);
        }
        entry.record.take_if(|_| !verdicts[&digest]);
    }
    Ok(())
}

/// A record as the file `record.jsonl`, with the folder of rules that belongs beside it.
pub(crate) fn files_of(host: &Shared, id: &str, record: Option<Vec<u8>>, reach: &Reach) -> Result<Files, Error> {
    const FILE: &str = "record.jsonl";
    let record =
        record.ok_or_else(|| Error::of(ErrorKind::NotFound, format!("`{}` has no record", json::excerpt(id))))?;
    let (digest, archive) = (rules_of(&record)?, Archive::among(&Files::default(), FILE.as_ref()));
    let (setup, bytes) = setup_named(host, &digest)?;
    if !reach.includes_all_of(&setup) {
        return Err(Error::of(ErrorKind::Forbidden, "it uses a rule or a flow that this token may not read"));
    }
    let mut named = HashMap::from([(FILE.into(), record), (archive.place_of(&digest, true)?, bytes)]);
    for rule in std::collections::BTreeSet::from_iter(setup.named_rules()) {
        named.insert(archive.place_of(rule, false)?, host.catalog.shelf().bytes(rule)?);
        // They are written out in base64.
        pointsman_base::room::need(|| 3 * named.values().map(Vec::len).sum::<usize>())?;
    }
    Files::in_memory(named)
}
