use std::fmt;

use pointsman_base::Error;
use pointsman_base::json::excerpt;

const MOST_SHOWN: usize = 100;

/// Something wrong with a flow, found without running it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// A stable name for this kind of problem, such as `dangling-edge`.
    pub code: &'static str,
    /// The flow's id.
    pub flow: String,
    /// The node's id, or empty if the problem is the whole flow's.
    pub node: String,
    /// The start of the node's title.
    pub title: String,
    /// The cause.
    pub message: String,
}

/// Every problem that was found. It shows the first hundred, one to a line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Problems(pub Vec<Problem>);

impl Problem {
    /// A problem of a whole flow.
    pub fn new(code: &'static str, flow: &str, message: impl Into<String>) -> Self {
        Self { code, flow: flow.to_owned(), node: String::new(), title: String::new(), message: message.into() }
    }

    /// Places it at a node.
    #[must_use]
    pub fn at(self, node: &str, title: &str) -> Self {
        Self { node: node.to_owned(), title: excerpt(title), ..self }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.node.as_str(), self.title.as_str()) {
            ("", _) => write!(formatter, "{}", self.message),
            (node, title) if title.is_empty() || title == node => write!(formatter, "node `{node}`: {}", self.message),
            (node, title) => write!(formatter, "node `{node}` ({title}): {}", self.message),
        }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut lines: Vec<_> = self.0.iter().take(MOST_SHOWN).map(Problem::to_string).collect();
        lines.extend((self.0.len() > MOST_SHOWN).then(|| format!("and {} more", self.0.len() - MOST_SHOWN)));
        formatter.write_str(&lines.join("\n"))
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::input(problems)
    }
}
