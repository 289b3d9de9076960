use std::fmt;

use pointsman_base::Error;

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
    /// The node's title.
    pub title: String,
    /// The cause.
    pub message: String,
}

/// Every problem that was found, one to a line.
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
        Self { node: node.to_owned(), title: title.to_owned(), ..self }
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
        formatter.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::input(problems)
    }
}
