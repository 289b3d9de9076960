//! `op`, with the placeholders in its top-level strings.

use pointsman_base::{Error, Setting};
use serde_json::{Map, Value};

use crate::caps::Caps;
use crate::context::{self, Fault};
use crate::path::{self, JsonPath, Location};

#[derive(Debug, Clone, Default)]
pub(crate) struct Template(Vec<(String, Member)>);

#[derive(Debug, Clone)]
enum Member {
    Constant(Value),
    Whole(JsonPath),
    /// Each placeholder with the text before it, then the text after the last.
    Text(Vec<(String, JsonPath)>, String),
}

/// The first placeholder: the text before it, its path, and the text after it.
/// Braces around anything that does not start like a path are only text.
pub(crate) fn split(text: &str) -> Option<(&str, &str, &str)> {
    let opens_path = |at: &usize| {
        let inside = text[*at + 1..].strip_prefix('{').unwrap_or_default().trim_start();
        path::starts_with_this(inside)
            || inside.strip_prefix('$').is_some_and(|rest| rest.trim_start().starts_with(['.', '[', '}']))
    };
    let open = text.match_indices('{').map(|(at, _)| at).find(opens_path)?;
    let rest = &text[open + 2..];
    let close = path::unquoted(rest).map(|(at, _)| at).find(|at| rest[*at..].starts_with("}}"))?;
    Some((&text[..open], &rest[..close], &rest[close + 2..]))
}

impl Template {
    pub(crate) fn parse(op: &Map<String, Value>) -> Result<Self, Error> {
        let member = |(name, value): (&String, &Value)| {
            Ok((name.clone(), Member::parse(value).map_err(|why| Error::input(format!("in `op.{name}`, {why}")))?))
        };
        op.iter().map(member).collect::<Result<_, Error>>().map(Self)
    }

    /// A substituted value is never scanned again, because the placeholders were found before.
    pub(crate) fn render(&self, root: &Value, this: &Location, caps: &Caps) -> Result<Value, Fault> {
        let mut room = caps.context_bytes;
        let mut resolve = |path| {
            let (value, _) = context::resolve(root, path, this, caps)?;
            let too_large =
                || Fault::Cap(format!("`op` grows larger than the limit on the context ({})", Setting::ContextSize));
            room = room.checked_sub(context::measure(&value).bytes).ok_or_else(too_large)?;
            Ok::<_, Fault>(value)
        };
        let mut op = Map::new();
        for (name, member) in &self.0 {
            let value = match member {
                Member::Constant(value) => value.clone(),
                Member::Whole(path) => resolve(path)?,
                Member::Text(parts, end) => {
                    let mut text = String::new();
                    for (before, path) in parts {
                        let value = resolve(path)?;
                        text.extend([before, value.as_str().unwrap_or(&value.to_string())]);
                    }
                    (text + end).into()
                }
            };
            op.insert(name.clone(), value);
        }
        Ok(op.into())
    }
}

impl Member {
    fn parse(value: &Value) -> Result<Self, Error> {
        let mut parts = Vec::new();
        let mut rest = value.as_str().unwrap_or_default();
        while let Some((before, path, after)) = split(rest) {
            parts.push((before.to_owned(), JsonPath::parse(path).map_err(Error::input)?));
            rest = after;
        }
        Ok(match &parts[..] {
            [] => Self::Constant(value.clone()),
            [(before, path)] if before.is_empty() && rest.is_empty() => Self::Whole(path.clone()),
            _ => Self::Text(parts, rest.to_owned()),
        })
    }
}

/// Whether a text holds a placeholder, such as `{{$.a}}`.
pub fn has_placeholder(text: &str) -> bool {
    split(text).is_some()
}
