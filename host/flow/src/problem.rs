use std::fmt;

use pointsman_base::json::excerpt;
use pointsman_base::{Error, ErrorKind, Finding, Place, Setting, Spelling};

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
    /// What the user can set to mend it, if anything.
    pub setting: Option<Setting>,
}

/// Every problem that was found. It shows the first hundred, one to a line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Problems(pub Vec<Problem>);

impl Problem {
    /// A problem of a whole flow.
    pub fn new(code: &'static str, flow: &str, message: impl Into<String>) -> Self {
        Self {
            code,
            flow: flow.to_owned(),
            node: String::new(),
            title: String::new(),
            message: message.into(),
            setting: None,
        }
    }

    /// Says what the user can set to mend it.
    #[must_use]
    pub fn mended_by(self, setting: Setting) -> Self {
        Self { setting: Some(setting), ..self }
    }

    /// The same problem in the form that all checks share. With a spelling, its message names its setting.
    pub fn finding(&self, spelling: impl Into<Option<Spelling>>) -> Finding {
        let hint =
            self.setting.zip(spelling.into()).map(|(setting, spelling)| format!(" ({})", setting.name(spelling)));
        let place = Place::default().in_node(&self.flow, &self.node, &self.title);
        Finding::error(self.code, format!("{}{}", self.message, hint.unwrap_or_default()), place)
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
        self.finding(None).fmt(formatter)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Error::from(self.clone()).fmt(formatter)
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::listing(ErrorKind::Input, problems.0.iter().map(|problem| problem.finding(None)).collect())
    }
}
