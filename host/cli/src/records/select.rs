//! Which records a command is about.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use pointsman::document::JsonPath;
use pointsman::record::{Record, Unreadable};
use pointsman_base::json;
use serde_json::Value;

use super::{Place, RecordFiles};
use crate::options::json_path;
use crate::terminal::{DIM, paint, say, warn};

const MOST_WARNINGS: usize = 5;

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
    #[arg(long, value_name = "WHEN", value_parser = when, help_heading = HEADING)]
    since: Option<SystemTime>,
    /// Only runs before this instant, or before this long ago
    #[arg(long, value_name = "WHEN", value_parser = when, help_heading = HEADING)]
    until: Option<SystemTime>,
}

const HEADING: &str = "Which records";

fn condition(text: &str) -> Result<(JsonPath, String), &'static str> {
    // A filter in the path, and the value, may hold `=` too.
    let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let found = splits.find_map(|(path, value)| Some((json_path(path).ok()?, value.to_owned())));
    found.ok_or("it must be like `order.id=A-17`")
}

fn when(text: &str) -> Result<SystemTime, &'static str> {
    let instant = |text: &str| pointsman::parse_instant(text).ok();
    let ago = || SystemTime::now().checked_sub(pointsman_flow::spans::parse_duration(text).ok()?);
    let parsed = instant(text).or_else(|| instant(&format!("{text}T00:00:00Z"))).or_else(ago);
    parsed.ok_or("it must be like `2030-01-02`, `2030-01-02T03:04:05Z` or `7d`")
}

impl SelectArgs {
    pub(crate) fn wants(&self, record: &Record) -> bool {
        let holds = |(path, text): &(JsonPath, String)| {
            let typed = json::parse::<Value>(text).ok();
            let is_it = |found: &Value| found == text || typed.as_ref().is_some_and(|typed| json::same(typed, found));
            path.find_all(&record.context).into_iter().any(is_it)
        };
        self.pid.as_ref().is_none_or(|pid| *pid == record.pid)
            && self.since.is_none_or(|since| record.instant >= since)
            && self.until.is_none_or(|until| record.instant < until)
            && self.conditions.iter().all(holds)
    }

    pub(crate) fn none_found(&self) -> String {
        let is_narrowed = self.pid.is_some() || !self.conditions.is_empty() || self.since.or(self.until).is_some();
        let names: Vec<_> = self.files.iter().map(|file| crate::files::name(file)).collect();
        format!("found no record{} in {}", if is_narrowed { " that matches" } else { "" }, names.join(", "))
    }

    /// The last that is wanted.
    pub(crate) fn last(&self) -> Result<(Place<'_>, Record)> {
        let mut lines = RecordFiles::of(&self.files);
        let mut last = None;
        let mut wanted = 0;
        let mut skipped = 0;
        while let Some((place, line)) = lines.next()? {
            match line.parse() {
                Ok(record) if self.wants(&record) => {
                    last = Some((place, record));
                    wanted += 1;
                }
                Ok(_) => {}
                Err(why) => {
                    skipped += 1;
                    match why {
                        _ if skipped > MOST_WARNINGS => {}
                        Unreadable::Cut => warn(format!("{place} is cut off, and is left out")),
                        Unreadable::Malformed(why) => warn(format!("{place} is no record: {why}")),
                    }
                }
            }
        }
        if skipped > MOST_WARNINGS {
            warn(format!("{skipped} lines in all are left out"));
        }
        if wanted > 1 {
            say(paint(DIM, format!("this is the last of {wanted} records; --pid or --where picks another")));
        }
        last.with_context(|| self.none_found())
    }
}
