//! Subjects, topics and headers. Text that does not fit one is refused, never repaired.

use std::collections::BTreeMap;

use pointsman_base::{Error, nearest};
use serde::Deserialize;

/// What every plugin's `subject_prefix` starts with.
pub const PLUGIN_PREFIX: &str = "inflow.cpu.";
const RESERVED: [&str; 4] = ["$", "_INBOX", "inflow.", "pointsman."];
/// What the subject of each rule that a host serves starts with.
pub const RULE_PREFIX: &str = "pointsman.rule.";
/// A server drops the whole connection on a line of over 4 KiB.
const LONGEST: usize = 1024;

/// Why a text cannot go into a subject or a header.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SubjectError(pub(crate) String);

/// Accepts dot-separated tokens with no whitespace or wildcard.
pub fn check_plain(subject: &str) -> Result<(), SubjectError> {
    let why = if subject.split('.').any(str::is_empty) {
        "it is empty, or has an empty token"
    } else if subject.chars().any(|c| c.is_whitespace() || c.is_control() || c == '*' || c == '>') {
        "it holds whitespace, `*` or `>`"
    } else if subject.len() > LONGEST {
        "it is longer than 1,024 bytes"
    } else {
        return Ok(());
    };
    Err(SubjectError(format!(
        "`{}` cannot go into a subject: {why}",
        pointsman_base::json::excerpt(subject).escape_debug()
    )))
}

/// Accepts a single plain token.
pub fn check_token(token: &str) -> Result<(), SubjectError> {
    check_plain(token)?;
    if token.contains('.') { Err(SubjectError(format!("`{token}` must be one token, with no dot"))) } else { Ok(()) }
}

/// Accepts a plain subject outside those of NATS, Inflowenger and Pointsman.
pub fn check_unreserved(subject: &str) -> Result<(), SubjectError> {
    check_plain(subject)?;
    match RESERVED.iter().find(|prefix| subject.starts_with(*prefix)) {
        Some(prefix) => {
            Err(SubjectError(format!("`{subject}` is refused: subjects that start with `{prefix}` are reserved")))
        }
        None => Ok(()),
    }
}

/// Accepts a subject that is to hear of the ends of runs. A URL would pass for a subject, so it is refused here. The
/// message leaves it out, as it may hold a secret.
pub fn check_on_finish(subject: &str) -> Result<(), SubjectError> {
    if subject.contains("://") {
        return Err(SubjectError(
            "a subject is no URL; name one like `app.finished`, and give that an endpoint".to_owned(),
        ));
    }
    check_unreserved(subject)
}

pub(crate) fn check_extrinsic(subject: &str) -> Result<(), SubjectError> {
    if let Some(name) = subject.split('.').find_map(parameter) {
        return Err(SubjectError(format!("the parameter `{name}` of `{subject}` is not filled in")));
    }
    subject.strip_prefix(RULE_PREFIX).map_or_else(|| check_unreserved(subject), check_plain)
}

/// The plugin's id in a `subject_prefix`.
pub fn plugin_id(prefix: &str) -> Result<&str, SubjectError> {
    let id = prefix.strip_prefix(PLUGIN_PREFIX).filter(|id| check_token(id).is_ok());
    id.ok_or_else(|| SubjectError(format!("`subject_prefix` must be `{PLUGIN_PREFIX}<id>`, not `{prefix}`")))
}

/// Accepts a header whose name is plain and whose value is one line.
pub fn check_header(name: &str, value: &str) -> Result<(), SubjectError> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':') {
        return Err(SubjectError(format!("`{}` cannot name a header", name.escape_debug())));
    }
    if value.contains(['\r', '\n']) {
        return Err(SubjectError(format!("the header `{name}` holds a line break")));
    }
    Ok(())
}

/// Whether a subject matches a NATS pattern, in which `*` is one token and `>` all the rest.
pub fn matches(pattern: &str, subject: &str) -> bool {
    let mut tokens = subject.split('.');
    for wanted in pattern.split('.') {
        match (wanted, tokens.next()) {
            (">", Some(_)) => return true,
            (_, Some(token)) if wanted == "*" || wanted == token => {}
            _ => return false,
        }
    }
    tokens.next().is_none()
}

/// Accepts a pattern for [`matches()`].
pub fn check_pattern(pattern: &str) -> Result<(), SubjectError> {
    let last = pattern.split('.').count() - 1;
    let is_wild = |at: usize, token: &str| token == "*" || token == ">" && at == last;
    let is_plain = |token: &str| check_token(token).is_ok() && !token.contains(['*', '>']);
    let is_sound = pattern.split('.').enumerate().all(|(at, token)| is_wild(at, token) || is_plain(token));
    is_sound.then_some(()).ok_or_else(|| SubjectError(format!("`{pattern}` is no pattern like `svc.acme.>`")))
}

/// One or more server URLs, without any user, password or token.
pub fn url_without_credentials(urls: &str) -> String {
    let (scheme, rest) = urls.split_at(urls.find("://").map_or(0, |at| at + "://".len()));
    // All up to the last `@` goes, as a password may hold any sign that would split a list.
    format!("{scheme}{}", rest.rsplit('@').next().unwrap_or_default())
}

fn parameter(token: &str) -> Option<&str> {
    token.strip_prefix('{')?.strip_suffix('}')
}

/// A subject in which whole tokens may be parameters: `svc.save.{TABLE}`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Topic(String);

impl TryFrom<String> for Topic {
    type Error = SubjectError;

    fn try_from(topic: String) -> Result<Self, SubjectError> {
        check_plain(&topic)?;
        let is_sound = |token: &str| !parameter(token).unwrap_or(token).contains(['{', '}']) && token != "{}";
        if !topic.split('.').all(is_sound) {
            return Err(SubjectError(format!("in `{topic}`, a parameter must be a whole token, such as `{{TABLE}}`")));
        }
        Ok(Self(topic))
    }
}

impl Topic {
    /// Checks a topic.
    pub fn new(topic: &str) -> Result<Self, SubjectError> {
        topic.to_owned().try_into()
    }

    /// What a service subscribes to: each parameter is `*`.
    pub fn pattern(&self) -> String {
        let tokens: Vec<_> = self.0.split('.').map(|token| parameter(token).map_or(token, |_| "*")).collect();
        tokens.join(".")
    }

    /// The names of its parameters.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.0.split('.').filter_map(parameter)
    }

    /// The parameters' values in a subject that matches it.
    pub fn values_in(&self, subject: &str) -> BTreeMap<String, String> {
        let pairs = self.0.split('.').zip(subject.split('.'));
        pairs.filter_map(|(token, value)| Some((parameter(token)?.to_owned(), value.to_owned()))).collect()
    }

    /// The subject with each parameter filled in.
    pub fn fill(&self, value_of: impl Fn(&str) -> Option<String>) -> Result<String, SubjectError> {
        let fill = |token: &str| {
            let Some(name) = parameter(token) else { return Ok(token.to_owned()) };
            let value =
                value_of(name).ok_or_else(|| SubjectError(format!("`{}` needs a value for `{name}`", self.0)))?;
            check_plain(&value).map(|()| value)
        };
        Ok(self.0.split('.').map(fill).collect::<Result<Vec<_>, _>>()?.join("."))
    }
}

/// Service names and their topics. As JSON, an object from one to the other.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct ServiceRegistry(BTreeMap<String, Topic>);

impl ServiceRegistry {
    /// Adds or replaces a service.
    pub fn insert(&mut self, name: &str, topic: Topic) {
        self.0.insert(name.to_owned(), topic);
    }

    /// Each service's name and topic, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Topic)> {
        self.0.iter().map(|(name, topic)| (name.as_str(), topic))
    }

    /// A service's topic.
    pub fn topic(&self, name: &str) -> Result<&Topic, SubjectError> {
        let unknown = || format!("the service `{name}` is unknown{}", nearest(name, self.0.keys().map(String::as_str)));
        self.0.get(name).ok_or_else(|| SubjectError(unknown()))
    }

    /// A service's subject, for these values of its parameters.
    pub fn resolve(&self, name: &str, values: &[(&str, &str)]) -> Result<String, SubjectError> {
        self.topic(name)?
            .fill(|wanted| values.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).to_owned()))
    }
}

impl From<SubjectError> for Error {
    fn from(error: SubjectError) -> Self {
        Self::input(error)
    }
}
