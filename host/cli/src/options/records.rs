//! The flags of the commands that read or write records.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use pointsman::author::{Selection, Workbench};
use pointsman::document::JsonPath;

use super::palette::PaletteArgs;
use super::sandbox::default_sandbox;
use crate::terminal::{DIM, paint, say};

const HEADING: &str = "Which records";

#[derive(clap::Args)]
pub(crate) struct SelectArgs {
    /// Files that --record wrote. Their folder `pointsman-rules` must lie beside them
    #[arg(value_name = "RECORD", required = true)]
    pub(crate) files: Vec<PathBuf>,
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
}

#[derive(clap::Args)]
pub(crate) struct ChangeArgs {
    /// A changed flow, canvas or rule. NAME is the flow's id, or a node's id or package's name for a rule
    /// [default: the flow's own id, or the rule file's stem]. May be repeated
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
    pub(crate) fn selection(&self) -> Selection {
        let conditions = self.conditions.iter().map(|(path, value)| (path.clone(), value.as_str().into())).collect();
        Selection { pid: self.pid.clone(), conditions, since: self.since, until: self.until }
    }
}

impl ChangeArgs {
    pub(crate) fn bench(&self) -> Result<Workbench> {
        self.palette.bench(&default_sandbox()?)
    }
}
