//! The flags of the commands that read or write records.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use pointsman::author::{Selection, Workbench};
use pointsman::document::JsonPath;

use pointsman::server::HistoryQuery;

use super::palette::PaletteArgs;
use super::sandbox::default_sandbox;
use crate::registry::HostArgs;
use crate::terminal::{DIM, paint, say};

const HEADING: &str = "Which records";

#[derive(clap::Args)]
pub(crate) struct SelectArgs {
    /// Files that --record wrote. Their folder `pointsman-rules` must lie beside them. With --url, history is read instead
    #[arg(value_name = "RECORD", required_unless_present = "url", conflicts_with = "url")]
    files: Vec<PathBuf>,
    /// Only what history has under this `Pointsman-Ref`
    #[arg(long = "ref", value_name = "REF", requires = "url", help_heading = HEADING)]
    reference: Option<String>,
    /// Only the run with this id
    #[arg(long, help_heading = HEADING)]
    pid: Option<String>,
    /// Only runs whose first context has this value. May be repeated
    #[arg(long = "where", value_name = "PATH=VALUE", value_parser = condition, help_heading = HEADING)]
    conditions: Vec<(JsonPath, String)>,
    /// Only runs from this instant on, or from this long ago, such as `7d`
    #[arg(long, value_name = "WHEN", value_parser = Selection::instant, help_heading = HEADING)]
    since: Option<SystemTime>,
    /// Only runs before this instant, or before this long ago
    #[arg(long, value_name = "WHEN", value_parser = Selection::instant, help_heading = HEADING)]
    until: Option<SystemTime>,
    #[command(flatten)]
    host: HostArgs,
}

/// Files of records. Those that came from history are removed when this is dropped.
pub(crate) struct RecordFiles {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) download: Option<tempfile::TempDir>,
}

#[derive(clap::Args)]
pub(crate) struct ChangeArgs {
    /// A changed flow, canvas or rule. NAME is the flow's id, or for a rule its name in the registry, a node's id or a
    /// package's name [default: the flow's own id, or the rule file's stem]. May be repeated
    #[arg(long, value_name = "[NAME=]FILE")]
    pub(crate) with: Vec<String>,
    #[command(flatten)]
    palette: PaletteArgs,
}

fn condition(text: &str) -> Result<(JsonPath, String), &'static str> {
    // A filter in the path, and the value, may hold `=` too.
    let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let found = splits.find_map(|(path, value)| Some((Selection::path(path).ok()?, value.to_owned())));
    found.ok_or("it must be like `order.id=A-17`")
}

pub(crate) fn file_to_record_to(text: &str) -> Result<PathBuf, &'static str> {
    if text == "-" { Err("it must be a file, as the rules are kept beside it") } else { Ok(text.into()) }
}

/// Says so if the record that was taken is only the last of several.
pub(crate) fn tell_of_choice(matching: usize) {
    if matching > 1 {
        say(paint(DIM, format!("this is the last of {matching} records; --pid or --where picks another")));
    }
}

impl SelectArgs {
    pub(crate) fn open(&self) -> Result<RecordFiles> {
        if self.host.url.is_none() {
            return Ok(RecordFiles { paths: self.files.clone(), download: None });
        }
        let folder = tempfile::Builder::new().prefix("pointsman-").tempdir()?;
        let [since, until] =
            [self.since, self.until].map(|time| time.map(|time| humantime::format_rfc3339(time).to_string()));
        let (query, file) = (
            HistoryQuery { reference: self.reference.clone(), since, until, ..HistoryQuery::default() },
            folder.path().join("history"),
        );
        let id = self.pid.as_deref().filter(|_| self.reference.is_none());
        ensure!(self.host.open()?.save(&query, id, &file)? > 0, "found no record in history that matches");
        Ok(RecordFiles { paths: vec![file], download: Some(folder) })
    }
    pub(crate) fn selection(&self) -> Selection {
        let conditions = self.conditions.iter().map(|(path, value)| (path.clone(), value.as_str().into())).collect();
        Selection { pid: self.pid.clone(), flow: None, conditions, since: self.since, until: self.until }
    }
}

impl ChangeArgs {
    pub(crate) fn bench(&self) -> Result<Workbench> {
        self.palette.bench(&default_sandbox()?)
    }
}
