//! `op`, with the placeholders in its top-level strings.

use pointsman_base::{Error, Setting};
use serde_json::{Map, Value};

use crate::caps::Caps;
use crate::context::{Fault, Resolved};
use crate::path::{self, Budget, JsonPath, Location};

/// What is filled in is copied as it is quoted, joined and put into its envelope.
const COPIES: usize = 4;

#[derive(Debug, Clone, Default)]
pub(crate) struct Template(Vec<(String, Member)>);

#[derive(Debug, Clone)]
enum Member {
    Constant(Value),
    Whole(JsonPath),
    /// Each placeholder with the text before it, then the text after the last.
    Text(Vec<(String, JsonPath)>, String),
    List(Vec<Member>),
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
        Self::parse_with(op, Member::parse)
    }

    /// A wait's `from` is a list, whose items may be placeholders too.
    pub(crate) fn of_wait(op: &Map<String, Value>) -> Result<Self, Error> {
        Self::parse_with(op, |value| match value {
            Value::Array(items) => items.iter().map(Member::parse).collect::<Result<_, _>>().map(Member::List),
            other => Member::parse(other),
        })
    }

    fn parse_with(op: &Map<String, Value>, parse: fn(&Value) -> Result<Member, Error>) -> Result<Self, Error> {
        let member = |(name, value): (&String, &Value)| {
            Ok((name.clone(), parse(value).map_err(|why| Error::input(format!("in `op.{name}`, {why}")))?))
        };
        op.iter().map(member).collect::<Result<_, Error>>().map(Self)
    }

    /// Fills the template in, and gives JSON. A value that is put in is never scanned again, because the placeholders
    /// were found before.
    pub(crate) fn render(
        &self,
        root: &Value,
        this: &Location,
        caps: &Caps,
        budget: &mut Budget,
    ) -> Result<String, Fault> {
        let mut room = caps.context_bytes;
        let mut resolve = |path, is_in_text: bool| {
            let resolved = Resolved::new(root, path, this, caps, budget)?;
            let text = resolved.as_str().filter(|_| is_in_text).map_or_else(|| resolved.json(), str::to_owned);
            let too_large = || {
                Fault::Cap(format!(
                    "`op` grows larger than the limit on the context ({})",
                    caps.name_of(Setting::ContextSize)
                ))
            };
            room = room.checked_sub(text.len()).ok_or_else(too_large)?;
            pointsman_base::room::need(|| COPIES * (caps.context_bytes - room)).map_err(|_| Fault::Ended)?;
            Ok::<_, Fault>(text)
        };
        let mut members = Vec::new();
        for (name, member) in &self.0 {
            members.push(format!("{}:{}", Value::from(name.as_str()), member.render(&mut resolve)?));
        }
        Ok(format!("{{{}}}", members.join(",")))
    }
}

impl Member {
    /// Gives JSON. `resolve` is told whether its placeholder stands within a text.
    fn render<'a>(
        &'a self,
        resolve: &mut impl FnMut(&'a JsonPath, bool) -> Result<String, Fault>,
    ) -> Result<String, Fault> {
        Ok(match self {
            Self::Constant(value) => value.to_string(),
            Self::Whole(path) => resolve(path, false)?,
            Self::Text(parts, end) => {
                let mut text = String::new();
                for (before, path) in parts {
                    text.extend([before.as_str(), &resolve(path, true)?]);
                }
                Value::from(text + end).to_string()
            }
            Self::List(items) => {
                format!("[{}]", items.iter().map(|item| item.render(resolve)).collect::<Result<Vec<_>, _>>()?.join(","))
            }
        })
    }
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
