//! JSON as rows for people: each value with its path and its type.

use std::collections::HashSet;

use serde_json::Value;

const MOST_ROWS: usize = 24;
const LONGEST_TEXT: usize = 160;

/// How much of large values to keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The first rows, and the start of each long text.
    Brief,
    /// Everything.
    Full,
}

/// One value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Where the value lies, such as `input.lines[0].sku`.
    pub path: String,
    /// `string`, `number`, `boolean`, `null`, `array`, `object`, or `missing`.
    pub kind: &'static str,
    /// The value, as JSON.
    pub value: String,
}

/// The first rows of some values.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rows {
    /// The rows that are shown.
    pub rows: Vec<Row>,
    /// How many are not.
    pub left_out: usize,
}

impl Detail {
    /// A text, cut to what fits.
    pub fn fit(self, mut text: String) -> String {
        if self == Self::Brief && text.len() > LONGEST_TEXT {
            text.truncate(text.floor_char_boundary(LONGEST_TEXT));
            text.push('…');
            text.shrink_to_fit();
        }
        text
    }

    /// A value as JSON, cut to what fits.
    pub fn show(self, value: Option<&Value>) -> String {
        value.map_or("nothing".to_owned(), |value| self.fit(value.to_string()))
    }
}

fn member(path: &str, name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || character == '_');
    if is_plain { format!("{path}.{name}") } else { format!("{path}[{}]", Value::from(name)) }
}

pub(crate) struct Lister {
    detail: Detail,
    listed: Rows,
    /// Values that were listed ahead of their turn, by address.
    done: HashSet<*const Value>,
}

impl Lister {
    pub(crate) fn new(detail: Detail) -> Self {
        Self { detail, listed: Rows::default(), done: HashSet::new() }
    }

    /// Lists what these names lead to, or that they lead nowhere.
    pub(crate) fn first(&mut self, root: &str, mut value: &Value, names: &[impl AsRef<str>]) {
        let mut path = root.to_owned();
        for name in names.iter().map(AsRef::as_ref) {
            let Value::Object(members) = value else { break };
            path = member(&path, name);
            let Some(inner) = members.get(name) else {
                if self.listed.rows.iter().all(|row| row.path != path) {
                    self.push(|| Row { path, kind: "missing", value: String::new() });
                }
                return;
            };
            value = inner;
        }
        self.all(&path, value);
        self.done.insert(value);
    }

    pub(crate) fn all(&mut self, path: &str, value: &Value) {
        let detail = self.detail;
        let is_full = self.is_full();
        let inner = |path: &dyn Fn() -> String| if is_full { String::new() } else { path() };
        match value {
            _ if self.done.contains(&std::ptr::from_ref(value)) => {}
            Value::Object(members) if !members.is_empty() => {
                members.iter().for_each(|(name, value)| self.all(&inner(&|| member(path, name)), value));
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().enumerate().for_each(|(at, item)| self.all(&inner(&|| format!("{path}[{at}]")), item));
            }
            _ => self.push(|| {
                let kind = pointsman_base::json::type_of(value).rsplit(' ').next().unwrap_or_default();
                Row { path: detail.fit(path.to_owned()), kind, value: detail.fit(value.to_string()) }
            }),
        }
    }

    fn is_full(&self) -> bool {
        self.detail == Detail::Brief && self.listed.rows.len() >= MOST_ROWS
    }

    fn push(&mut self, row: impl FnOnce() -> Row) {
        if self.is_full() { self.listed.left_out += 1 } else { self.listed.rows.push(row()) }
    }

    pub(crate) fn finish(self) -> Rows {
        self.listed
    }
}
