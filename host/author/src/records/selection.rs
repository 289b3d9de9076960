use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pointsman_base::{Error, files, json};
use pointsman_flow::JsonPath;
use pointsman_flow::spans::parse_duration;
use pointsman_rules::{Files, parse_instant};
use pointsman_runner::{Record, Unreadable};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::lines::RecordFiles;

const MOST_WARNINGS: usize = 5;

/// Which records an operation is about. The default is all of them.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// Only the run with this id.
    pub pid: Option<String>,
    /// Only the runs of the flow with this id.
    pub flow: Option<String>,
    /// Only the runs whose first context has each of these values, by a path such as `order.id`.
    #[serde(rename = "where", deserialize_with = "conditions")]
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub conditions: Vec<(JsonPath, Value)>,
    /// Only the runs from this instant or day on, or from this long ago, such as `7d`.
    #[serde(deserialize_with = "instant")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub since: Option<SystemTime>,
    /// Only the runs before this instant or day, or before this long ago.
    #[serde(deserialize_with = "instant")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub until: Option<SystemTime>,
}

/// The last record that a selection wants.
#[derive(Debug)]
#[non_exhaustive]
pub struct Chosen<'a> {
    /// The record itself.
    pub record: Record,
    /// The file that it is in.
    pub file: &'a Path,
    /// Its line there, counted from 1.
    pub line: u64,
    /// How many records the selection wanted.
    pub matching: usize,
    /// Sentences on the lines that could not be read.
    pub warnings: Vec<String>,
}

fn conditions<'de, D: Deserializer<'de>>(parser: D) -> Result<Vec<(JsonPath, Value)>, D::Error> {
    let read = |(path, value): (String, Value)| Ok((Selection::path(&path).map_err(serde::de::Error::custom)?, value));
    json::or_default::<_, Map<String, Value>>(parser)?.into_iter().map(read).collect()
}

fn instant<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<SystemTime>, D::Error> {
    Option::<String>::deserialize(parser)?
        .map(|text| Selection::instant(&text).map_err(serde::de::Error::custom))
        .transpose()
}

impl Selection {
    /// Reads a path, which may be written as `$.card.number` or as `card.number`.
    pub fn path(text: &str) -> Result<JsonPath, Error> {
        JsonPath::parse(&if text.starts_with('$') { text.to_owned() } else { format!("$.{text}") })
            .map_err(Error::input)
    }

    /// Reads an instant, a day, or how long ago something was.
    pub fn instant(text: &str) -> Result<SystemTime, Error> {
        let ago = || SystemTime::now().checked_sub(parse_duration(text).ok()?);
        let parsed = parse_instant(text).or_else(|_| parse_instant(&format!("{text}T00:00:00Z"))).ok().or_else(ago);
        parsed.ok_or_else(|| Error::input("it must be like `2030-01-02`, `2030-01-02T03:04:05Z` or `7d`"))
    }

    pub(crate) fn wants(&self, record: &Record) -> bool {
        let holds = |(path, wanted): &(JsonPath, Value)| {
            // A command line has only text, in which `17` may mean the number.
            let typed = wanted.as_str().and_then(|text| json::parse::<Value>(text).ok());
            let is_it = |found: &Value| typed.iter().chain([wanted]).any(|wanted| json::same(wanted, found));
            path.find_all(&record.context).into_iter().any(is_it)
        };
        self.pid.as_ref().is_none_or(|pid| *pid == record.pid)
            && self.flow.as_ref().is_none_or(|flow| *flow == record.flow)
            && self.since.is_none_or(|since| record.instant >= since)
            && self.until.is_none_or(|until| record.instant < until)
            && self.conditions.iter().all(holds)
    }

    /// The error for files in which nothing was wanted. `warnings` may tell why.
    pub(crate) fn none_in(&self, paths: &[PathBuf], warnings: &[String]) -> Error {
        let is_narrowed = self.pid.is_some()
            || self.flow.is_some()
            || !self.conditions.is_empty()
            || self.since.or(self.until).is_some();
        let names = Vec::from_iter(paths.iter().map(|path| files::name(path))).join(", ");
        let message = format!("found no record{} in {names}", if is_narrowed { " that matches" } else { "" });
        Error::input([warnings, &[message]].concat().join("\n"))
    }

    /// Reads these files of records, and gives the last record that is wanted.
    pub fn last<'a>(&self, files: &'a Files, paths: &'a [PathBuf]) -> Result<Chosen<'a>, Error> {
        let mut lines = RecordFiles::of(files, paths)?;
        let (mut last, mut matching, mut skipped, mut warnings) = (None, 0, 0, Vec::new());
        while let Some((position, line)) = lines.next()? {
            match line.parse() {
                Ok(record) if self.wants(&record) => {
                    last = Some((position, record));
                    matching += 1;
                }
                Ok(_) => {}
                Err(why) => {
                    skipped += 1;
                    warnings.extend((skipped <= MOST_WARNINGS).then(|| match why {
                        Unreadable::Cut => format!("{position} is cut off, and is left out"),
                        Unreadable::Malformed(why) => format!("{position} is no record: {why}"),
                    }));
                }
            }
        }
        warnings.extend((skipped > MOST_WARNINGS).then(|| format!("{skipped} lines in all are left out")));
        let (position, record) = last.ok_or_else(|| self.none_in(paths, &warnings))?;
        Ok(Chosen { record, file: position.file, line: position.line, matching, warnings })
    }
}

impl Chosen<'_> {
    /// Where the record stands, as `runs.jsonl:7`.
    pub fn position(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }
}
