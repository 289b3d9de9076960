//! The tags in a rule's value, for a caller that wants both from one evaluation.

use pointsman_base::json::{self, excerpt};
use pointsman_tables::DEFAULT_TAG;
use serde_json::Value;

use crate::{Error, ErrorKind, Source};

impl Source {
    /// Whether it is a table or the palette's `decision_table`, whose value may be a list of the rows that fit.
    pub(crate) fn has_rows(&self) -> bool {
        self.runs_a_table() || self.operator() == Some("decision_table")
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

/// An undefined value has no tags.
pub(crate) fn tags_in(text: Option<&str>, has_rows: bool) -> Result<Vec<String>, Error> {
    let Some(text) = text else { return Ok(Vec::new()) };
    let value: Value =
        json::parse(text).map_err(|why| Error::new(ErrorKind::Result, format!("in the result, {why}")))?;
    let tags = match &value {
        Value::Object(members) => members.get("tags").and_then(plain_tags),
        Value::Array(rows) if has_rows && rows.iter().all(Value::is_object) => tags_of_rows(rows),
        plain => plain_tags(plain),
    };
    tags.ok_or_else(|| {
        let wanted = "tags are a list of strings, a string or a boolean, alone or as the member `tags` of an object";
        Error::new(ErrorKind::Result, format!("the result is `{}`, but {wanted}", excerpt(text)))
    })
}
