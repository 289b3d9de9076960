use std::collections::VecDeque;
use std::path::PathBuf;

use pointsman_base::{Error, json, room};
use pointsman_flow::run::Status;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RecordFiles, Selection};
use crate::{Operation, Workbench};

const MOST_LISTED: usize = 200;
/// On a host, a line costs this much fuel for each of its bytes.
const FUEL_PER_BYTE: u64 = 100;

/// List the runs and calls in files of records
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ListRecords {
    /// Files of records.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// Which records are meant.
    #[cfg_attr(feature = "openapi", schema(default = json!({})))]
    pub select: Selection,
    /// Only those that ended as `completed`, `failed` or `stopped`.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub status: Option<Status>,
    /// Only those that have this as their pid, or as a value anywhere in their first context.
    pub holding: Option<String>,
}

/// Some records.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ListedRecords {
    /// The last 200 that were meant, with the last of them first.
    pub records: Vec<ListedRecord>,
    /// How many were meant.
    pub matching: usize,
    /// How many lines are no record.
    pub unreadable: usize,
    /// Which is the first of those, and why.
    pub first_unreadable: Option<String>,
}

/// One run or call.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ListedRecord {
    /// Its id.
    pub pid: String,
    /// The id of its flow.
    pub flow: String,
    /// When it began, in RFC 3339.
    pub at: String,
    /// How it ended, unless it was still under way.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub status: Option<Status>,
}

fn holds(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, wanted)),
        Value::Object(members) => members.values().any(|member| holds(member, wanted)),
        Value::String(text) => text == wanted,
        Value::Number(number) => number.to_string() == wanted,
        Value::Null | Value::Bool(_) => false,
    }
}

impl Operation for ListRecords {
    const NAME: &str = "records";
    type Output = ListedRecords;

    fn run(&self, bench: &Workbench) -> Result<ListedRecords, Error> {
        bench.make_room_to_run(0)?;
        let mut lines = RecordFiles::of(&bench.files, &self.paths)?;
        let (mut last, mut matching, mut unreadable) = (VecDeque::new(), 0, 0);
        let mut first_unreadable = None;
        while let Some((_, line)) = lines.next()? {
            room::spend(FUEL_PER_BYTE * line.bytes.len() as u64)?;
            let record = match line.parse() {
                Ok(record) => record,
                Err(why) => {
                    unreadable += 1;
                    first_unreadable.get_or_insert_with(|| format!("line {}: {why}", line.number));
                    continue;
                }
            };
            let is_meant = self.select.wants(&record)
                && self.status.is_none_or(|status| Some(status) == record.status())
                && self.holding.as_ref().is_none_or(|text| *text == record.pid || holds(&record.context, text));
            if is_meant {
                let (at, status) = (humantime::format_rfc3339_seconds(record.instant).to_string(), record.status());
                last.push_front(ListedRecord { pid: record.pid, flow: record.flow, at, status });
                last.truncate(MOST_LISTED);
                matching += 1;
            }
        }
        Ok(ListedRecords { records: last.into(), matching, unreadable, first_unreadable })
    }
}
