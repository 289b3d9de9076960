//! Rules that decide by rows: which rows decided a call, and the tags in a value that lists rows.

use std::sync::OnceLock;

use pointsman_base::json::{self, excerpt};
use pointsman_base::room;
use pointsman_sandbox::{Executor, Program};
use pointsman_tables::{DEFAULT_TAG, SheetAccount};
use serde_json::{Value, json};

use crate::{Call, Error, ErrorKind, Language, Source, operator_of};

/// Where a rule's rows are, if it has any.
pub(crate) enum Rows {
    None,
    /// It is a table. Its twin, whose value is the account of a call, is compiled when a call is first explained.
    OfTable(OnceLock<Option<Box<Program>>>),
    /// It is the palette's `decision_table`, whose rows come in its data.
    InForm,
}

impl Rows {
    pub(crate) fn of(source: Option<&Source>) -> Self {
        match source {
            Some(source) if source.language() == Language::Table => Self::OfTable(OnceLock::new()),
            Some(source) if operator_of(source) == Some("decision_table") => Self::InForm,
            _ => Self::None,
        }
    }

    /// Makes the call again in a way that shows which rows decide it.
    pub(crate) fn deciding(&self, program: &Program, executor: &Executor, call: &Call) -> Option<Vec<SheetAccount>> {
        let value = |program: &Program, call: &Call| {
            let evaluation = program.value(call);
            room::spend(evaluation.fuel).ok().and(evaluation.outcome.ok()?)
        };
        match self {
            Self::None => None,
            Self::OfTable(twin) => {
                let compile = || executor.compile(&program.source()?.clone().for_coverage(&[])).ok().map(Box::new);
                let data = program.data_for(call.given_data()).ok()?;
                json::parse(&value(twin.get_or_init(compile).as_ref()?, &call.clone().data(&data))?).ok()
            }
            Self::InForm => {
                let mut form: Value = json::parse(call.given_data()).ok()?;
                for (number, row) in (1..).zip(form.get_mut("rows")?.as_array_mut()?) {
                    row.as_object_mut()?.insert("outputs".to_owned(), json!({"row": number}));
                }
                let value: Value = json::parse(&value(program, &call.clone().data(&form.to_string()))?).ok()?;
                let rows = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
                let rows = rows.iter().filter_map(|row| row["row"].as_u64()?.try_into().ok()).collect();
                Some(vec![SheetAccount { rows, ..SheetAccount::default() }])
            }
        }
    }
}

fn plain_tags(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(tag) => Some(vec![tag.clone()]),
        Value::Bool(tag) => Some(vec![tag.to_string()]),
        Value::Array(tags) => tags.iter().map(|tag| tag.as_str().map(str::to_owned)).collect(),
        _ => None,
    }
}

fn tags_of_rows(rows: &[Value]) -> Option<Vec<String>> {
    let mut seen = std::collections::HashSet::new();
    let mut tags = rows.iter().map(|row| plain_tags(&row["tags"])).collect::<Option<Vec<_>>>()?.concat();
    tags.retain(|tag| seen.insert(tag.clone()));
    Some(if rows.is_empty() { vec![DEFAULT_TAG.to_owned()] } else { tags })
}

/// The tags in a rule's value, for a caller that wants both from one evaluation. An undefined value has none.
pub(crate) fn tags_in(text: Option<&str>, rows: &Rows) -> Result<Vec<String>, Error> {
    let has_rows = !matches!(rows, Rows::None);
    let Some(text) = text else { return Ok(Vec::new()) };
    let value: Value =
        json::parse(text).map_err(|why| Error::of(ErrorKind::Result, format!("in the result, {why}")))?;
    let tags = match &value {
        Value::Object(members) => members.get("tags").and_then(plain_tags),
        Value::Array(rows) if has_rows && rows.iter().all(Value::is_object) => tags_of_rows(rows),
        plain => plain_tags(plain),
    };
    tags.ok_or_else(|| {
        let wanted = "tags are a list of strings, a string or a boolean, alone or as the member `tags` of an object";
        Error::of(ErrorKind::Result, format!("the result is `{}`, but {wanted}", excerpt(text)))
    })
}
